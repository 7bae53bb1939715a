"""Starts the recorder as the interpreter starts, then makes way for the user's own `sitecustomize`.

`heatline run` links to this file from a folder on PYTHONPATH. Child processes inherit that, whatever their version, so
this file keeps to syntax that Python 2 accepts.

coverage.py may be measuring already, and its report fails on a file that is gone by then. So this one outlasts the run
and has nothing to cover, and the code of the others names no file.
"""


def start():  # pragma: no cover
    import os
    import sys

    boot_folder = os.path.dirname(os.path.abspath(__file__))
    searched_before = set(sys.path_importer_cache) - {boot_folder}
    if sys.version_info[:2] >= (3, 8):  # noqa: UP036
        try:  # noqa: SIM105 - importing contextlib would change the program's modules
            start_agents(boot_folder)
        except Exception:
            pass  # the owner reports a process that has no journal
        for name in [name for name in sys.modules if name.startswith("_heatline_")]:
            del sys.modules[name]

    sys.path[:] = [entry for entry in sys.path if entry != boot_folder]
    for entry in set(sys.path_importer_cache) - searched_before:
        del sys.path_importer_cache[entry]
    globals()["this_module"] = sys.modules.pop("sitecustomize")  # Python 2 empties a module that nothing refers to

    # If the user has none, `site` takes the ImportError as it would have without this file.
    __import__("sitecustomize")


def start_agents(boot_folder):  # pragma: no cover
    import os
    import sys

    machinery = sys.modules["_frozen_importlib_external"]

    class Loader(machinery.SourceFileLoader):  # type: ignore[misc,name-defined]
        def get_code(self, name):
            return without_file(machinery.SourceFileLoader.get_code(self, name))

    for folder in ("", "_heatline_agent", os.path.join("_heatline_agent", "portable"), "_heatline_agent/journal"):
        path = os.path.join(boot_folder, folder).rstrip(os.sep)
        sys.path_importer_cache[path] = machinery.FileFinder(path, (Loader, [".py"]))

    recorder = __import__("_heatline_agent.recorder").recorder
    settings = recorder.read_settings(boot_folder)
    is_subinterpreter = recorder.is_subinterpreter(settings["run_folder"])
    for name in settings["plugins"].split():
        if name == "marks" or not is_subinterpreter:  # a sub-interpreter has builtins of its own
            try:  # noqa: SIM105
                __import__("_heatline_agent." + name, fromlist=["start"]).start(settings)
            except Exception:
                pass  # its plugin reports that it got nothing
    if not is_subinterpreter:
        recorder.record_until_exit(settings)


def without_file(code):  # pragma: no cover
    constants = [without_file(each) if type(each) is type(code) else each for each in code.co_consts]
    return code.replace(co_filename="<heatline>", co_consts=tuple(constants))


start()  # pragma: no cover
