"""The clock of a run. The owner's times and the journals' must be on the same one."""

import time

# It is the recorder's `os_now_ns` in every process: CLOCK_MONOTONIC on Linux, QueryPerformanceCounter on Windows, and
# CLOCK_UPTIME_RAW on macOS. Before Python 3.13, `time.monotonic` is another clock on Windows.
now_ns = time.perf_counter_ns
