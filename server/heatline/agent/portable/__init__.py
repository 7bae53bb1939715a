"""A recorder in plain Python 3.8, for systems and interpreters that the native one does not know."""

from __future__ import annotations

import _thread
import os
import sys
from time import perf_counter_ns, sleep, time_ns

from ..journal.layout import PROBLEM_SAMPLER_FAILED
from ..recorder import RecorderError, describe_process
from . import thread_hiding
from .journal import JournalFull, JournalWriter
from .mapping import MappedFile
from .sampler import Sampler
from .thread_hiding import call_in_child, fork_warning

_MEAN_PAUSE_MS = 8
_LONGEST_SLEEP_NS = 50_000_000  # which is how long stopping can take
_WORK_PER_PAUSE = 1 / 25  # with many threads or deep stacks, samples are taken less often
_PATIENCE_S = 2


class PortableRecorder:
    """It can start and stop any number of times; each recording is a new journal."""

    def __init__(self, owner_epoch_ns: int | None = None) -> None:
        """`owner_epoch_ns` is when the owner's clock was 0, for a Python whose own starts with its process."""
        shares_clock = sys.platform == "linux" or (sys.implementation.name == "cpython" and sys.version_info >= (3, 10))
        self._owner_epoch_ns = None if shares_clock else owner_epoch_ns
        self._recording: _Recording | None = None

    def start(self, folder: str, options: dict[str, int]) -> None:
        """Of the options, only the interval applies."""
        if self._recording:
            raise RecorderError("it is already running")
        if not getattr(sys, "_is_gil_enabled", lambda: True)():
            raise RecorderError("without the GIL, other threads' frames cannot be read safely; set PYTHON_GIL=1")
        self._begin(folder, describe_process(), (options.get("cpu_interval_ms") or _MEAN_PAUSE_MS) * 1_000_000)

    def stop(self, outcome: str = "") -> None:
        recording, self._recording = self._recording, None
        if recording and recording.pid == os.getpid():
            recording.finish(outcome)

    def follow_forks(self) -> None:
        """Give the child of each `os.fork()` a journal of its own. Call it once."""
        if sys.platform != "win32":
            fork_warning.register()
            call_in_child(self._after_fork_in_child)

    def _begin(self, folder: str, description: str, mean_pause_ns: int) -> None:
        started_ns = perf_counter_ns() if self._owner_epoch_ns is None else time_ns() - self._owner_epoch_ns
        try:
            self._recording = _Recording(folder, description, mean_pause_ns, max(started_ns, 0))
        except JournalFull:
            raise RecorderError("the run folder's disk is full") from None
        except (OSError, RuntimeError) as error:
            raise RecorderError(f"its journal or its thread could not be made ({error})") from None

    def _after_fork_in_child(self) -> None:
        inherited, self._recording = self._recording, None
        fork_warning.note_fork()
        thread_hiding.collector.release()
        if inherited:
            try:
                inherited.close_files()
                self._begin(inherited.folder, inherited.description, inherited.mean_pause_ns)
            except RecorderError:
                pass  # the owner reports a process that has no journal


class _Recording:
    """One journal, and the thread that writes it. `threading` does not know that thread, so the program does not."""

    def __init__(self, folder: str, description: str, mean_pause_ns: int, started_ns: int) -> None:
        self.folder, self.description, self.mean_pause_ns, self.pid = folder, description, mean_pause_ns, os.getpid()
        self._journal = JournalWriter(folder, description, started_ns)
        try:
            self._pause_switch: MappedFile | None = MappedFile(os.path.join(folder, "pause"), 1)
        except (OSError, ValueError):
            self._pause_switch = None
        self._sampler = Sampler(self._journal)
        self._is_over = False
        self._starting, self._running = _thread.allocate_lock(), _thread.allocate_lock()
        self._starting.acquire()
        self._running.acquire()
        thread_hiding.start_thread_without_signals(self._run)
        self._starting.acquire(timeout=_PATIENCE_S)  # or it would miss a first call that keeps the GIL

    def finish(self, outcome: str) -> None:
        self._is_over = True
        if self._running.acquire(timeout=_PATIENCE_S):
            self._journal.finish(outcome)
            self.close_files()

    def close_files(self) -> None:
        self._journal.close()
        if self._pause_switch:
            self._pause_switch.close()

    def _run(self) -> None:
        try:
            thread_hiding.hide_from_tracers()
            fork_warning.note_sampler(is_running=True)
            self._sample_until_over()
        except JournalFull:
            pass  # the journal says so
        except BaseException:  # such as from the program's audit hook; nothing of ours may reach its stderr
            self._journal.note(PROBLEM_SAMPLER_FAILED)
        finally:
            fork_warning.note_sampler(is_running=False)
            self._sampler.close()
            self._running.release()

    def _sample_until_over(self) -> None:
        pause_ns = _MEAN_PAUSE_MS * 1_000_000
        work_ns = [0] * 5  # of the latest samples, since a single costly one says little
        due_ns = perf_counter_ns() + pause_ns
        self._starting.release()
        while not self._is_over:
            while due_ns - perf_counter_ns() > _LONGEST_SLEEP_NS and not self._is_over:
                sleep(_LONGEST_SLEEP_NS / 1e9)
            if (left_ns := due_ns - perf_counter_ns()) > 0 and not self._is_over:
                sleep(left_ns / 1e9)
            # A method of an imported name is bound before it is called, and that could itself set off a collection.
            thread_hiding.collector.hold()
            try:
                fork_warning.withdraw_if_stale()
                woke_ns = perf_counter_ns()
                is_paused = self._pause_switch is not None and self._pause_switch.bytes[0] == 1
                work_ns = [*work_ns[1:], self._sampler.sample(due_ns, pause_ns, is_paused)]
                # The clock's last digits vary the pause, so that samples do not keep step with the program.
                pause_ns = self.mean_pause_ns // 2 + woke_ns * 7919 % self.mean_pause_ns
                pause_ns = max(pause_ns, int(min(work_ns) / _WORK_PER_PAUSE))
                due_ns = woke_ns + pause_ns
            finally:
                thread_hiding.collector.release()
