"""A job object, in which Windows counts the CPU time of a program and of all that it starts."""

import ctypes
import sys
from ctypes import wintypes
from typing import Any

CREATE_SUSPENDED = 0x4
_BASIC_ACCOUNTING, _EXTENDED_LIMITS = 1, 9
_BREAKAWAY_OK = 0x800
_SET_QUOTA_AND_TERMINATE = 0x101
_UNITS_PER_S = 10_000_000


class _Accounting(ctypes.Structure):
    """JOBOBJECT_BASIC_ACCOUNTING_INFORMATION."""

    _fields_ = (("user", ctypes.c_int64), ("kernel", ctypes.c_int64), ("rest", ctypes.c_int64 * 4))


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_sets", ctypes.c_size_t * 2),
        ("processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("input_and_output", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


def _load_kernel() -> Any:
    if sys.platform == "win32":
        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = kernel.OpenProcess.restype = wintypes.HANDLE
        return kernel
    raise NotImplementedError("only Windows has job objects")


class Job:
    """It has no limits, and its end ends no process. If it cannot be had, it counts nothing."""

    def __init__(self, pid: int) -> None:
        """The process must not have started another yet.

        The owner stays outside. Its children would else be held in any job around it, and that of a virtual
        environment's launcher kills them when the owner ends.
        """
        self._kernel = kernel = _load_kernel()
        self._handle = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))
        limits = _Limits(flags=_BREAKAWAY_OK)  # or a child that asks to leave its job could not be started
        if self._handle and kernel.SetInformationJobObject(
            self._handle, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
        ):
            process = wintypes.HANDLE(kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, pid))
            kernel.AssignProcessToJobObject(self._handle, process)
            kernel.CloseHandle(process)

    def finish(self) -> float | None:
        """The CPU time so far. None if it was not counted: no Python starts in less than a tick of the clock."""
        counts = _Accounting()
        if self._handle:
            size = ctypes.sizeof(counts)
            self._kernel.QueryInformationJobObject(self._handle, _BASIC_ACCOUNTING, ctypes.byref(counts), size, None)
            self._kernel.CloseHandle(self._handle)
            self._handle = wintypes.HANDLE()
        return (counts.user + counts.kernel) / _UNITS_PER_S or None
