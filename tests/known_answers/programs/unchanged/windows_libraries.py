"""A library that the program frees is really unloaded, and one that is missing fails in the usual way."""

import _ctypes
import ctypes
import time

kernel = ctypes.WinDLL("kernel32", use_last_error=True)
kernel.GetModuleHandleW.restype = ctypes.c_void_p
for _ in range(20):
    library = ctypes.WinDLL("msimg32")
    sum(range(500_000))
    _ctypes.FreeLibrary(library._handle)
time.sleep(0.1)
print(kernel.GetModuleHandleW("msimg32"), ctypes.get_last_error())
for attempt in (lambda: ctypes.WinDLL("no-such-library"), lambda: kernel.NoSuchFunction):
    try:
        attempt()
    except (OSError, AttributeError) as error:
        print(error)
