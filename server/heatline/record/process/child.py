"""The program's process on Linux, which gets each signal meant for it exactly once."""

import contextlib
import functools
import os
import select
import signal
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from heatline.record.process import descriptors
from heatline.record.process.processes import FinalUsage, look_at

_ALL = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}
_STOPS = {signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU}
_FROM_THE_TERMINAL = {signal.SIGINT, signal.SIGQUIT, signal.SIGWINCH, *_STOPS}
_ENDING_OR_STOPPING = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGTSTP)
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
_GROUP_DELIVERY_S = 0.01
_SIGNAL_SET_BYTES = 128
_COUNTING_SLACK_BYTES = 2 << 20


class Child:
    """From its creation on, this process takes signals only in `wait`, so none cuts its own work short."""

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], *, spares_stdout: bool, has_job_control: bool
    ) -> None:
        """`has_job_control`: this process stops whenever the program does, so that a shell sees the job stop."""
        self._has_job_control = has_job_control
        self._status: int | None = None
        self.usage: FinalUsage | None = None
        self._received: list[signal.struct_siginfo] = []
        self._sent_to_group: set[int] = set()
        self._waker_pid: int | None = None
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it were ignored, the exit status would be lost
        inherited_mask = signal.pthread_sigmask(signal.SIG_BLOCK, _ALL)
        with contextlib.ExitStack() as unless_started:
            unless_started.callback(signal.pthread_sigmask, signal.SIG_SETMASK, inherited_mask)
            self._sentinel = _SignalSentinel()
            unless_started.callback(self._sentinel.close)
            self.pid = os.posix_spawn(
                command[0],
                list(command),
                environment,
                file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)] if spares_stdout else [],
                setsigmask=inherited_mask,
                setsigdef=_IGNORED_BY_PYTHON,
            )
            unless_started.pop_all()

    def wait(self, timeout_s: float) -> int | None:
        """The exit status, negative for a signal; None if the program is still running."""
        if self._status is not None:
            return self._status
        if not self._received:
            # Not `sigtimedwait`, which returns garbage if its time runs out while this process is stopped.
            arrivals = select.poll()
            arrivals.register(_signal_file(), select.POLLIN)
            arrivals.poll(timeout_s * 1000)
        was_told_to_stop = signal.SIGTSTP in self._pass_on_signals()
        pid, status, usage = os.wait4(self.pid, os.WNOHANG | os.WUNTRACED)
        if pid and not os.WIFSTOPPED(status):
            self._status = os.waitstatus_to_exitcode(status)
            self.usage = FinalUsage(usage.ru_utime + usage.ru_stime, _unless_inherited(usage.ru_maxrss << 10))
            self._sentinel.close()
        elif pid and (was_told_to_stop or not self._give_terminal(os.WSTOPSIG(status))) and self._has_job_control:
            from heatline.record.process import suspension

            self._waker_pid = suspension.stop_with(self.pid, os.WSTOPSIG(status))
        return self._status

    def interrupt(self) -> None:
        """As Ctrl-C does, it reaches the program's workers too, if this run has a process group to itself."""
        if os.getpgid(self.pid) == os.getpid():
            os.killpg(os.getpid(), signal.SIGINT)
        else:
            self._send(signal.SIGINT, to_group=self._has_taken_group())

    def kill(self) -> None:
        self._send(signal.SIGKILL)

    def accept_signals_again(self) -> bool:
        late = {each.si_signo for each in _take_signals()}
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _ENDING_OR_STOPPING)
        return signal.SIGINT in late and signal.getsignal(signal.SIGINT) != signal.SIG_IGN

    def _send(self, number: int, *, to_group: bool = False) -> None:
        with contextlib.suppress(PermissionError):
            (os.killpg if to_group else os.kill)(self.pid, number)

    def _has_taken_group(self) -> bool:
        """Without this process the program would lead the job, so `setpgrp` would not have taken it out of that."""
        return os.getpgrp() == os.getpid() and os.getpgid(self.pid) == self.pid and os.getsid(self.pid) == os.getsid(0)

    def _give_terminal(self, stopped_by: int) -> bool:
        """Returns whether the program stopped only because its new group did not have the job's terminal."""
        if stopped_by in (signal.SIGTTIN, signal.SIGTTOU) and self._has_taken_group():
            with contextlib.suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
                if os.tcgetpgrp(terminal.fileno()) == os.getpgrp():
                    os.tcsetpgrp(terminal.fileno(), self.pid)
                    os.killpg(self.pid, signal.SIGCONT)
                    return True
        return False

    def _pass_on_signals(self) -> set[int]:
        """Returns the signals that this process has taken."""
        received, self._received = [*self._received, *_take_signals()], []
        if not received:
            return set()
        time.sleep(_GROUP_DELIVERY_S)
        if seen := self._sentinel.pending():
            # The new one comes first, so that no signal goes unseen.
            earlier, self._sentinel = self._sentinel, _SignalSentinel()
            seen |= earlier.pending()
            earlier.close()
        self._received = list(_take_signals())
        later = {each.si_signo for each in self._received}
        went_to_group = self._sent_to_group | seen
        self._sent_to_group = went_to_group & later
        reached_program = went_to_group if os.getpgid(self.pid) == os.getpgrp() else set()
        for each in received:
            if each.si_signo not in reached_program | _cancelled_by(later) and self._is_for_program(each):
                self._send(each.si_signo, to_group=each.si_signo in went_to_group and self._has_taken_group())
        return {each.si_signo for each in received}

    def _is_for_program(self, received: signal.struct_siginfo) -> bool:
        """What the program sends to its parent or its group is not sent back."""
        if received.si_pid:
            return received.si_pid not in (self.pid, self._waker_pid, os.getpid())
        return received.si_signo != signal.SIGXCPU or received.si_code <= 0  # else this process has used its time


