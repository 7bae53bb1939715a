"""Stop the run's owner for as long as the program is stopped, on Linux.

A shell continues the whole job. But someone may continue or kill only the program, and a stopped process cannot watch
for that. So this file is also run, by itself, as a process that does.
"""

import os
import signal
import sys
import time

_LOOK_INTERVAL_S = 0.2


def stop_with(program_pid: int, number: int) -> int | None:
    """Stop by the signal that stopped the program. Returns the id of the process that may have sent the SIGCONT."""
    from heatline.record.process import descriptors

    command = [sys.executable, "-I", "-S", __file__, str(os.getpid()), str(program_pid)]
    try:
        with open(os.devnull, "r+b") as nothing:  # it inherits the mask, so Ctrl-Z and Ctrl-C pass it by
            waker = os.posix_spawn(command[0], command, os.environ, file_actions=descriptors.only(nothing.fileno()))
    except OSError:
        return None
    if _is_stopped(program_pid):
        if number != signal.SIGSTOP:
            signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
        signal.pthread_sigmask(signal.SIG_BLOCK, [number])
    os.kill(waker, signal.SIGKILL)
    os.waitpid(waker, 0)
    return waker


def _is_stopped(pid: int) -> bool:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b")")[2].split()[0] in (b"T", b"t")
    except OSError:
        return False


def _wake_when_program_runs(owner_pid: int, program_pid: int) -> None:
    while os.getppid() == owner_pid:
        if not _is_stopped(program_pid):
            os.kill(owner_pid, signal.SIGCONT)
        time.sleep(_LOOK_INTERVAL_S)


if __name__ == "__main__":
    _wake_when_program_runs(*map(int, sys.argv[1:]))
