"""Another thread's CPU time, which each system tells in its own way. None of these calls lets go of the GIL."""

from __future__ import annotations

import sys
import time

from .thread_hiding import ctypes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Before 3.10, Python for macOS lacks it. The sampler's own time is then taken for a library's.
own_time_ns = getattr(time, "thread_time_ns", lambda: 0)

if sys.platform == "linux":
    _read_clock = time.clock_gettime_ns
    _USER_AND_SYSTEM_TICKS, _USER_TICKS, _EXACT = range(3)

    class ThreadClock:
        """`time.pthread_getcpuclockid` can crash if the thread has just ended, so its result is computed here."""

        def __init__(self, ident: int, native_id: int | None) -> None:
            if native_id is None:
                raise OSError("the thread is unknown to `threading`")
            self._clocks = ~native_id << 3 | 4

        def read(self) -> tuple[int, int]:
            """All its CPU time, and the kernel's part of it, in nanoseconds. Raises OSError once it has ended."""
            both, user = _read_clock(self._clocks | _USER_AND_SYSTEM_TICKS), _read_clock(self._clocks | _USER_TICKS)
            return _read_clock(self._clocks | _EXACT), both - user

elif sys.platform == "win32":
    _QUERY_LIMITED_INFORMATION = 0x800
    _NS_PER_UNIT = 100

    def _function(name: str, result: Any, *arguments: Any) -> Any:
        flags = ctypes._FUNCFLAG_STDCALL | ctypes._FUNCFLAG_PYTHONAPI
        kind = type(name, (ctypes._CFuncPtr,), {"_flags_": flags, "_restype_": result, "_argtypes_": arguments})
        return kind((name, ctypes.WinDLL("kernel32")))

    if ctypes:
        _open_thread = _function("OpenThread", ctypes.c_void_p, ctypes.c_uint32, ctypes.c_int, ctypes.c_uint32)
        _get_thread_times = _function("GetThreadTimes", ctypes.c_int, *[ctypes.c_void_p] * 5)
        _close_handle = _function("CloseHandle", ctypes.c_int, ctypes.c_void_p)

    class ThreadClock:
        def __init__(self, ident: int, native_id: int | None) -> None:
            self._handle = ctypes and _open_thread(_QUERY_LIMITED_INFORMATION, False, ident)
            if not self._handle:
                raise OSError("the thread cannot be opened")
            self._times = (ctypes.c_int64 * 4)()
            self._addresses = [ctypes.addressof(self._times) + 8 * index for index in range(4)]

        def read(self) -> tuple[int, int]:
            if not _get_thread_times(self._handle, *self._addresses):
                raise OSError("the thread has ended")
            _, _, system, user = self._times
            return (system + user) * _NS_PER_UNIT, system * _NS_PER_UNIT

        def __del__(self) -> None:
            if self._handle:
                _close_handle(self._handle)

else:
    _THREAD_BASIC_INFO, _ITS_WORDS = 3, 10
    _mach = ctypes.PyDLL(None) if ctypes and sys.platform == "darwin" and hasattr(ctypes, "PyDLL") else None

    class ThreadClock:
        def __init__(self, ident: int, native_id: int | None) -> None:
            # macOS looks the thread up in its list first, and answers 0 for one that has ended.
            self._port = _mach.pthread_mach_thread_np(ctypes.c_void_p(ident)) if _mach else 0
            if not self._port:
                raise OSError("the thread has no clock")
            self._facts = (ctypes.c_int * _ITS_WORDS)()

        def read(self) -> tuple[int, int]:
            size = ctypes.c_uint(_ITS_WORDS)
            if not _mach or _mach.thread_info(self._port, _THREAD_BASIC_INFO, self._facts, ctypes.byref(size)):
                raise OSError("the thread has ended")
            user_s, user_us, system_s, system_us = self._facts[:4]
            system_ns = system_s * 10**9 + system_us * 1000
            return system_ns + user_s * 10**9 + user_us * 1000, system_ns
