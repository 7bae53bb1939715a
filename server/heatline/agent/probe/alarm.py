"""Interrupt the main thread when its time is up, and again and again until it has stopped."""

import contextlib
import signal
import sys
from collections.abc import Callable, Iterator

_REPEAT_S = 0.1

if sys.platform == "win32":
    import ctypes
    import math
    from ctypes import c_int, c_uint32, c_void_p
    from time import perf_counter

    from .windows import function

    _SIGNAL = signal.SIGINT  # the only one that ends a sleep
    _TICK_S = 0.016  # a timer can be early by so much
    _NEVER_MS = 0x7FFFFFFF
    _IN_TIMER_THREAD = 0x20  # so that no two calls overlap
    _create = function("kernel32", "CreateTimerQueueTimer", c_int, *[c_void_p] * 4, *[c_uint32] * 3)
    _change = function("kernel32", "ChangeTimerQueueTimer", c_int, c_void_p, c_void_p, c_uint32, c_uint32)
    # Windows calls C's `raise` itself. A thread of Python's would wait for the GIL, which a huge power never gives up.
    _raise = getattr(ctypes.CDLL("ucrtbase"), "raise")
    if sys.maxsize < 2**32:  # there the two have different calling conventions
        _raise = ctypes.WINFUNCTYPE(None, c_int, c_int)(lambda number, _: signal.raise_signal(number))
    _timer, _due_at = c_void_p(), math.inf

    def handle_with(ring: Callable[[], None]) -> None:
        # A signal may still be on its way when the timer is stopped.
        signal.signal(_SIGNAL, lambda *_: ring() if perf_counter() >= _due_at else None)
        _create(ctypes.byref(_timer), None, _raise, int(_SIGNAL), _NEVER_MS, _NEVER_MS, _IN_TIMER_THREAD)

    def _set(limit_s: float) -> float:
        global _due_at
        was_due_at, _due_at = _due_at, math.inf
        if limit_s:
            _due_at = perf_counter() + limit_s
        if _timer:
            _change(None, _timer, int(1000 * (limit_s + _TICK_S)) if limit_s else _NEVER_MS, int(1000 * _REPEAT_S))
        return 0 if was_due_at == math.inf else max(was_due_at - perf_counter(), _TICK_S)
else:

    def handle_with(ring: Callable[[], None]) -> None:
        signal.signal(signal.SIGALRM, lambda *_: ring())

    def _set(limit_s: float) -> float:
        """0 stops it. Returns the time that was left."""
        return signal.setitimer(signal.ITIMER_REAL, limit_s, _REPEAT_S)[0]


@contextlib.contextmanager
def after(limit_s: float) -> Iterator[None]:
    _set(limit_s)
    try:
        yield
    finally:
        _set(0)


@contextlib.contextmanager
def paused() -> Iterator[None]:
    left_s = _set(0)
    try:
        yield
    finally:
        _set(left_s)
