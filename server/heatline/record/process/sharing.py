"""Divide resident memory among processes so that each page counts once.

A process gets its private pages, and one of them also gets all that are shared. Which pages are private is costly to
ask, so between two readings it is worked out from the sizes that are cheap to ask.
"""

import mmap
import time
from collections.abc import Mapping

from msgspec import Struct

from heatline.record.process.processes import Sharing, Sighting, look_at, read_sharing

_FIRST_GUESS_S_PER_BYTE = 0.02 / (1 << 30)
_RESERVE_S = 0.1
_SHARE_OF_TIME = 0.01
_LITTLE_CHANGE = 0.02
_LONGEST_READING_S = 0.5  # meanwhile no signal is passed on, and the process that is read cannot map memory


class _Reading(Struct, frozen=True):
    seen: Sighting  # a moment earlier, when it may have been smaller
    pages: Sharing


class SharedPages:
    def __init__(self) -> None:
        self._readings: dict[int, _Reading] = {}
        self._spent_s = 0.0
        self._s_per_byte = _FIRST_GUESS_S_PER_BYTE

    def read_if_due(self, living: Mapping[int, Sighting], run_s: float) -> None:
        """`run_s` is the time of which the readings may take their share."""
        if len(living) < 2:
            return
        doubt = sum(self._doubt(pid, seen, living.get(seen.parent_pid)) for pid, seen in living.items())
        if doubt <= _LITTLE_CHANGE * sum(self.parts(living).values()):
            return
        size = sum(seen.resident_bytes for seen in living.values())
        if size * self._s_per_byte > min(_RESERVE_S + _SHARE_OF_TIME * run_s - self._spent_s, _LONGEST_READING_S):
            return
        began_s = time.thread_time()
        found = {pid: read_sharing(pid) for pid in living}
        # Pages that a process took up or let go of meanwhile could count in full for one, and again for another.
        if all(_shares_as_before(pid, seen) for pid, seen in living.items()):
            self._readings = {pid: _Reading(living[pid], it) for pid, it in found.items() if it}
        cost_s = time.thread_time() - began_s
        self._spent_s += cost_s
        self._s_per_byte = min(cost_s / size, _FIRST_GUESS_S_PER_BYTE)

    def parts(self, living: Mapping[int, Sighting]) -> dict[int, int]:
        """Each process's part of the total."""
        if not living:
            return {}
        parts, shared, shares = {}, {}, 0
        for pid, seen in living.items():
            parts[pid], shared[pid], share = self._divide(pid, seen, living.get(seen.parent_pid))
            shares += share
        # Shares leave out what other programs have too, such as the interpreter's code, and a process may share less.
        largest = max(seen.resident_bytes for seen in living.values())
        shared_bytes = max(shares, *shared.values(), largest - sum(parts.values()))
        for pid, seen in living.items():  # the oldest come first
            taken = min(shared_bytes, seen.resident_bytes - parts[pid])
            parts[pid] += taken
            shared_bytes -= taken
        return parts

    def _divide(self, pid: int, seen: Sighting, parent: Sighting | None) -> tuple[int, int, int]:
        """Its private bytes, those that it is known to share, and its proportion of these."""
        if reading := self._reading_of(pid, seen):
            then = reading.pages
            private = min(max(then.private_bytes + seen.anonymous_bytes - then.anonymous_bytes, 0), seen.resident_bytes)
            shared = min(then.resident_bytes - then.private_bytes, seen.resident_bytes - private)
            return private, shared, min(then.proportional_bytes - then.private_bytes, shared)
        if seen.is_fork and parent:
            return max(seen.anonymous_bytes - parent.anonymous_bytes, 0), 0, 0
        return seen.anonymous_bytes, 0 if self._readings else seen.mapped_bytes, 0

    def _reading_of(self, pid: int, seen: Sighting) -> _Reading | None:
        reading = self._readings.get(pid)
        return reading if reading and _is_same_image(reading.seen, seen) else None

    def _doubt(self, pid: int, seen: Sighting, parent: Sighting | None) -> int:
        """How far off `_divide` can be. A fault that does not make a fork grow may have copied a shared page."""
        if reading := self._reading_of(pid, seen):
            before = reading.seen
            faults, mapped = seen.page_faults - before.page_faults, abs(seen.mapped_bytes - before.mapped_bytes)
            growth = seen.anonymous_bytes - before.anonymous_bytes
        else:
            faults, mapped, growth = seen.page_faults, seen.mapped_bytes, self._divide(pid, seen, parent)[0]
        return mapped + abs(faults * mmap.PAGESIZE - growth)


def _is_same_image(before: Sighting, now: Sighting) -> bool:
    return (before.started, before.is_fork) == (now.started, now.is_fork)


def _shares_as_before(pid: int, before: Sighting) -> bool:
    now = look_at(pid)
    if now is None or not _is_same_image(before, now):
        return False
    change = abs(now.mapped_bytes - before.mapped_bytes) + max(before.anonymous_bytes - now.anonymous_bytes, 0)
    return change <= _LITTLE_CHANGE * before.resident_bytes
