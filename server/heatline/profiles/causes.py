"""Tell why a thread or a task waited: for something of its own, for others, or because it had nothing to do."""

import enum
import functools
from collections.abc import Callable, Collection, Iterator, Sequence

from heatline.profiles import blocking, handover
from heatline.profiles.loops import Loops
from heatline.profiles.model import NO_STACK, Function, Metric, Process, Profile, Sample
from heatline.profiles.pools import starts_process
from heatline.profiles.stacks import Line, StackTree

_HOUSEKEEPERS = ("/resource_tracker.py", "/forkserver.py")


class Cause(enum.IntEnum):
    """Why time passed, from the most direct reason to the least."""

    WORK = enum.auto()  # running, being ready to, or importing
    OWN = enum.auto()  # a sleep, I/O or a lock
    COMMAND = enum.auto()  # another program, which may have no lines to show
    JOB = enum.auto()  # a pool's worker that sat on one line all along, or whose task has no line
    POOL = enum.auto()  # a main thread waits for a pool, which no thread outside that pool explains
    BACKGROUND = enum.auto()  # any other thread or task that sat on one line all along
    WORKERS = enum.auto()  # a main thread or a task waits for others
    SIGNAL = enum.auto()  # a task waits for a queue or an event, or some other wait may be a bystander's
    HEARTBEAT = enum.auto()  # it sleeps in a loop for as long as the rest takes, so nothing waits for it
    LOOP = enum.auto()  # an event loop, whose tasks show what it waits for
    IDLE = enum.auto()  # a worker or a server that has no work


class Causes:
    def __init__(self, profile: Profile, tree: StackTree, background: Collection[Line]) -> None:
        """`background` has the lines at which a thread or a task sat all along."""
        self._profile, self._tree, self._background = profile, tree, background
        self._texts = functools.cache(profile.line_texts)
        self._loops = Loops(profile)
        samples = (sample for process in profile.processes for sample in process.samples)
        self._shows_tasks = any(sample.metric == Metric.AWAIT and tree.owner[sample.stack] for sample in samples)
        self._of_wait = functools.cache(self._cause_of_wait)
        self.is_in_pool = functools.cache(lambda stack: self._has(stack, blocking.runs_pool, handover.calls_task))

    def of_wait(self, process: Process, sample: Sample) -> Cause:
        is_main = sample.metric == Metric.WAIT and process.threads[sample.thread].is_main
        return self._of_wait(sample.stack, sample.metric, is_main)

    def _cause_of_wait(self, stack: int, metric: Metric, is_main: bool) -> Cause:
        if self._tree.importing[stack]:
            return Cause.WORK
        is_main = is_main and not self._has(stack, starts_process)
        if (line := self._tree.owning_line(stack)) is None:
            return Cause.IDLE if metric == Metric.AWAIT else self._cause_without_line(stack, is_main)
        called, text = self._called(stack), self._texts(line[0]).get(line[1])
        function = called[0] if called else None
        if is_handed_over := handover.HANDOVER in called:
            function, text, is_main = handover.task_of(called), None, False
        if blocking.runs_command(function) if function else blocking.waits_for_child(text):
            return Cause.COMMAND
        if function and blocking.takes_lock(function):
            return Cause.OWN
        wants_job = not is_handed_over and self._loops.waits_for_job(line)
        if blocking.is_idle_server(called) or (function and blocking.accepts(function) and (wants_job or not is_main)):
            return Cause.IDLE
        if metric == Metric.AWAIT:
            cause = _cause_of_await(called, text, wants_job)
        else:
            cause = self._cause_of_blocking(function, text, is_main)
        return cause or self._cause_of_direct_wait(stack, line, is_main, is_handed_over)

    def _cause_of_blocking(self, function: Function | None, text: str | None, is_main: bool) -> Cause | None:
        if function and blocking.is_event_loop(function):
            return Cause.WORKERS if is_main and not self._shows_tasks else Cause.LOOP
        if function and blocking.has_workers(function):
            if is_main:
                return Cause.POOL if blocking.manages_workers(function) else Cause.WORKERS
            return Cause.IDLE if handover.is_transport(function) else Cause.SIGNAL
        if blocking.waits_for_thread(function) if function else blocking.gets_from_queue(text):
            return Cause.WORKERS if is_main else Cause.IDLE
        return None

    def _cause_of_direct_wait(self, stack: int, line: Line, is_main: bool, is_handed_over: bool) -> Cause:
        is_in_pool = self.is_in_pool(stack)
        if not (is_main or is_in_pool or is_handed_over) and self._loops.heartbeat(line):
            return Cause.HEARTBEAT
        if line not in self._background:
            return Cause.OWN
        if not is_handed_over and self._loops.waits_for_job(line):
            return Cause.IDLE
        return Cause.JOB if is_in_pool else Cause.BACKGROUND

    def _cause_without_line(self, stack: int, is_main: bool) -> Cause:
        """A library's own threads wait for as long as they live, so only a task, a request or a main thread matters."""
        functions = list(self._functions(stack))
        if not functions or any(function.file.endswith(_HOUSEKEEPERS) for function in functions):
            return Cause.IDLE
        if is_main and any(map(blocking.has_workers, functions)):
            return Cause.WORKERS
        if any(map(blocking.answers_request, functions)) and not blocking.waits_for_thread(functions[0]):
            return Cause.OWN
        if blocking.polls(functions[0]) or handover.is_transport(functions[0]):
            return Cause.IDLE
        if is_main and not blocking.is_event_loop(functions[0]):
            return Cause.BACKGROUND
        return Cause.JOB if any(map(handover.calls_task, functions[1:])) else Cause.IDLE

    def _called(self, stack: int) -> list[Function]:
        """The libraries' functions on top of the owning line, the outermost first."""
        called: list[Function] = []
        while self._tree.callee[stack] is not None:
            called.append(self._tree.function(stack))
            stack = self._profile.stacks[stack].parent
        return called[::-1]

    def _has(self, stack: int, *tests: Callable[[Function], bool]) -> bool:
        return any(test(function) for function in self._functions(stack) for test in tests)

    def _functions(self, stack: int) -> Iterator[Function]:
        """The innermost first."""
        while stack != NO_STACK:
            yield self._tree.function(stack)
            stack = self._profile.stacks[stack].parent


def _cause_of_await(called: Sequence[Function], text: str | None, wants_job: bool) -> Cause | None:
    function = next((each for each in called if blocking.own_name(each) != "__anext__"), None)
    if blocking.awaits_signal(function) if function else blocking.gets_from_queue(text):
        is_iterating = bool(called) and function is not called[0]
        return Cause.IDLE if wants_job or is_iterating else Cause.SIGNAL
    # A future, such as `gather`'s, has no frame.
    return Cause.WORKERS if function is None or blocking.awaits_task(function) else None
