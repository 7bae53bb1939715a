"""Find the lines at which a thread or a task sat from its start to the end, as a heartbeat or an idle worker does."""

import collections
import functools
import re

from heatline.profiles import blocking
from heatline.profiles.model import Metric, Profile
from heatline.profiles.stacks import Line, StackTree
from heatline.source.outline import find_blocks

_NEARLY_ALL = 0.9
_SLEEPS = re.compile(r"\bsleep\(")
_COUNTS = re.compile(r"[<>]|:=")


def parked_seconds(profile: Profile, tree: StackTree) -> dict[Line | None, float]:
    """How much of each line's waiting and awaiting is of that kind. The sleeps of one heartbeat are taken together."""
    found: dict[Line | None, float] = collections.defaultdict(float)
    loop_of = Loops(profile).heartbeat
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
            # More than the whole time takes several tasks, which may well come and go unless they are heartbeats.
            span_s, together_s = end_s - start_s, together[waiter, loop_of(line) or line]
            if _NEARLY_ALL * span_s <= together_s and (loop_of(line) or together_s <= span_s / _NEARLY_ALL):
                found[line] += seconds
    return found


class Loops:
    """The samples of a heartbeat or an idle worker are just like those of one slow job, so only the source can tell."""

    def __init__(self, profile: Profile) -> None:
        self._blocks = functools.cache(lambda file: find_blocks(profile.sources.get(file, "")))
        self._texts = functools.cache(profile.line_texts)
        self.heartbeat = functools.cache(self._heartbeat)

    def waits_for_job(self, line: Line) -> bool:
        """Whether it fetches the next piece of work, in a loop that goes on until something else stops it."""
        return blocking.takes_job(self._code(line)) and bool(self._while_loop(line))

    def _heartbeat(self, line: Line | None) -> Line | None:
        """For a sleep in a loop that goes on until something else stops it, the first line of that loop."""
        if line is None or not _SLEEPS.search(self._code(line)) or not (numbers := self._while_loop(line)):
            return None
        code = [self._code((line[0], number)) for number in numbers]
        return None if _COUNTS.search(code[0]) or any(map(blocking.takes_job, code)) else (line[0], numbers[0])

    def _while_loop(self, line: Line) -> range:
        """The lines of the innermost block around this one, if that is a `while` loop."""
        around = (each for each in reversed(self._blocks(line[0])) if each.first_line <= line[1] <= each.last_line)
        loop = next(around, None)
        return range(loop.first_line, loop.last_line + 1) if loop and loop.keyword == "while" else range(0)

    def _code(self, line: Line) -> str:
        return self._texts(line[0]).get(line[1], "").partition("#")[0]