def _unless_inherited(peak_bytes: int) -> int:
    """A child's peak survives its exec, so one that is no higher than this process's may be just that."""
    own = look_at(os.getpid())
    return peak_bytes if own and peak_bytes > own.peak_bytes + _COUNTING_SLACK_BYTES else 0


@functools.cache
def _signal_file() -> int:
    """It is readable while a signal is pending."""
    import ctypes  # only now, so that the program need not wait for it

    libc = ctypes.CDLL(None, use_errno=True)
    if (descriptor := libc.signalfd(-1, b"\xff" * _SIGNAL_SET_BYTES, os.O_CLOEXEC)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(descriptor)


def _take_signals() -> Iterator[signal.struct_siginfo]:
    """All that are pending, but for the kernel's news of a child."""
    while received := signal.sigtimedwait(_ALL, 0):
        if received.si_signo != signal.SIGCHLD or received.si_code <= 0:
            yield received


def _cancelled_by(later: set[int]) -> set[int]:
    """The kernel drops a pending stop when SIGCONT comes, and the other way round. So it has done for the sentinel."""
    return {*(_STOPS if signal.SIGCONT in later else ()), *([signal.SIGCONT] if later & _STOPS else ())}


class _SignalSentinel:
    """An idle member of the process group, with all signals blocked.

    A signal does not say whether it was sent to this process or to the whole group, as Ctrl-C is. If it is pending for
    the sentinel too, the program has had it already.
    """

    def __init__(self) -> None:
        # It ends when the pipe closes, so also if this process is killed.
        readable, self._writable = os.pipe()
        actions = descriptors.only(readable)
        self._pid: int | None = None
        with contextlib.suppress(OSError):
            self._pid = os.posix_spawn("/bin/cat", ["cat"], {}, file_actions=actions, setsigmask=signal.valid_signals())
        os.close(readable)

    def pending(self) -> set[int]:
        try:
            bits = int(Path(f"/proc/{self._pid}/status").read_text().partition("ShdPnd:")[2].split()[0], 16)
        except (OSError, IndexError):
            return {*_FROM_THE_TERMINAL}  # these usually go to the group
        return {number for number in _ALL if bits >> (number - 1) & 1}

    def close(self) -> None:
        os.close(self._writable)
        if self._pid is not None:
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)
