"""Hold the recorded CPU time to the kernel's, process by process, and name the cause of each difference.

The kernel adds a child's time to the process that waits for it. So the run's total is that of its first process, plus
that of every process which nobody in the run waited for.
"""

import bisect
import collections
import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence

from heatline.agent.journal.enums import Problem
from heatline.agent.journal.reader import Journal
from heatline.profiles.costs import CPU
from heatline.profiles.model import Profile, Unrecorded
from heatline.profiles.scope import is_own_code
from heatline.record.journal.assemble import resolve_file
from heatline.record.journal.caveats import WITH_GAPS
from heatline.record.process.monitor import ProcessUsage

_CLOCK_SLACK_S = 0.002
_MOST_WAITERS_TRIED = 64
_NOTABLE_SHARE = 0.1

_Line = tuple[str, int]


@dataclasses.dataclass(eq=False)
class _Process:
    parent_pid: int = 0
    program: str = ""
    journals: list[Journal] = dataclasses.field(default_factory=list)  # one for each exec
    own_s: float = 0  # the least that it can have used itself
    told_s: float | None = None  # by a wait for its end, with the children that it waited for
    seen_children_s: float = 0
    children_s: float = 0  # of those that are known here
    alive_at_s: float = 0
    gone_by_s: float = math.inf
    is_running: bool = False
    waiter: "_Process | None" = None
    line: _Line | None = None  # that waited for it

    @property
    def total_s(self) -> float:
        return self.own_s + max(self.children_s, self.seen_children_s) if self.told_s is None else self.told_s

    @property
    def is_followed(self) -> bool:
        """In the last program that it ran."""
        return bool(self.journals) and not self.journals[-1].usage.successor

    @property
    def name(self) -> str:
        return self.journals[-1].usage.successor if self.journals else self.program

    @property
    def notes_its_waits(self) -> bool:
        return self.is_followed and not self.journals[-1].problems & (Problem.PORTABLE | WITH_GAPS)

    def may_have_waited_for(self, child: "_Process") -> bool:
        if self is child or self.gone_by_s < child.alive_at_s - _CLOCK_SLACK_S:
            return False
        if self.told_s is None:
            return not self.notes_its_waits
        return self.told_s - self.own_s - self.children_s >= child.total_s - _CLOCK_SLACK_S

    def count_child(self, child: "_Process") -> None:
        child.waiter = self
        self.children_s += child.total_s


@dataclasses.dataclass
class _Job:
    """A child that was not followed, such as a shell, with its own such children."""

    cpu_s: float = 0
    resident_bytes: int = 0
    seen_s: dict[str, float] = dataclasses.field(default_factory=lambda: collections.defaultdict(float))

    def programs(self, outermost: str) -> str:
        """Those that were seen to do its work."""
        busy = {name: seconds for name, seconds in self.seen_s.items() if seconds > _NOTABLE_SHARE * self.cpu_s}
        return ", ".join(sorted(busy)) if sum(busy.values()) > self.cpu_s / 2 else outermost


