"""Run a command, and print the elapsed time, CPU time and peak MB of its processes. Usage: LOG LIMIT_S COMMAND...

Some profilers do not wait for the program, whose time would then be lost. So this process adopts every orphan.
"""

import contextlib
import ctypes
import os
import resource
import signal
import subprocess
import sys
import time

PR_SET_CHILD_SUBREAPER = 36
MOST_BYTES = 6 << 30  # a profiler that wants more fails, and leaves the machine alone


def main() -> None:
    log, limit_s, *command = sys.argv[1:]
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    with open(log, "wb") as output:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )

    def give_up(*_: object) -> None:
        os.killpg(child.pid, signal.SIGKILL)
        sys.exit("it did not end")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(int(limit_s))
    os.waitpid(child.pid, 0)
    elapsed_s = time.perf_counter() - start
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(elapsed_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


if __name__ == "__main__":
    main()
