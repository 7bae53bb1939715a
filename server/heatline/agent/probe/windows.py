"""What Windows offers to hold a process: jobs and integrity levels, and beside them the recorder's filter.

Every function is looked up as this module loads, since a confined replay may no longer do that.
"""

import contextlib
import ctypes
import os
import sys
import time
import types
from collections.abc import Callable
from ctypes import byref, c_int, c_size_t, c_uint32, c_uint64, c_void_p, c_wchar_p, sizeof
from typing import Any

_ACTIVE_PROCESS, _PROCESS_MEMORY, _DIE_ON_UNHANDLED_EXCEPTION, _KILL_ON_JOB_CLOSE = 0x8, 0x100, 0x400, 0x2000
_BASIC_ACCOUNTING, _EXTENDED_LIMITS, _ACTIVE_PROCESSES_AT = 1, 9, 10
_PROCESS_TERMINATE_AND_SET_QUOTA = 0x101
_TOKEN_ADJUST_DEFAULT, _TOKEN_INTEGRITY_LEVEL, _GROUP_INTEGRITY = 0x80, 25, 0x20
_FILE_OBJECT, _LABEL_INFORMATION = 1, 0x10
_LOW_LEVEL, _LOW_LABEL_FOR_A_TREE = "S-1-16-4096", "S:(ML;OICI;NW;;;LW)"
_NO_ERROR_DIALOGS = 0x8003
_NO_WINDOW = 0x08000000
_ENDING_S = 5
THIS_PROCESS = -1


def _look_up(library: str, name: str) -> Any:
    """Not through `ctypes.windll`, whose functions the code under test would then find ready to call."""
    if sys.platform == "win32":
        return ctypes.WinDLL(library)[name]
    else:
        return types.SimpleNamespace()


def function(library: str, name: str, result: Any, *parameters: Any) -> Any:
    found = _look_up(library, name)
    found.restype, found.argtypes = result, parameters
    return found


_close = function("kernel32", "CloseHandle", c_int, c_void_p)
_open_process = function("kernel32", "OpenProcess", c_void_p, c_uint32, c_int, c_uint32)
_create_job = function("kernel32", "CreateJobObjectW", c_void_p, c_void_p, c_wchar_p)
_assign = function("kernel32", "AssignProcessToJobObject", c_int, c_void_p, c_void_p)
_set_job = function("kernel32", "SetInformationJobObject", c_int, c_void_p, c_int, c_void_p, c_uint32)
_ask_job = function("kernel32", "QueryInformationJobObject", c_int, c_void_p, c_int, c_void_p, c_uint32, c_void_p)
_end_job = function("kernel32", "TerminateJobObject", c_int, c_void_p, c_uint32)
_ask_memory = function("kernel32", "K32GetProcessMemoryInfo", c_int, c_void_p, c_void_p, c_uint32)


