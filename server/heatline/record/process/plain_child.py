"""The program's process on macOS and Windows, which have neither `sigtimedwait` nor /proc."""

import contextlib
import functools
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence

from heatline.record.process.processes import FinalUsage, usage_of_children

if sys.platform == "win32":
    import psutil

    from heatline.record.process.job import CREATE_SUSPENDED, Job

_PASSED_ON = (
    "SIGHUP",
    "SIGINT",
    "SIGTERM",
    "SIGUSR1",
    "SIGUSR2",
    "SIGALRM",
    "SIGVTALRM",
    "SIGPROF",
    "SIGXCPU",
    "SIGABRT",
)
_FROM_THE_TERMINAL = ("SIGQUIT", "SIGBREAK")
_GROUP_DELIVERY_S = 0.2
_ENDED_BY_CTRL_C = 0xC000013A  # STATUS_CONTROL_C_EXIT


class PlainChild:
    """From its creation on, the signals that are meant for the program do not cut this process's work short."""

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], *, spares_stdout: bool, has_job_control: bool
    ) -> None:
        """Job control takes nothing here: Ctrl-Z stops both processes by itself."""
        self._received: list[int] = []
        for name in (*_PASSED_ON, *_FROM_THE_TERMINAL):
            # A signal that is ignored stays so, for the program to inherit.
            if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda number, _: self._received.append(number))
        if sys.platform != "win32":
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it were ignored, the exit status would be lost
        self.usage: FinalUsage | None = None
        self._usage_before = usage_of_children()
        stdout = 2 if spares_stdout else None
        start = functools.partial(subprocess.Popen, command, env=environment, stdout=stdout, close_fds=False)
        if sys.platform == "win32":
            self._process = start(creationflags=CREATE_SUSPENDED)  # so that it is in the job before it has a child
            self._job = Job(self._process.pid)
            try:
                psutil.Process(self._process.pid).resume()
            except (psutil.Error, OSError):  # security software may forbid it; nothing has run yet
                self._process.kill()
                self._process = start()
                self._job = Job(self._process.pid)
        else:
            self._process = start()
        self.pid = self._process.pid
        self._sentinel = _start_sentinel()
        # Outside Windows, a wait with a timeout polls, and would see the end up to 50 ms late.
        self._waiter = threading.Thread(target=self._process.wait, daemon=True)
        self._waiter.start()

    def wait(self, timeout_s: float) -> int | None:
        """The exit status, negative for a signal; None if the program is still running."""
        self._waiter.join(timeout_s)
        if (status := self._process.returncode) is None:
            self._pass_on_signals()
            return None
        if sys.platform == "win32":
            self.usage = self.usage or FinalUsage(self._job.finish())
        elif (before := self._usage_before) and (after := usage_of_children()) and not self.usage:
            has_own_peak = sys.platform == "darwin" and after.peak_bytes > before.peak_bytes
            self.usage = FinalUsage((after.cpu_s or 0) - (before.cpu_s or 0), after.peak_bytes if has_own_peak else 0)
        if self._sentinel:
            self._sentinel.communicate()
            self._sentinel = None
        return -signal.SIGINT if status == _ENDED_BY_CTRL_C else status

    def interrupt(self) -> None:
        with contextlib.suppress(OSError):
            if sys.platform == "win32":
                os.kill(0, signal.CTRL_C_EVENT)  # to the whole console: Windows cannot send it to one process
            else:
                self._process.send_signal(signal.SIGINT)

    def kill(self) -> None:
        with contextlib.suppress(OSError):
            self._process.kill()

    def accept_signals_again(self) -> bool:
        """Here the handlers stay, since what is left to do is brief."""
        return False

    def _pass_on_signals(self) -> None:
        received, self._received = self._received, []
        numbers = [number for number in received if signal.Signals(number).name in _PASSED_ON]
        if not numbers or not self._sentinel:
            return
        with contextlib.suppress(subprocess.TimeoutExpired):
            went_to_group = -self._sentinel.wait(_GROUP_DELIVERY_S)
            numbers = [number for number in numbers if number != went_to_group]
            self._sentinel.communicate()
            self._sentinel = _start_sentinel()
        for number in numbers:
            with contextlib.suppress(PermissionError):
                self._process.send_signal(number)


def _start_sentinel() -> "subprocess.Popen[bytes] | None":
    """An idle member of the process group. If a signal ends it too, the program has had that signal already.

    On Windows every signal comes from the console, so none is passed on.
    """
    if sys.platform == "win32":
        return None
    command = ["/bin/sh", "-c", "ulimit -c 0; trap '' QUIT; read line"]
    return subprocess.Popen(
        command, env={}, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
