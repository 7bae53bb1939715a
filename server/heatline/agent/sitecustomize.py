"""Starts the recorder as the interpreter starts, then makes way for the user's own `sitecustomize`.

`heatline run` copies this file to a folder on PYTHONPATH. Child processes inherit that, whatever their version, so
this file keeps to syntax that Python 2 accepts.
"""

import os
import sys

boot_folder = os.path.dirname(os.path.abspath(__file__))
searched_before = set(sys.path_importer_cache) - {boot_folder}
if sys.version_info[:2] >= (3, 8):  # noqa: UP036
    try:
        recorder = __import__("_heatline_agent.recorder").recorder
        is_subinterpreter = recorder.is_subinterpreter(os.path.dirname(boot_folder))
        # A sub-interpreter needs only the bare `@profile`, which is in its own builtins.
        for file_name in ["_heatline_with_marks.py"] if is_subinterpreter else sorted(os.listdir(boot_folder)):
            if file_name.startswith("_heatline_with_"):
                try:
                    when_imported = __import__("_heatline_imports").when_imported
                    __import__(file_name[: -len(".py")]).start(boot_folder, when_imported)
                except Exception:
                    pass  # its attachment reports that it got nothing
        if not is_subinterpreter:
            recorder.record_until_exit(boot_folder)
    except Exception:
        pass  # the owner reports a process that has no journal
    for module_name in [name for name in sys.modules if name.startswith("_heatline_")]:
        del sys.modules[module_name]

sys.path[:] = [entry for entry in sys.path if entry != boot_folder]
for entry in set(sys.path_importer_cache) - searched_before:
    del sys.path_importer_cache[entry]
this_module = sys.modules.pop("sitecustomize")

# If the user has none, `site` takes the ImportError as it would have without this file.
__import__("sitecustomize")