class _BasicLimits(ctypes.Structure):
    """JOBOBJECT_BASIC_LIMIT_INFORMATION"""

    _fields_ = (
        ("times", c_uint64 * 2),
        ("flags", c_uint32),
        ("working_sets", c_size_t * 2),
        ("processes", c_uint32),
        ("affinity", c_size_t),
        ("classes", c_uint32 * 2),
    )


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION"""

    _fields_ = (("basic", _BasicLimits), ("io", c_uint64 * 6), ("process_bytes", c_size_t), ("others", c_size_t * 3))


class MemoryCounters(ctypes.Structure):
    """PROCESS_MEMORY_COUNTERS"""

    _fields_ = (
        ("size_and_faults", c_uint32 * 2),
        ("peak_resident", c_size_t),
        ("resident", c_size_t),
        ("pools", c_size_t * 4),
        ("committed", c_size_t),
        ("peak_committed", c_size_t),
    )


def memory_counters() -> MemoryCounters:
    """Of this process. They are zero if Windows does not tell."""
    _ask_memory(THIS_PROCESS, byref(counters := MemoryCounters()), sizeof(counters))
    return counters


class Job:
    """Its processes end when the one that made it does, however that happens. One that crashes leaves no dump."""

    def __init__(self, *, is_for_one_process: bool = False) -> None:
        self._handle = _create_job(None, None)
        self._flags = _KILL_ON_JOB_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION | (_ACTIVE_PROCESS if is_for_one_process else 0)
        self.limit_memory(None)

    def add(self, pid: int) -> None:
        if process := _open_process(_PROCESS_TERMINATE_AND_SET_QUOTA, False, pid):
            _assign(self._handle, process)
            _close(process)

    def limit_memory(self, committed_bytes: int | None) -> None:
        basic = _BasicLimits(flags=self._flags | (_PROCESS_MEMORY if committed_bytes else 0), processes=1)
        limits = _Limits(basic, process_bytes=min(committed_bytes or 0, sys.maxsize))
        _set_job(self._handle, _EXTENDED_LIMITS, byref(limits), sizeof(limits))

    def end(self) -> None:
        """It waits for the processes, since their files cannot be deleted until then."""
        _end_job(self._handle, 1)
        totals, deadline = (c_uint32 * 12)(), time.monotonic() + _ENDING_S
        while _ask_job(self._handle, _BASIC_ACCOUNTING, totals, sizeof(totals), None):
            if not totals[_ACTIVE_PROCESSES_AT] or time.monotonic() > deadline:
                break
            time.sleep(0.002)
        _close(self._handle)


own_job: Job | None = None  # once this process is confined


def restrict(scratch: str) -> None:
    """From now on this process starts no other, and writes to none of the user's files or keys outside `scratch`.

    Neither limit covers the network, and native code can pass over a refusal in silence. So they are only a second
    line, behind something that notices.
    """
    global own_job
    function("kernel32", "SetErrorMode", c_uint32, c_uint32)(_NO_ERROR_DIALOGS)
    own_job = Job(is_for_one_process=True)
    _assign(own_job._handle, THIS_PROCESS)
    # Where `tempfile` may not write although the folder is not read-only, it tries other names for hours.
    with contextlib.suppress(OSError):
        _label_low(scratch)
        _lower_integrity()


def forbid_effects(scratch: str, library_file: str) -> Callable[[int], object] | None:
    """From now on such calls fail, through `native/os/windows/hooks/confinement.c`, except for writes in `scratch`.

    If the filter notices each kind, it returns what makes them end the process with some status.
    """
    if sys.platform == "win32":
        import _socket
        import _winapi
        import winreg

        try:
            __import__("_overlapped")  # asyncio needs it, and it makes a socket as it loads
            library = ctypes.CDLL(library_file)
        except (OSError, ImportError):
            return None
        library.heatline_forbid_effects(os.fsencode(scratch))
        # None does harm if it succeeds. The scratch folder is inside another of Heatline's.
        attempts: tuple[Callable[[], object], ...] = (
            lambda: open(f"{scratch}-trial", "w").close(),
            lambda: _socket.socket().close(),
            lambda: winreg.DeleteValue(winreg.OpenKey(winreg.HKEY_CURRENT_USER, "Software"), scratch),
            lambda: _winapi.CreateProcess(sys.executable, "python -V", None, None, False, _NO_WINDOW, {}, None, None),
        )
        for attempt in attempts:
            before = library.heatline_refused_effects()
            with contextlib.suppress(OSError):
                attempt()
            if library.heatline_refused_effects() == before:
                return None
        return library.heatline_exit_on_effects
    else:
        return None


def _security(name: str, *arguments: Any) -> int:
    return int(_look_up("advapi32", name)(*arguments))


def _label_low(folder: str) -> None:
    descriptor, label, flag = c_void_p(), c_void_p(), c_int()
    parse = "ConvertStringSecurityDescriptorToSecurityDescriptorW"
    if not (
        _security(parse, _LOW_LABEL_FOR_A_TREE, 1, byref(descriptor), None)
        and _security("GetSecurityDescriptorSacl", descriptor, byref(flag), byref(label), byref(flag))
        and _security("SetNamedSecurityInfoW", folder, _FILE_OBJECT, _LABEL_INFORMATION, None, None, None, label) == 0
    ):
        raise OSError


def _lower_integrity() -> None:
    token, level = c_void_p(), c_void_p()
    if not (
        _security("ConvertStringSidToSidW", _LOW_LEVEL, byref(level))
        and _security("OpenProcessToken", c_void_p(THIS_PROCESS), _TOKEN_ADJUST_DEFAULT, byref(token))
    ):
        raise OSError
    label = (c_void_p * 2)(level, _GROUP_INTEGRITY)  # TOKEN_MANDATORY_LABEL
    _security(
        "SetTokenInformation", token, _TOKEN_INTEGRITY_LEVEL, label, sizeof(label) + _security("GetLengthSid", level)
    )
    _close(token)
