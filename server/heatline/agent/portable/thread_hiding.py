"""Keep the program from noticing that it has one more thread."""

from __future__ import annotations

import gc
import sys
from _thread import start_new_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_NEVER = 0x7FFFFFF0


def _import_ctypes() -> Any:
    """None where it is missing or of no use."""
    try:
        return __import__("ctypes") if sys.platform != "linux" or sys.version_info >= (3, 12) else None
    except ImportError:
        return None


ctypes = _import_ctypes()
_signal: Any = __import__("_signal")


def start_thread_without_signals(work: Callable[[], None]) -> None:
    """A signal that went to this thread would not interrupt the program's calls, nor reach its `sigwait`."""
    if sys.platform == "win32":
        start_new_thread(work, ())
        return
    mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
    try:
        start_new_thread(work, ())
    finally:
        _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)


def hide_from_tracers() -> None:
    """Since 3.12, cProfile and other users of `sys.monitoring` hear of every thread that is not itself in a tracer."""
    if sys.version_info >= (3, 12) and hasattr(ctypes, "pythonapi"):
        current_state = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))
        ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyThreadState_EnterTracing", ctypes.pythonapi))(current_state())


class _Collector:
    """A collection that a sample set off would run the program's finalizers on the sampler's thread.

    The threshold is moved, not `gc.disable` called: should the program run meanwhile, its own choice must stand.
    """

    def __init__(self) -> None:
        self._has_threshold = hasattr(gc, "set_threshold")
        self._threshold = 0

    def hold(self) -> None:
        if self._has_threshold:
            was_enabled = gc.isenabled()
            gc.disable()  # asking for the threshold makes a tuple
            threshold = gc.get_threshold()[0]
            gc.set_threshold(_NEVER)
            if was_enabled:
                gc.enable()
            if threshold != _NEVER:
                self._threshold = threshold

    def release(self) -> None:
        if self._has_threshold and gc.get_threshold()[0] == _NEVER:
            gc.set_threshold(self._threshold)


collector = _Collector()
