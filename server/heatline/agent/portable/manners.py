"""Keep the program from noticing that it has one more thread."""

from __future__ import annotations

import gc
import os
import sys
from _thread import _count as count_python_threads
from _thread import start_new_thread
from time import perf_counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_NEVER = 0x7FFFFFF0
_FORK_WARNING = "is multi-threaded, use of fork"
_LONGEST_FORK_S = 10


def _import_ctypes() -> Any:
    """None where it is missing or of no use."""
    try:
        return __import__("ctypes") if sys.platform != "linux" or sys.version_info >= (3, 12) else None
    except ImportError:
        return None


ctypes = _import_ctypes()
_signal: Any = __import__("_signal")
_warnings: Any = __import__("_warnings")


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


class _ForkWarning:
    """Since 3.12, forking warns if there is a second thread. This is a warnings filter for that one time."""

    def __init__(self) -> None:
        self._filter = ("ignore", self, DeprecationWarning, None, 0)
        self._filters: list[Any] = []
        self._added_at = 0.0

    def hush_if_ours(self) -> None:
        self.withdraw()
        if _count_other_threads() == 1:
            self._added_at = perf_counter()
            warnings = sys.modules.get("warnings", _warnings)
            self._filters = getattr(warnings, "_get_filters", lambda: warnings.filters)()  # since 3.14, by context
            self._filters.insert(0, self._filter)

    def match(self, message: str) -> bool:
        """Stands in for the filter's regular expression."""
        if _FORK_WARNING in message:
            self.withdraw()
        return _FORK_WARNING in message

    def withdraw(self) -> None:
        filters, self._filters = self._filters, []
        if self._filter in filters:
            filters.remove(self._filter)

    def withdraw_if_stale(self) -> None:
        """`subprocess` can fork without a warning."""
        if self._filters and perf_counter() - self._added_at > _LONGEST_FORK_S:
            self.withdraw()


def _count_other_threads() -> int:
    try:
        return len(os.listdir("/proc/self/task")) - 1
    except OSError:
        return max(count_python_threads(), 1)  # ours may not have begun to run yet


collector, fork_warning = _Collector(), _ForkWarning()