class CpuAccount:
    def __init__(
        self, profile: Profile, journals: Sequence[Journal], seen: Mapping[int, ProcessUsage], started_ns: int
    ) -> None:
        self._profile, self._started_ns = profile, started_ns
        self._processes: dict[int, _Process] = collections.defaultdict(_Process)
        for pid, usage in seen.items():
            self._processes[pid] = process = _Process(usage.parent_pid, usage.name, own_s=usage.cpu_s)
            process.seen_children_s, process.is_running = usage.children_cpu_s, not usage.is_gone
            process.alive_at_s, process.gone_by_s = usage.last_seen_s, usage.gone_by_s
        for journal in journals:
            process = self._processes[journal.pid]
            process.parent_pid = process.journals[0].parent_pid if process.journals else journal.parent_pid
            process.journals.append(journal)
            process.own_s = max(process.own_s, _clock_at_end_s(journal))
            process.alive_at_s = max(process.alive_at_s, self._time_s(journal.latest_ns))
        for journal in journals:
            self._add_waits(journal)

    def settle(self, first_pid: int, first_s: float) -> float:
        """Returns the run's CPU time, given what the wait for its first process told."""
        first = self._processes[first_pid]
        first.told_s, first.gone_by_s = first_s, math.inf
        unclaimed = [each for each in self._processes.values() if each.told_s is None]
        told = (each for each in self._processes.values() if each.told_s is not None and not each.notes_its_waits)
        blind = sorted(told, key=lambda each: each.gone_by_s)
        total_s = first_s
        for process in sorted(unclaimed, key=self._depth, reverse=True):
            if waiter := next(
                (it for it in self._possible_waiters(process, blind) if it.may_have_waited_for(process)), None
            ):
                waiter.count_child(process)
            else:
                total_s += process.total_s
        return total_s

    def unrecorded(self, resident: Mapping[int, int]) -> list[Unrecorded]:
        """Call it after `settle`. `resident` has each process's size at the run's peak."""
        by_code: dict[str, float] = collections.defaultdict(float)
        jobs: dict[_Process, _Job] = collections.defaultdict(_Job)
        for pid, process in self._processes.items():
            for code, seconds in self._around_journals(process.journals):
                by_code[code] += seconds
            last = process.journals[-1] if process.journals else None
            recorded_until_s = _clock_at_end_s(last) if last else 0
            rest_s = process.total_s - process.children_s - recorded_until_s
            if last and process.is_followed:
                by_code[self._cause_after(last)] += rest_s
                continue
            job = jobs[_outermost_not_followed(process)]
            job.cpu_s += rest_s
            job.resident_bytes += resident.get(pid, 0)
            job.seen_s[process.name] += process.own_s - recorded_until_s
        # Pooling has put some of the time of killed workers on their lines.
        in_rows_s = sum(s.weight for each in self._profile.processes for s in each.samples if s.metric in CPU) / 1e9
        by_code["cut-short"] -= in_rows_s - sum(_recorded_s(j) for p in self._processes.values() for j in p.journals)
        found = [Unrecorded(code, round(seconds, 6)) for code, seconds in by_code.items() if seconds > 0]
        for outermost, job in jobs.items():
            figures = max(job.cpu_s, 0), job.resident_bytes
            found.append(Unrecorded("not-followed", *figures, job.programs(outermost.name), 1, *outermost.line or ()))
        return found

    def _time_s(self, ns: int) -> float:
        return (ns - self._started_ns) / 1e9

    def _add_waits(self, journal: Journal) -> None:
        lines: dict[int, _Line | None] = {}
        for record in journal.children:
            # `system` does not tell its child's id, and over a long run an id comes again.
            is_new = record.pid and self._processes[record.pid].told_s is None
            child = self._processes[record.pid if is_new else -len(self._processes) - 1]
            child.parent_pid, child.program = journal.pid, record.program or child.program
            child.told_s, child.gone_by_s = record.cpu_ns / 1e9, self._time_s(record.ended_ns)
            if record.stack not in lines:
                lines[record.stack] = self._own_line(journal, record.stack)
            child.line = lines[record.stack]
            self._processes[journal.pid].count_child(child)

    def _own_line(self, journal: Journal, stack: int) -> _Line | None:
        while stack:
            stack, frame = journal.stacks[stack]
            place = journal.lines[journal.frames[frame].line]
            if is_own_code(
                self._profile.scope, file := resolve_file(journal.description.folder, journal.files[place.file])
            ):
                return file, place.number
        return None

    def _depth(self, process: _Process) -> int:
        ancestors = {process}
        while (parent := self._processes.get(process.parent_pid)) and parent not in ancestors:
            ancestors.add(process := parent)
        return len(ancestors)

    def _possible_waiters(self, process: _Process, blind: Sequence[_Process]) -> Sequence[_Process]:
        """For a process whose end no recorder saw. `blind` are those that note no waits, by the time of their end."""
        if process.is_running:
            return []
        parent = self._processes.get(process.parent_pid)
        if parent and not parent.notes_its_waits:
            return [parent]
        first = bisect.bisect_left(blind, process.alive_at_s - _CLOCK_SLACK_S, key=lambda each: each.gone_by_s)
        later = blind[first : first + _MOST_WAITERS_TRIED]
        if parent:  # it may have been the shell of a call of `system`, or C code may have waited unseen
            return [*(each for each in later if each.waiter is parent and each.program == "sh"), parent]
        return later

    def _around_journals(self, journals: Sequence[Journal]) -> Iterator[tuple[str, float]]:
        clock_s = 0.0
        for journal in journals:
            before_s = journal.usage.cpu_before_ns / 1e9
            yield "starting", max(before_s - clock_s, 0)
            clock_s = _clock_at_end_s(journal)
            unseen = "unseen-threads" if Problem.PORTABLE in journal.problems else "recorder"
            cause = "stopped" if journal.problems & WITH_GAPS else "paused" if self._profile.paused_s else unseen
            yield cause, clock_s - before_s - _recorded_s(journal)

    def _cause_after(self, journal: Journal) -> str:
        if journal.problems & WITH_GAPS:
            return "stopped"
        if journal.usage.cpu_at_end_ns:
            return "exiting-or-children" if Problem.PORTABLE in journal.problems else "exiting"
        return "paused" if self._profile.paused_s else "cut-short"


def _recorded_s(journal: Journal) -> float:
    return sum(cell.weight for cell in journal.cells if cell.metric in CPU) / 1e9


def _clock_at_end_s(journal: Journal) -> float:
    return max(journal.usage.cpu_at_end_ns / 1e9, journal.usage.cpu_before_ns / 1e9 + _recorded_s(journal))


def _outermost_not_followed(process: _Process) -> _Process:
    asked = {process}
    while process.waiter and not process.waiter.is_followed and process.waiter not in asked:
        asked.add(process := process.waiter)
    return process
