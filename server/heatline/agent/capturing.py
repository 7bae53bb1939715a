"""Start the optimiser's probe inside the program."""

import os
import sys

from .recorder import native_refusal


def start(settings: "dict[str, str]") -> None:
    if sys.version_info < (3, 10):  # noqa: UP036 - a child may be any Python
        return
    packages, boot_folder = settings["probe_packages"], settings["boot_folder"]
    # The program's own `random.py` or `token.py` must neither stand in for the probe's imports nor be hidden by them.
    given = {os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep)} - {boot_folder}
    path, loaded = sys.path[:], set(sys.modules)
    sys.path[:] = [packages, *(entry for entry in path if entry not in given)]
    try:
        library = None if native_refusal(settings) else settings["library"]
        __import__(settings["probe_module"], fromlist=["start"]).start(settings["check_folder"], library)
    finally:
        sys.path[:] = path
        is_script = bool(sys.argv) and sys.argv[0] not in ("", "-c", "-m")
        searched = (os.path.dirname(os.path.realpath(sys.argv[0])) if is_script else os.curdir, *given)
        for name in sys.modules.keys() - loaded:
            stems = (os.path.join(each, name.partition(".")[0]) for each in searched)
            if any(os.path.isfile(f"{stem}.py") or os.path.isfile(f"{stem}/__init__.py") for stem in stems):
                del sys.modules[name]
