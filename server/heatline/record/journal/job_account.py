"""The CPU account on Windows, where a wait tells only a child's own time, and a job object has the run's total."""

import collections
from collections.abc import Container, Mapping, Sequence

from heatline.agent.journal.reader import Journal
from heatline.profiles.model import Profile, Unrecorded
from heatline.record.journal.cpu_account import CpuAccount
from heatline.record.process.monitor import ProcessUsage

_FIRST_SPARE_ID = 1 << 32


class JobAccount(CpuAccount):
    def __init__(
        self,
        profile: Profile,
        journals: Sequence[Journal],
        seen: Mapping[int, ProcessUsage],
        started_ns: int,
        launchers: Container[int],
    ) -> None:
        # Windows has no exec, but soon uses an id again. What others saw of such an id may be of either process.
        reused = {pid for pid, count in collections.Counter(each.pid for each in journals).items() if count > 1}
        distinct = [
            each._replace(
                pid=_FIRST_SPARE_ID + number if each.pid in reused else each.pid,
                children=[child for child in each.children if child.pid not in reused],
            )
            for number, each in enumerate(journals)
        ]
        super().__init__(profile, distinct, {pid: it for pid, it in seen.items() if pid not in reused}, started_ns)
        self._launchers_s: dict[int, float] = {}
        self._unseen_s = 0.0
        for pid, process in list(self._processes.items()):
            process.own_s, process.told_s = max(process.own_s, process.told_s or 0), None
            process.waiter = process.waiter or self._processes.get(process.parent_pid)
            if pid in launchers:
                self._launchers_s[pid] = self._processes.pop(pid).own_s

    def settle(self, first_pid: int, first_s: float) -> float:
        """`first_s` is the job's time. That lacks the processes which have left the job."""
        seen_s = sum(process.own_s for process in self._processes.values()) + sum(self._launchers_s.values())
        self._unseen_s = max(first_s - seen_s, 0)
        return seen_s + self._unseen_s

    def unrecorded(self, resident: Mapping[int, int]) -> list[Unrecorded]:
        return [
            *super().unrecorded(resident),
            *(Unrecorded("starting", cpu_s, resident.get(pid, 0)) for pid, cpu_s in self._launchers_s.items()),
            Unrecorded("exiting-or-children", round(self._unseen_s, 6)),
        ]
