"""Decide, for each stack of a worker, whether it belongs to the line that handed the work over.

The recorder does not know whose code is the user's. So it puts every worker's frames on top of their origin: the stack
that handed the work over, and a marker. `native/journal/origins.h` describes that.
"""

import functools
from collections.abc import Iterator, Sequence

from heatline.agent.journal.reader import Journal
from heatline.profiles import handover, pools, scope
from heatline.profiles.handover import HANDOVER
from heatline.profiles.model import NO_STACK, Frame, Function, Profile, Stack
from heatline.profiles.numbering import Tables

_STARTED_THREAD = 1  # the line of a marker

Placed = tuple[int, bool]
"""A stack of the profile, and whether it was put on the line that handed it over."""


class Origins:
    """Journals must be added in the order of their start, since a worker refers to its parent's."""

    def __init__(self, profile: Profile, tables: Tables) -> None:
        self.profile, self.tables = profile, tables
        self.by_process: dict[tuple[int, int], int] = {}
        """The profile's stack for an origin, by its process and its number there. NO_STACK if it has no line."""
        self.is_own = functools.cache(self._is_own)

    def stacks_of(self, journal: Journal, frames: Sequence[int]) -> "JournalStacks":
        """`frames` has the profile's number for each of the journal's."""
        return JournalStacks(self, journal, frames)

    def function(self, frame: int) -> Function:
        return self.profile.functions[self.profile.frames[frame].function]

    def frames_of(self, stack: int) -> Iterator[tuple[int, int]]:
        """Each of a stack's frames in the profile with the stack that it ends, the innermost first."""
        while stack != NO_STACK:
            yield self.profile.stacks[stack].frame, stack
            stack = self.profile.stacks[stack].parent

    def _is_own(self, frame: int) -> bool:
        function, chosen = self.function(frame), self.profile.scope
        is_named = bool(chosen.only) and scope.includes(chosen, function.file)
        return not function.native and (is_named or scope.is_own_code(chosen, function.file))


class JournalStacks:
    def __init__(self, origins: Origins, journal: Journal, frames: Sequence[int]) -> None:
        self._origins, self._journal, self._frames = origins, journal, frames
        self._numbers: dict[tuple[int, int, int], int] = {}
        self._placed: dict[tuple[int, bool], Placed] = {}
        self._whole: list[int] | None = None
        self.from_other_processes: dict[int, int] = {}
        """The origins that it took work from, as stacks of the profile, each with the function that is its marker."""
        functions = [origins.function(frame) for frame in frames]
        markers = {frame for frame, function in enumerate(functions) if function.file == HANDOVER.file}
        forks = {frame for frame, function in enumerate(functions) if pools.starts_process(function)}
        if not markers and not forks:
            self._whole = origins.tables.stacks(journal.stacks[1:], frames)
            return
        # By stack: its latest marker; the stack on which the worker's own frames lie; whether any is the user's.
        self._marker, self._base, self._has_line = [NO_STACK], [NO_STACK], [False]
        for stack, (parent, frame) in enumerate(journal.stacks[1:], 1):
            self._marker.append(stack if frame in markers else self._marker[parent])
            self._base.append(stack if frame in markers else parent if frame in forks else self._base[parent])
            is_first = frame in markers or frame in forks
            self._has_line.append(not is_first and (self._has_line[parent] or origins.is_own(frames[frame])))
            if frame in markers:
                origins.by_process[journal.pid, stack] = self._find_origin(stack)

    def place(self, stack: int, *, is_wait: bool = False) -> Placed:
        if self._whole is not None:
            return self._whole[stack], False
        if (stack, is_wait) not in self._placed:
            self._placed[stack, is_wait] = self._place(stack, is_wait)
        return self._placed[stack, is_wait]

    def _place(self, stack: int, is_wait: bool) -> Placed:
        marker, base = self._marker[stack], self._base[stack]
        if self._has_line[stack] or not (marker or base):
            return self._copy(stack, marker, NO_STACK), False
        called = self._functions(stack, base)
        origin = self._origins.by_process[self._journal.pid, marker] if marker else NO_STACK
        if origin and (self._starts_thread(marker) or not (is_wait and _is_between_tasks(called))):
            return self._copy(stack, base, origin), True
        # The frames that a pool's worker inherits in a fork show the line that made the pool, which is not running.
        return self._copy(stack, base if any(map(handover.calls_task, called)) else marker, NO_STACK), False

    def _find_origin(self, marker: int) -> int:
        origins, (parent, frame) = self._origins, self._journal.stacks[marker]
        its_frame = origins.profile.frames[self._frames[frame]]
        if pid := origins.function(self._frames[frame]).first_line:
            if origin := origins.by_process.get((pid, its_frame.line), NO_STACK):
                self.from_other_processes[origin] = its_frame.function
            return origin
        for outer_frame, stack in origins.frames_of(self.place(parent)[0]):
            if origins.is_own(outer_frame):
                tables = origins.tables
                return tables.stack(Stack(stack, tables.frame(Frame(tables.function(HANDOVER), 0))))
            # A thread that a library starts may well outlive that call, and work for other lines.
            if self._starts_thread(marker) and not origins.function(outer_frame).file.endswith("/threading.py"):
                break
        return NO_STACK

    def _starts_thread(self, marker: int) -> bool:
        frame = self._frames[self._journal.stacks[marker][1]]
        is_local = not self._origins.function(frame).first_line
        return is_local and self._origins.profile.frames[frame].line == _STARTED_THREAD

    def _functions(self, stack: int, base: int) -> list[Function]:
        """Those on top of `base`, the outermost first."""
        functions = []
        while stack != base:
            stack, frame = self._journal.stacks[stack]
            functions.append(self._origins.function(self._frames[frame]))
        return functions[::-1]

    def _copy(self, stack: int, base: int, onto: int) -> int:
        """The profile's stack that has the frames on top of `base` on top of `onto`."""
        new = []
        while stack != base and (stack, base, onto) not in self._numbers:
            new.append(stack)
            stack = self._journal.stacks[stack][0]
        number = onto if stack == base else self._numbers[stack, base, onto]
        for stack in reversed(new):
            number = self._origins.tables.stack(Stack(number, self._frames[self._journal.stacks[stack][1]]))
            self._numbers[stack, base, onto] = number
        return number


def _is_between_tasks(called: Sequence[Function]) -> bool:
    """A process pool's workers and threads keep their last origin while they wait for the next message."""
    task = handover.task_of(called)
    return task is not None and pools.is_in_pool(task)
