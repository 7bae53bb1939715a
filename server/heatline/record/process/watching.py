"""What the owner does while the program runs."""

import collections
import contextlib
import os
import signal
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

import msgspec

from heatline.agent.journal import reader as journals
from heatline.profiles import scope as scopes
from heatline.profiles.paths import real_path
from heatline.record.journal.assemble import resolve_file
from heatline.record.journal.collect import Ending, Plan
from heatline.record.process.monitor import Monitor
from heatline.record.runfolder import RunFolder, Status

# Each poll wakes with cold caches and takes a millisecond, so they thin out as the run goes on.
_POLL_INTERVAL_S = (0.05, 1.0)
_POLLS_PER_RUN_LENGTH = 8
_SOURCE_INTERVAL_S = 1.0


class Child(Protocol):
    """The program's process."""

    pid: int

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], *, spares_stdout: bool, has_job_control: bool
    ) -> None: ...
    def wait(self, timeout_s: float) -> int | None: ...
    def interrupt(self) -> None: ...
    def kill(self) -> None: ...


class _Chore(msgspec.Struct):
    work: Callable[[], None]
    name: str
    interval_s: float
    due_s: float


class Watch:
    def __init__(self, child: Child, folder: RunFolder, plan: Plan) -> None:
        self.sources = plan.kept_sources()
        self.warnings: list[str] = []
        self.plan = plan
        self._child, self._folder = child, folder
        self._monitor = Monitor(folder, child.pid, plan.started_ns)
        self._files_seen: collections.Counter[Path] = collections.Counter()
        self._was_interrupted = self._was_killed = False
        self._chores: list[_Chore] = []
        self._poll = _Chore(self._monitor.poll, "Watching the program's processes", _POLL_INTERVAL_S[1], due_s=0)
        self._chores.append(self._poll)
        self.every(_SOURCE_INTERVAL_S, self._keep_sources, "Keeping the source while the program ran")

    @property
    def elapsed_s(self) -> float:
        return self._monitor.elapsed_s

    @property
    def living_pids(self) -> list[int]:
        return [pid for pid, seen in self._monitor.watched.items() if not seen.is_gone]

    def every(self, interval_s: float, work: Callable[[], None], name: str) -> None:
        """Work is done after a poll, when at least its interval has passed. If it raises, a warning names it."""
        self._chores.append(_Chore(work, name, interval_s, due_s=self.elapsed_s + interval_s))

    def until_exit(self) -> Ending:
        monitor, (shortest, longest) = self._monitor, _POLL_INTERVAL_S
        while True:
            pause_s = min(monitor.elapsed_s / _POLLS_PER_RUN_LENGTH, longest, *(c.interval_s for c in self._chores))
            status = self._child.wait(max(pause_s, shortest))
            if status is not None:
                break
            for chore in [chore for chore in self._chores if chore is self._poll or monitor.elapsed_s >= chore.due_s]:
                self._do(chore)
        ending = Ending(monitor.elapsed_s, status, monitor.watched, self._was_killed)
        if monitor.watched and self._poll in self._chores:
            self._do(self._poll)
        return ending

    def so_far(self) -> Ending:
        """Only what was seen of the processes that have ended: the others would be reported as outliving the run."""
        ended = {pid: seen for pid, seen in self._monitor.watched.items() if seen.is_gone}
        return Ending(self._monitor.elapsed_s, 0, ended)

    def serve_front_end(self) -> None:
        """Tell the progress, and obey a request to stop or kill."""
        self._obey_stop()
        self._folder.write_status(
            Status(
                state="running",
                owner_pid=os.getpid(),
                elapsed_s=self._monitor.elapsed_s,
                cpu_s=self._monitor.cpu_s,
                resident_bytes=self._monitor.resident_bytes,
                paused=self._folder.pause_switch.is_paused,
            )
        )

    def _do(self, chore: _Chore) -> None:
        try:
            chore.work()
            chore.due_s = self.elapsed_s + chore.interval_s
        except Exception as error:  # the program must not lose its parent
            self._chores.remove(chore)
            self.warnings.append(f"{chore.name} was turned off: {str(error) or type(error).__name__}.")

    def _obey_stop(self) -> None:
        if not self._was_interrupted and self._folder.stop_requested():
            self._was_interrupted = True
            self._child.interrupt()
        if not self._was_killed and self._folder.kill_requested():
            self._was_killed = True
            self._child.kill()
            for pid in self.living_pids:  # its workers, which a poll has just seen
                with contextlib.suppress(OSError):
                    os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    def _keep_sources(self) -> None:
        for path in self._folder.journals():
            watched = self._monitor.watched.get(journals.pid_of(path))
            if watched and not watched.is_gone:
                with contextlib.suppress(journals.JournalError, OSError):
                    self._keep_sources_of(path)

    def _keep_sources_of(self, journal: Path) -> None:
        if not (news := journals.read_files(journal, self._files_seen[journal])):
            return
        description, names = news
        self._files_seen[journal] += len(names)
        library, packages = description.standard_library + os.sep, f"-packages{os.sep}"
        names = [n for n in names if n.endswith(".py") and packages not in n and not n.startswith(library)]
        if not names:
            return
        scope = self.plan.scope
        installed = (description.standard_library, *set(description.prefixes) - set(scope.roots))
        own = msgspec.structs.replace(scope, environments=(*scope.environments, *map(real_path, installed)))
        files = (resolve_file(description.folder, name) for name in names)
        self.sources.keep(file for file in files if scopes.is_own_code(own, file))
