"""An alertable wait is never cut short, and a failed call keeps its error."""

import ctypes
import threading

kernel, stop = ctypes.WinDLL("kernel32", use_last_error=True), False


def spin():
    while not stop:
        sum(range(1000))


thread = threading.Thread(target=spin)
thread.start()
interrupted = kernel.SleepEx(500, True) != 0
stop = True
thread.join()
errors = set()
for _ in range(200):
    sum(range(20_000))
    interrupted += kernel.SleepEx(1, True) != 0
    kernel.GetFileAttributesW("no such file")
    errors.add(ctypes.get_last_error())
print("interrupted:", int(interrupted), errors)
