"""On Windows, a virtual environment's python.exe only starts the real one, and waits for it."""

import sys
from collections.abc import Mapping, Sequence

from heatline.agent.journal.reader import Journal
from heatline.record.process.monitor import ProcessUsage


def find(journals: Sequence[Journal], first_pid: int | None) -> dict[int, int]:
    """Each launcher's id, with that of its interpreter. `first_pid`, which the owner started, may be any wrapper."""
    if sys.platform != "win32":
        return {}
    recorded = {journal.pid for journal in journals}
    return {
        journal.parent_pid: journal.pid
        for journal in reversed(journals)
        if journal.parent_pid not in recorded
        and (journal.parent_pid == first_pid or len(set(journal.description.prefixes)) > 1)
    }


def passed_over(
    journals: Sequence[Journal], launchers: Mapping[int, int], seen: Mapping[int, ProcessUsage]
) -> list[Journal]:
    """Each interpreter becomes the child of the process that started its launcher, where that is known."""
    starters = {pid: usage.parent_pid for pid, usage in seen.items()}
    starters |= {child.pid: journal.pid for journal in journals for child in journal.children}
    return [
        journal._replace(parent_pid=starters.get(journal.parent_pid, journal.parent_pid))
        if journal.parent_pid in launchers
        else journal
        for journal in journals
    ]
