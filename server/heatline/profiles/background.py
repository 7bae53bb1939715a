"""Find the lines at which a thread or a task sat from its start to the end, as a heartbeat or an idle worker does."""

import collections
import functools
import re
from collections.abc import Callable

from heatline.profiles.model import Metric, Profile
from heatline.profiles.stacks import Line, StackTree
from heatline.source.outline import find_blocks

_NEARLY_ALL = 0.9
_SLEEPS = re.compile(r"\bsleep\(")
_COUNTS = re.compile(r"[<>]|:=")
_TAKES_JOBS = re.compile(r"\.get\((\)|block|timeout)|\.(get_nowait|pop\w*|recv\w*|accept)\(|\bnext\(")


def parked_seconds(profile: Profile, tree: StackTree) -> dict[Line | None, float]:
    """How much of each line's waiting and awaiting is of that kind. The sleeps of one heartbeat are taken together."""
    found: dict[Line | None, float] = collections.defaultdict(float)
    loop_of = heartbeat_loops(profile)
    for process in profile.processes:
        # The samples do not tell tasks apart, so all of a process's are under None, and threads under their index.
        waited: dict[tuple[int | None, Line | None], float] = collections.defaultdict(float)
        buckets: dict[int | None, set[int]] = collections.defaultdict(set)
        for sample in process.samples:
            if sample.metric == Metric.AWAIT or not process.threads[sample.thread].is_main:
                waiter = None if sample.metric == Metric.AWAIT else sample.thread
                buckets[waiter].add(sample.bucket)
                if sample.metric in (Metric.WAIT, Metric.AWAIT):
                    waited[waiter, tree.owning_line(sample.stack)] += sample.weight / 1e9
        together: dict[tuple[int | None, Line | None], float] = collections.defaultdict(float)
        for (waiter, line), seconds in waited.items():
            together[waiter, loop_of(line) or line] += seconds
        for (waiter, line), seconds in waited.items():
            start_s = min(buckets[waiter]) * process.bucket_s
            end_s = process.ended_s - process.started_s
            if waiter is None or loop_of(line):  # an event loop or a heartbeat may be stopped long before its process
                end_s = min(end_s, (max(buckets[waiter]) + 1) * process.bucket_s)
            # More than the whole time takes several tasks, which may well come and go.
            span_s = end_s - start_s
            if _NEARLY_ALL * span_s <= together[waiter, loop_of(line) or line] <= span_s / _NEARLY_ALL:
                found[line] += seconds
    return found


def heartbeat_loops(profile: Profile) -> Callable[[Line | None], Line | None]:
    """For a sleep in a loop that goes on until something else stops it, the first line of that loop.

    The samples of a heartbeat are just like those of a worker with one slow job, so only the source can tell.
    """
    blocks = functools.cache(lambda file: find_blocks(profile.sources.get(file, "")))
    texts = functools.cache(profile.line_texts)

    @functools.cache
    def loop_of(line: Line | None) -> Line | None:
        if line is None or not _SLEEPS.search(texts(line[0]).get(line[1], "")):
            return None
        file, number = line
        loop = next((each for each in reversed(blocks(file)) if each.first_line <= number <= each.last_line), None)
        if loop is None or loop.keyword != "while":
            return None
        code = [texts(file).get(n, "").partition("#")[0] for n in range(loop.first_line, loop.last_line + 1)]
        return None if _COUNTS.search(code[0]) or any(map(_TAKES_JOBS.search, code)) else (file, loop.first_line)

    return loop_of
