"""On CPython 3.10 and 3.11, hear of only the lines that are wanted, through `native/cpython/line_filter.c`."""

import ctypes
import threading
from collections.abc import Callable
from types import FrameType

_FUNCTIONS = (
    "PyFrame_GetCode", "PyFrame_GetLasti", "PyFrame_GetLineNumber",
    "PyObject_CallFunction", "PyObject_IsTrue", "Py_DecRef",
)  # fmt: skip


def trace_lines(library_file: str, on_line: Callable[[FrameType, int], bool]) -> None:
    """`on_line` also gets the frame's previous line, and says if it wants this place again. It may raise OSError."""
    library, python = ctypes.PyDLL(library_file), ctypes.PyDLL(None)
    addresses = (ctypes.cast(getattr(python, name, 0), ctypes.c_void_p) for name in _FUNCTIONS)
    functions = (ctypes.c_void_p * len(_FUNCTIONS))(*addresses)
    python.Py_IncRef(ctypes.py_object(on_line))
    library.heatline_line_filter_setup(functions, ctypes.py_object(on_line))

    def install(*_: object) -> None:
        """It is also what `sys.gettrace` gives, so a program that restores that gets the filter back."""
        python.PyEval_SetTrace(library.heatline_line_filter, ctypes.py_object(install))

    threading.settrace(install)
    install()
