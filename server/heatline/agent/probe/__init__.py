"""What runs in the user's interpreter: `watching` inside the program, and `check` in a confined process of its own.

It is copied out of the package, beside a private copy of cloudpickle. So it imports only the standard library and its
own modules, keeps to Python 3.10, and uses NumPy, pandas and PyTorch only if the program has loaded them.
"""

import importlib
import sys
import zlib
from collections.abc import Callable
from typing import Any

PACKAGE = "heatline_rewrite"  # a name for the copy of its parent package; the probe works under any
PICKLER_PACKAGE = "heatline_cloudpickle"
LIBRARIES = ("numpy", "pandas", "torch")
IMPORTABLE = (*LIBRARIES, "numba")  # what a rewrite may import, if the program's environment has it
OBSERVE = "__heatline_observe__"  # a replay describes the variables where the code calls this

# The files of the check folder.
PACKAGES_FOLDER = "site-packages"  # so that no profile takes the probe for the user's code
CAPTURES_FOLDER = "captures"
WATCH_FILE = "watch.json"
HOT_FILE = "hot.json"
LIBRARY_FILE = "library"  # the path of the native recorder, if it has passed its self-test on Windows

_OWN_PACKAGE = __name__.partition(".")[0]


def capture_name(file: str, main_line: int) -> str:
    return f"{zlib.crc32(ascii(file).encode()):08x}-{main_line}"


def pickler() -> Any:
    return importlib.import_module("cloudpickle" if _OWN_PACKAGE == "heatline" else PICKLER_PACKAGE)


def is_a(value: object, library: str, name: str) -> bool:
    """Unlike `isinstance`, it never asks a lazy proxy for its `__class__`."""
    kind = getattr(sys.modules.get(library), name, None)
    return isinstance(kind, type) and issubclass(type(value), kind)


def _test_for(library: str, name: str) -> Callable[[object], bool]:
    return lambda value: is_a(value, library, name)


is_array = _test_for("numpy", "ndarray")
is_tensor = _test_for("torch", "Tensor")
is_frame = _test_for("pandas", "DataFrame")
is_series = _test_for("pandas", "Series")


def library_of(value: object) -> str:
    return str(getattr(value, "__module__", "")).partition(".")[0]


def type_name(kind: type) -> str:
    """Heatline's stand-ins are named by what they stand for, since users and models read this."""
    library = library_of(kind)
    if library == _OWN_PACKAGE and (words := vars(kind).get("_stands_for")):
        return str(words)
    return kind.__name__ if library == "builtins" else f"{library}.{kind.__name__}"


class Stopped(BaseException):
    """A replay was cut short. The code under test cannot catch this with `except Exception`."""
