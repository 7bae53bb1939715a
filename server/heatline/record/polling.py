"""What the owner does while the program runs."""

import collections
import contextlib
import math
import os
import threading
from collections.abc import Callable
from pathlib import Path

import msgspec

from heatline.agent.journal import reader as journals
from heatline.errors import Notice
from heatline.profiles import scope as scopes
from heatline.profiles.model import Profile
from heatline.profiles.paths import real_path
from heatline.record import originals
from heatline.record.journal.assemble import resolve_file
from heatline.record.journal.collect import RunEnd, RunPlan, collect
from heatline.record.journal.sources import ORIGINALS_FILE, Originals
from heatline.record.process.monitor import ProcessMonitor
from heatline.record.runfolder import RunFolder, Status
from heatline.record.targets import Target

# Each poll wakes with cold caches and takes a millisecond, so they thin out as the run goes on.
_POLL_INTERVAL_S = (0.05, 1.0)
_POLLS_PER_RUN_LENGTH = 8
_TIME_PER_POLL_COST = 200
_SOURCE_INTERVAL_S = 1.0


class _PeriodicTask(msgspec.Struct):
    work: Callable[[], None]
    name: str
    interval_s: float
    due_s: float


def turned_off(name: str, error: Exception) -> Notice:
    return Notice("turned-off", f"{name} was turned off: {str(error) or type(error).__name__}.")


class Poller:
    def __init__(self, target: Target, folder: RunFolder, plan: RunPlan) -> None:
        self.folder, self.sources = folder, plan.kept_sources()
        self.notices: list[Notice] = []
        self._target, self._plan = target, plan
        self.monitor = ProcessMonitor(folder, target.pid, plan.started_ns)
        self._files_seen: collections.Counter[Path] = collections.Counter()
        self._was_interrupted = self._was_killed = False
        self._poll = _PeriodicTask(self.monitor.poll, "Watching the program's processes", _POLL_INTERVAL_S[1], due_s=0)
        self._tasks = [self._poll, _PeriodicTask(self._read_originals, "Reading the project", math.inf, due_s=0)]
        self._has_ended = threading.Event()
        self._shared = Originals()
        self.every(_SOURCE_INTERVAL_S, self._keep_sources, "Keeping the source while the program ran")

    @property
    def living_journals(self) -> list[Path]:
        living = set(self.monitor.living_pids)
        return [path for path in self.folder.journals() if journals.pid_of(path) in living]

    def every(self, interval_s: float, work: Callable[[], None], name: str) -> None:
        """Work is done after a poll, when at least its interval has passed. If it raises, a warning names it."""
        self._tasks.append(_PeriodicTask(work, name, interval_s, due_s=self.monitor.elapsed_s + interval_s))

    def until_end(self) -> RunEnd:
        monitor, (shortest, longest) = self.monitor, _POLL_INTERVAL_S
        while True:
            pause_s = min(monitor.elapsed_s / _POLLS_PER_RUN_LENGTH, longest, *(t.interval_s for t in self._tasks))
            if len(monitor.living_pids) > 1:  # the kernel keeps each one's peak, but not that of their sum
                pause_s = min(pause_s, monitor.poll_cost_s * _TIME_PER_POLL_COST)
            if self._target.wait(max(pause_s, shortest)):
                break
            for task in [task for task in self._tasks if task is self._poll or monitor.elapsed_s >= task.due_s]:
                self._do(task)
        self._has_ended.set()
        wall_s, target = monitor.elapsed_s, self._target
        if monitor.processes and self._poll in self._tasks:
            self._do(self._poll)
        usage = getattr(target, "usage", None)  # the kernel tells that only of a program that was waited for
        return RunEnd(wall_s, target.exit_status, monitor.processes, self._was_killed, usage, monitor.resident)

    def profile_so_far(self) -> Profile:
        """Only what was seen of the processes that have ended: the others would be reported as outliving the run."""
        ended = {pid: seen for pid, seen in self.monitor.processes.items() if seen.is_gone}
        return collect(self.folder, self._plan, RunEnd(self.monitor.elapsed_s, None, ended), self.sources)

    def serve_front_end(self) -> None:
        """Tell the progress, and obey a request to stop or kill."""
        if not self._was_interrupted and self.folder.is_requested("stop"):
            self._was_interrupted = True
            self._target.stop()
        if not self._was_killed and self.folder.is_requested("kill"):
            self._was_killed = True
            self._target.kill(self.monitor.living_pids)  # a poll has just seen them
        status = Status(state="running", elapsed_s=self.monitor.elapsed_s, paused=self.folder.pause_switch.is_paused)
        status.cpu_s = sum(each.cpu_s for each in self.monitor.processes.values())
        status.resident_bytes = self.monitor.resident[-1][1] if self.monitor.resident else 0
        self.folder.write_status(status)

    def _do(self, task: _PeriodicTask) -> None:
        try:
            task.work()
            task.due_s = self.monitor.elapsed_s + task.interval_s
        except Exception as error:  # the program must not lose its parent
            self._tasks.remove(task)
            self.notices.append(turned_off(task.name, error))

    def _read_originals(self) -> None:
        originals.read_in_background(
            self._plan.scope.roots, self._plan.started_at, self.sources.originals, self._has_ended
        )

    def _keep_sources(self) -> None:
        for path in self.living_journals:
            with contextlib.suppress(journals.JournalError, OSError):
                self._keep_sources_of(path)
        self._share_originals()

    def _share_originals(self) -> None:
        known = self.sources.originals
        changed = Originals({file: known[file] for file in self.sources.changed if file in known})
        if changed != self._shared:
            with contextlib.suppress(OSError):
                self.folder.write(ORIGINALS_FILE, changed)
                self._shared = changed

    def _keep_sources_of(self, journal: Path) -> None:
        if not (news := journals.read_files(journal, self._files_seen[journal])):
            return
        description, names = news
        self._files_seen[journal] += len(names)
        library, packages = description.standard_library.replace(os.sep, "/") + "/", "-packages/"
        names = [n for n in names if n.endswith(".py") and packages not in n and not n.startswith(library)]
        if not names:
            return
        scope = self._plan.scope
        installed = (description.standard_library, *set(description.prefixes) - set(scope.roots))
        own = msgspec.structs.replace(scope, environments=(*scope.environments, *map(real_path, installed)))
        files = (resolve_file(description.folder, name) for name in names)
        self.sources.keep(file for file in files if scopes.is_own_code(own, file))
