"""When a file was last written or renamed."""

import os
import sys
from pathlib import Path

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING, _MAY_BE_A_FOLDER, _FILE_BASIC_INFO = 0x80, 7, 3, 0x02000000, 0
    _TICKS_PER_S, _S_FROM_1601_TO_1970 = 10**7, 11_644_473_600
    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.restype = wintypes.HANDLE

    def changed_at(path: Path) -> float:
        """`st_ctime` is the time of creation here. Where this one is not kept, as on FAT, any file may be new."""
        access = _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, _MAY_BE_A_FOLDER, None
        handle = wintypes.HANDLE(_kernel.CreateFileW(os.fspath(path), *access))
        if handle.value == wintypes.HANDLE(-1).value:
            raise ctypes.WinError(ctypes.get_last_error())
        info = (ctypes.c_int64 * 5)()
        _kernel.GetFileInformationByHandleEx(handle, _FILE_BASIC_INFO, info, ctypes.sizeof(info))
        _kernel.CloseHandle(handle)
        ticks: int = info[3]  # ChangeTime
        return ticks / _TICKS_PER_S - _S_FROM_1601_TO_1970 if ticks else float("inf")

else:

    def changed_at(path: Path) -> float:
        return os.stat(path).st_ctime
