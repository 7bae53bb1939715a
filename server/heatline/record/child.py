"""The program's process on Linux, which gets each signal meant for it exactly once."""

import contextlib
import os
import signal
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

_PASSED_ON = {
    *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM),
    *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGWINCH),
}
_GROUP_DELIVERY_S = 0.01


class Child:
    """From its creation on, this process takes those signals only in `wait`, so none cuts its own work short."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str], *, spares_stdout: bool) -> None:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it were ignored, the exit status would be lost
        inherited_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*_PASSED_ON, signal.SIGCHLD})
        self._witness = _Witness()
        try:
            actions = [(os.POSIX_SPAWN_DUP2, 2, 1)] if spares_stdout else []
            self.pid = os.posix_spawn(
                command[0], list(command), environment, file_actions=actions, setsigmask=inherited_mask
            )
        except OSError:
            self._witness.close()
            raise

    def wait(self, timeout_s: float) -> int | None:
        """The exit status, negative for a signal; None if the program is still running."""
        received = signal.sigtimedwait({*_PASSED_ON, signal.SIGCHLD}, timeout_s)
        pid, status = os.waitpid(self.pid, os.WNOHANG)
        if pid:
            self._witness.close()
            return os.waitstatus_to_exitcode(status)
        if received and received.si_signo != signal.SIGCHLD and not self._has_received(received):
            self._send(received.si_signo)
        return None

    def interrupt(self) -> None:
        """As Ctrl-C does, it reaches the program's workers too, if this run has a process group to itself."""
        if os.getpgid(self.pid) == os.getpid():
            os.killpg(os.getpid(), signal.SIGINT)
        else:
            self._send(signal.SIGINT)

    def kill(self) -> None:
        self._send(signal.SIGKILL)

    def _send(self, number: int) -> None:
        with contextlib.suppress(PermissionError):
            os.kill(self.pid, number)

    def _has_received(self, received: signal.struct_siginfo) -> bool:
        went_to_group = self._witness.has_seen(received.si_signo)
        if went_to_group:
            self._witness.close()
            self._witness = _Witness()
        # What the program sends to its parent or its group is not sent back.
        return received.si_pid == self.pid or (went_to_group and os.getpgid(self.pid) == os.getpgrp())


class _Witness:
    """An idle member of the process group, with all signals blocked.

    A signal does not say whether it was sent to this process or to the whole group, as Ctrl-C is. If it is pending for
    the witness too, the program has had it already.
    """

    def __init__(self) -> None:
        # It ends when the pipe closes, so also if this process is killed.
        readable, self._writable = os.pipe()
        actions = [(os.POSIX_SPAWN_DUP2, readable, 0), *((os.POSIX_SPAWN_DUP2, readable, fd) for fd in (1, 2))]
        self._pid: int | None = None
        with contextlib.suppress(OSError):
            self._pid = os.posix_spawn("/bin/cat", ["cat"], {}, file_actions=actions, setsigmask=signal.valid_signals())
        os.close(readable)

    def has_seen(self, number: int) -> bool:
        time.sleep(_GROUP_DELIVERY_S)
        try:
            pending = Path(f"/proc/{self._pid}/status").read_text().partition("ShdPnd:")[2].split()[0]
        except (OSError, IndexError):
            return number in (signal.SIGINT, signal.SIGQUIT, signal.SIGWINCH)  # these usually come from the terminal
        return bool(int(pending, 16) >> (number - 1) & 1)

    def close(self) -> None:
        os.close(self._writable)
        if self._pid is not None:
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)
