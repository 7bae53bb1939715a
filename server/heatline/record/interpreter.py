"""Choose the interpreter that runs the program, and find out what kind it is."""

import importlib.util
import os
import shutil
import sys

from msgspec import Struct

from heatline.agent import recorder
from heatline.errors import HeatlineError

# Any Python can run this, Python 2 too. It leaves out `site`, so the user's start-up code runs only once.
_QUESTIONS = """
import sys
try:
    import _ctypes as ctypes
except ImportError:
    ctypes = None
name = getattr(getattr(sys, "implementation", None), "name", "cpython")
version, identity = "%d.%d" % sys.version_info[:2], ""
if sys.version_info >= (3, 8):
    with open(sys.argv[1], "rb") as file:
        exec(file.read())
    version, identity = layout_name(), machine() + " " + build_name()
sys.stdout.write("\\nheatline %s %s %d %d %s" % (name, version, sys.maxsize > 2**32, bool(ctypes), identity))
"""
# Heatline's own command. Neither the program's PYTHONPATH nor the current folder can shadow its modules.
_CALL_MAIN = "import sys; del sys.path[0]; from heatline.__main__ import main; sys.exit(main())"
OWN_COMMAND = (sys.executable, "-E", "-c", _CALL_MAIN)
_PATIENCE_S = 60
_OLDEST, OLDEST_FOR_REWRITES = (3, 8), (3, 10)
_IN_AN_ENVIRONMENT = ("Scripts/python.exe", "python.exe") if sys.platform == "win32" else ("bin/python",)
_IN_CONDA_ON_WINDOWS = ("Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts", "bin")


class Interpreter(Struct, frozen=True):
    path: str
    version: str  # as layouts are named: "3.12", "3.14t"
    implementation: str
    is_64_bit: bool
    has_ctypes: bool
    machine: str = ""
    build: str = ""  # as `recorder.build_name` gives it

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, self.version.rstrip("dmtu").split(".")))

    @property
    def title(self) -> str:
        name = {"cpython": "CPython", "pypy": "PyPy"}.get(self.implementation, self.implementation)
        return f"{'a debug build of ' if 'd' in self.version else ''}{name} {self.version.rstrip('dmu')}"


def choose(requested: str | None) -> str:
    """The one asked for, else the active virtual or conda environment's, else Heatline's own."""
    if requested is not None:
        found = shutil.which(os.path.expanduser(requested))
        if found is None:
            raise HeatlineError(
                "no-interpreter", f"there is no Python interpreter at {requested}", "give --python the path of one"
            )
        return found
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        for place in _IN_AN_ENVIRONMENT:
            if (prefix := os.environ.get(variable)) and (found := shutil.which(os.path.join(prefix, place))):
                return found
    return sys.executable


def inspect(path: str) -> Interpreter:
    """Raises HeatlineError if no recorder can run in it."""
    # Every virtual environment that was made from Heatline's interpreter leads to that one too.
    python = own(path) if os.path.realpath(path) == os.path.realpath(sys.executable) else _ask(path)
    if python.release < _OLDEST:
        raise HeatlineError(
            "old-interpreter", f"{path} is {python.title}, which is too old", "choose 3.8 or later with --python"
        )
    return python


def check_for_rewrites(path: str) -> None:
    if (python := inspect(path)).release < OLDEST_FOR_REWRITES:
        raise HeatlineError(
            "old-interpreter", f"rewrites cannot be checked in {python.title} ({path})", "choose Python 3.10 or later"
        )


def own(path: str = sys.executable) -> Interpreter:
    has_ctypes = importlib.util.find_spec("_ctypes") is not None
    facts = recorder.layout_name(), sys.implementation.name, sys.maxsize > 2**32, has_ctypes
    return Interpreter(path, *facts, recorder.machine(), recorder.build_name())


def tool_folders(python: str) -> list[str]:
    """What activating the interpreter's environment would put on PATH."""
    if not os.path.isfile(python):
        return []
    folder = os.path.dirname(python)
    if os.path.exists(os.path.join(folder, "conda-meta")):  # as on Windows, where its libraries are found through PATH
        return [folder, *(os.path.join(folder, *each.split("/")) for each in _IN_CONDA_ON_WINDOWS)]
    marks = (os.path.join(os.path.dirname(folder), name) for name in ("pyvenv.cfg", "conda-meta"))
    return [folder] if any(map(os.path.exists, marks)) else []


def _ask(path: str) -> Interpreter:
    import subprocess

    # The current folder comes off the path, so that no file of the user's can stand in for a module.
    code = "import sys; del sys.path[:sys.path[0] == '']" + _QUESTIONS
    command = [os.path.abspath(path), "-S", "-c", code, recorder.__file__]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE_S, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        reason = error.strerror if isinstance(error, OSError) else "it did not answer"
        raise HeatlineError(
            "no-interpreter", f"cannot run {path}: {reason}", "give --python the path of a working Python"
        ) from error
    answers = done.stdout.decode(errors="replace").rpartition("\n")[2].split()
    if len(answers) not in (5, 7) or answers[0] != "heatline":
        complaint = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        detail = f" ({complaint})" if complaint else ""
        raise HeatlineError(
            "no-interpreter", f"{path} is not a working Python interpreter{detail}", "give --python the path of one"
        )
    _, implementation, version, is_64_bit, has_ctypes, *identity = answers
    return Interpreter(path, version, implementation, is_64_bit == "1", has_ctypes == "1", *identity)
