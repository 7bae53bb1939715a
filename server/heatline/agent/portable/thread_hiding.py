"""Keep the program from noticing that it has one more thread: by signals, tracers, finalizers or a fork's warning.

Python code in a fork's callback is seen by tracers, and swallows the exception of a signal handler that runs in it. So
the parent's callbacks are put together from builtins: each step is an endless iterator, and a callback takes its next
item.
"""

from __future__ import annotations

import _thread
import gc
import os
import sys
from _thread import start_new_thread
from time import perf_counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

_NEVER = 0x7FFFFFF0
_WARNING = "This process (pid={}) is multi-threaded, use of {}() may lead to deadlocks in the child."
_LONGEST_FORK_S = 10
_IS_RECENT = sys.version_info >= (3, 12)

try:  # it is None where it is missing or of no use
    ctypes: Any = __import__("ctypes") if sys.platform != "linux" or _IS_RECENT else None
except ImportError:
    ctypes = None
_signal: Any = __import__("_signal")
_itertools, _warnings = __import__("itertools"), __import__("_warnings")
if _IS_RECENT:
    _functools, _operator = __import__("_functools"), __import__("_operator")
CALLS_C_API = _IS_RECENT and hasattr(ctypes, "pythonapi")  # earlier versions need none of it
if CALLS_C_API:
    _states = iter(ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi)), None)
    _switch = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)
    _hide = map(_switch(("PyThreadState_EnterTracing", ctypes.pythonapi)), _states)
    _show = map(_switch(("PyThreadState_LeaveTracing", ctypes.pythonapi)), _states)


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
    if CALLS_C_API:
        next(_hide)


class _Collector:
    """A collection that a sample set off would run the program's finalizers on the sampler's thread.

    The threshold is moved, not `gc.disable` called: should the program run meanwhile, its own choice must stand.
    PyPy has no threshold, and leaves every finalizer to its collector, so there `gc.disable` is the lesser harm.
    """

    _has_threshold = hasattr(gc, "set_threshold")
    _threshold = 0
    _has_disabled = False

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
        elif gc.isenabled():
            self._has_disabled = True
            gc.disable()

    def release(self) -> None:
        if self._has_threshold and gc.get_threshold()[0] == _NEVER:
            gc.set_threshold(self._threshold)
        elif self._has_disabled:
            self._has_disabled = False
            gc.enable()


def _callback(steps: Iterator[Any]) -> Any:
    return _functools.partial(next, steps)


def _current_filters() -> Iterator[Any]:
    modules = map(sys.modules.get, _itertools.repeat("warnings"), _itertools.repeat(_warnings))
    of_module = map(_operator.attrgetter("filters"), modules)
    if not getattr(sys.flags, "context_aware_warnings", False):
        return of_module
    contexts = map(_warnings._warnings_context.get, _itertools.repeat(None))
    return map(getattr, contexts, _itertools.repeat("_filters"), of_module)


def call_in_child(work: Callable[[], None]) -> None:
    """The child needs a new sampler, which takes Python code. Since 3.12, that can be hidden from tracers."""
    for step in (_callback(_hide), work, _callback(_show)) if CALLS_C_API else (work,):
        os.register_at_fork(after_in_child=step)


class _ForkWarning:
    """Since 3.12, forking warns if there is a second thread. If that is the sampler, a filter drops the warning."""

    def __init__(self) -> None:
        self._parents_threads = 0
        self._count_with_sampler_alone: list[int] = []  # empty while there is no sampler
        self._forked_at = [0.0]
        self._matches: dict[str, object] = {}
        # A filter's pattern needs only a `match`, of whose result the truth is asked.
        self._filter = ("ignore", type("Pattern", (), {"match": self._matches.get})(), DeprecationWarning, None, 0)

    def register(self) -> None:
        if not _IS_RECENT:
            return
        self._filter_lists = _current_filters()
        self._remove = _callback(self._on_filters("remove", self._filter))
        withdraw = staticmethod(_callback(map(_operator.not_, self._on_filters("remove", self._filter))))
        self._match = type("MatchThatWithdrawsTheFilter", (), {"__bool__": withdraw})()
        self._expect_warning()
        is_ours = map(self._count_with_sampler_alone.__contains__, iter(_thread._count, None))
        is_there = self._on_filters("__contains__", self._filter)
        actions = {(True, False): _callback(self._on_filters("insert", 0, self._filter)), (False, True): self._remove}
        chosen = map(actions.get, zip(is_ours, is_there), _itertools.repeat(tuple))  # `tuple()` does nothing
        note_time = map(self._forked_at.__setitem__, _itertools.repeat(0), iter(perf_counter, None))
        os.register_at_fork(before=_callback(zip(note_time, map(_operator.call, chosen))))

    def note_sampler(self, *, is_running: bool) -> None:
        self._count_with_sampler_alone[:] = [self._parents_threads + 1] if is_running else []

    def note_fork(self) -> None:
        """In the child, where Python still counts the threads that its parent had."""
        if _IS_RECENT:
            self._parents_threads = _thread._count()
            self.note_sampler(is_running=False)
            self._expect_warning()
            self._withdraw()

    def _expect_warning(self) -> None:
        self._matches.clear()
        self._matches.update({_WARNING.format(os.getpid(), name): self._match for name in ("fork", "forkpty")})

    def withdraw_if_stale(self) -> None:
        """`subprocess` can fork without a warning."""
        if self._forked_at[0] and perf_counter() - self._forked_at[0] > _LONGEST_FORK_S:
            self._withdraw()

    def _withdraw(self) -> None:
        self._forked_at[0] = 0.0
        if self._filter in next(self._filter_lists):
            self._remove()

    def _on_filters(self, method: str, *arguments: object) -> Iterator[Any]:
        return map(_operator.methodcaller(method, *arguments), self._filter_lists)


collector = _Collector()
fork_warning = _ForkWarning()
