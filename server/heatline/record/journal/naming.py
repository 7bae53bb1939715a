"""What to call a journal's process and threads."""

import functools
import re
from collections import Counter

from heatline.agent.journal.enums import ThreadRole
from heatline.agent.journal.reader import Journal, ThreadRecord
from heatline.profiles.handover import HANDOVER
from heatline.profiles.model import NO_STACK, Metric, Profile, Sample, Thread

_ROLES = dict(zip(ThreadRole, ("main", "thread", "library", "later threads"), strict=True))
_THREAD_MACHINERY = ("/threading.py", "/concurrent/futures/thread.py")
# What `threading` and its pools make up says less than the function that the thread runs.
_MADE_UP = re.compile(r"MainThread|Dummy-\d+|Thread-\d+( \(.*)?|ThreadPoolExecutor-\d+_\d+")


def process_name(journal: Journal) -> str:
    if journal.name and journal.name != "MainProcess":
        return journal.name
    return journal.description.purpose or journal.description.program


def threads(journal: Journal, profile: Profile, samples: list[Sample]) -> list[Thread]:
    """`samples` are the journal's, with the stacks of `profile`."""
    entry_point = functools.cache(functools.partial(_entry_point, profile))
    # A thread's first sample may be of a callback that ran before its function, so the commonest wins.
    seen = {index: Counter[str]() for index, record in enumerate(journal.threads) if record.role == ThreadRole.PYTHON}
    for sample in samples if seen else ():
        if sample.thread in seen and sample.metric != Metric.AWAIT and (name := entry_point(sample.stack)):
            seen[sample.thread][name] += sample.count
    entry_points = {index: names.most_common(1)[0][0] for index, names in seen.items() if names}
    return [_thread(record, entry_points.get(index)) for index, record in enumerate(journal.threads)]


def _thread(record: ThreadRecord, entry_point: str | None) -> Thread:
    is_main = record.role == ThreadRole.MAIN
    names = [entry_point or _ROLES[ThreadRole(record.role)], record.name or "MainThread" * is_main]
    if record.name and not _MADE_UP.fullmatch(record.name):
        names.reverse()
    return Thread(record.id, names[0], tuple(filter(None, names[1:])), is_main)


def _entry_point(profile: Profile, stack: int) -> str | None:
    name = None
    while stack != NO_STACK:
        function = profile.functions[profile.frames[profile.stacks[stack].frame].function]
        if function == HANDOVER:
            break
        if not function.native and not function.file.endswith(_THREAD_MACHINERY):
            name = function.name
        stack = profile.stacks[stack].parent
    return name
