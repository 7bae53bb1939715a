"""Choose the entries of a region at which its variables are saved.

Entries are counted in groups, by the types and rough size of their inputs. Each group is saved at its first entry, and
again whenever its count has grown by a third, so that the captures are spread over a run of any length. Until the
profile shows that a region is hot, saving it is a bet, and all such bets share one budget of time.

`heatline.rewrite.verify.captures` reads the result.
"""

import contextlib
import json
import math
import os
import sys
from builtins import open  # a test may replace the built-in one  # noqa: UP029
from collections.abc import Iterator
from dataclasses import dataclass, field
from time import perf_counter
from types import FrameType
from typing import Any

from . import (
    CAPTURES_FOLDER,
    IMPORTABLE,
    LIBRARIES,
    capture_name,
    is_array,
    is_frame,
    is_series,
    is_tensor,
    snapshots,
)
from .budget import BETS_S, UNREACHABLE, Budget
from .fields import locals_of, own_names
from .files import SavedFile
from .pickling import OverBudget, raise_if_from_signal_handler, with_attributes
from .sites import Site

_LARGEST_SNAPSHOT_BYTES = 4 << 30
_MOST_GROUPS = 16
_MOST_PROCESSES = 4
_GROWTH = 4 / 3
_RESERVE_S = 4.0  # for loops alone, so that the calls which lead to a hot one cannot leave it nothing
_CHEAP_S = 0.005
_LONGEST_REST_S = 0.02
_FREE_INSPECTIONS = 200
# Times as long as the last one took, and as there are regions that share the time.
_INSPECTION_REST, _SAVING_REST, _COLD_SAVING_REST = 30, 5, 50
# A region is given up after so many entries, if they are closer together than this: for a loop, and for any other.
# Those of all the frequent regions that are entered less often count too, since each entry slows the program.
_TOO_BRIEF = {True: (100_000, 5e-6), False: (2000, 2e-4)}
_FREQUENT_ENTRIES = 10_000
_MOST_NESTED_ENTRIES = 100_000
_PORTABLE_RECORDER = "_heatline_agent.portable"  # its thread never goes deep
_NEAR_CALLERS = 3  # a function may call itself through a comprehension, a cache or a second function
# How deep pickling may go, and the highest recursion limit that is safe as it is. Windows gives a stack only 2 MB.
_SAFE_DEPTH, _SAFE_LIMIT = (2500, 5000) if sys.platform == "win32" else (5000, 15_000)


@dataclass
class _Group:
    size: int
    entries: int = 0
    snapshots: list[tuple[int, str]] = field(default_factory=list)  # the number of the entry, and the file
    failure: str | None = None
    due_at_entry: float = 0


class WatchedRegion:
    """One region. A target was asked for by name; any other may turn out to be cold."""

    def __init__(self, file: str, site: Site, budget: Budget, is_target: bool) -> None:
        self.site = site
        self._file, self._budget, self._is_target = file, budget, is_target
        self._reset()

    def _reset(self) -> None:
        self.is_given_up = False
        self._pid = os.getpid()
        self._name: str | None = None
        self._groups: dict[object, _Group] = {}
        self._current = _Group(0)
        self._inspections = self._nested_entries = 0
        self._inspect_at = self._saved_at = self._last_cost_s = 0.0
        self._first_at = perf_counter()
        self._is_too_brief = False
        self._largest_tried = -1
        self._opened: set[str | bytes] = set()  # since the last snapshot

    def enter(self, frame: FrameType) -> bool:
        """Returns whether it is still watched. An entry that is not inspected counts as being like the last."""
        if self.site.may_recurse and _is_nested(frame, self.site):  # the outermost entry stands for these
            self._nested_entries += 1
            if self._nested_entries == _MOST_NESTED_ENTRIES:
                # Later entries go uncounted, so a caller is the better place for a check if there may be many.
                self._give_up(is_too_brief=self._entries > 1 and not self._is_target)
            return not self.is_given_up
        if perf_counter() < self._inspect_at or self.is_given_up or not self._budget.lock.acquire(blocking=False):
            self._current.entries += 1
            return not self.is_given_up
        try:
            self._inspect(frame)
        except Exception as error:
            raise_if_from_signal_handler(error)
            self.is_given_up = True
        finally:
            self._budget.lock.release()
        return not self.is_given_up

    def awaits(self, frame: FrameType, name: str | bytes) -> bool:
        """Whether the frame is in an entry that was saved, and whose snapshot lacks the file of this name."""
        code, group = frame.f_code, self._current
        is_saved = bool(group.snapshots) and group.snapshots[-1][0] == group.entries and not self.is_given_up
        is_inside = self.site.scope == (code.co_name, code.co_firstlineno) and _is_at(frame, self.site)
        return is_saved and is_inside and self._pid == os.getpid() and name not in self._opened

    def add_unopened(self, copy: SavedFile) -> None:
        self._opened.add(copy.name)
        if len(copy.content) < self._budget.room_bytes:
            self._budget.room_bytes -= len(copy.content)
            with open(self._current.snapshots[-1][1], "ab") as file:
                snapshots.add_unopened(file, copy)

    def publish(self) -> None:
        if self._name is None or self._pid != os.getpid():
            return
        report = {
            "file": self._file,
            "groups": [vars(group) for group in list(self._groups.values())],
            "is_too_brief": self._is_too_brief,
            "loaded": [name for name in IMPORTABLE if name in sys.modules],
            "path": [os.path.abspath(entry) for entry in sys.path if isinstance(entry, str)],
        }
        with contextlib.suppress(*UNREACHABLE):  # after cancelling, the folder is gone
            with open(f"{self._name}.tmp", "wb") as file:
                file.write(json.dumps(report).encode())
            os.replace(f"{self._name}.tmp", f"{self._name}.json")

    def _inspect(self, frame: FrameType) -> None:
        if self._pid != os.getpid():
            self._reset()
        self._name = self._name or self._claim()
        start = perf_counter()
        local, shared = _variables(frame, self.site.names)
        self._current = group = self._group_of([*local.values(), *(frame.f_globals[name] for name in shared)])
        group.entries += 1
        self._inspections += 1
        self._budget.busy_regions += self._inspections == _FREE_INSPECTIONS
        if self._inspections > _FREE_INSPECTIONS:
            rest_s = _INSPECTION_REST * self._budget.busy_regions * (perf_counter() - start)
            self._inspect_at = start + min(rest_s, _LONGEST_REST_S)
        if group.entries >= group.due_at_entry and not group.failure:
            self._consider(group, local, frame.f_globals, shared)

    def _claim(self) -> str:
        """A few of the processes that reach the region capture it."""
        prefix = os.path.join(self._budget.folder, CAPTURES_FOLDER, capture_name(self._file, self.site.main_line))
        for number in range(_MOST_PROCESSES):
            with contextlib.suppress(FileExistsError):
                os.close(os.open(f"{prefix}-{number}", os.O_CREAT | os.O_EXCL))
                return f"{prefix}-{number}"
        raise FileExistsError

    def _group_of(self, values: list[Any]) -> _Group:
        parts = with_attributes(values)
        size = sum(map(_size_of, parts))
        key = size.bit_length() // 2, *map(_kind_of, parts)
        if key not in self._groups:
            if len(self._groups) >= _MOST_GROUPS and size <= 2 * max(each.size for each in self._groups.values()):
                return min(self._groups.values(), key=lambda each: abs(each.size - size))
            self._groups[key] = _Group(size)
        return self._groups[key]

    def _consider(self, group: _Group, local: dict[str, Any], namespace: dict[str, Any], shared: list[str]) -> None:
        start, budget, site = perf_counter(), self._budget, self.site
        if not self._is_target and self._is_too_frequent():
            self._give_up(is_too_brief=True)
            return
        is_hot = self._is_target or budget.is_hot(self._file, site)
        is_larger = group.size > 2 * self._largest_tried
        rested_s = start - self._saved_at
        if is_hot:
            budget.hot_regions.add(id(self))
            is_urgent = not group.snapshots and (is_larger or self._is_target)
            if not is_urgent and rested_s < _SAVING_REST * len(budget.hot_regions) * self._last_cost_s:
                return
            limit_s = math.inf
        elif is_larger:
            limit_s = (
                (budget.left_s + _RESERVE_S) / 2 if site.has_own_loop else budget.left_s / (4 if site.iterates else 8)
            )
        elif self._last_cost_s < min(_CHEAP_S, rested_s / _COLD_SAVING_REST) and budget.left_s > BETS_S / 2:
            limit_s = 2 * _CHEAP_S
        else:
            return
        self._largest_tried = max(self._largest_tried, group.size)
        self._save(group, local, namespace, shared, limit_s)
        group.due_at_entry = group.entries * _GROWTH if group.snapshots else 0
        self.publish()
        self._last_cost_s = perf_counter() - start
        self._saved_at = start
        budget.bets_s += 0 if is_hot else self._last_cost_s

    @property
    def _entries(self) -> int:
        return sum(each.entries for each in list(self._groups.values()))

    @property
    def _entries_per_s(self) -> float:
        return 0 if self.is_given_up else self._entries / (perf_counter() - self._first_at)

    def _is_too_frequent(self) -> bool:
        many, brief_s = _TOO_BRIEF[self.site.iterates]
        if self._entries > _FREQUENT_ENTRIES:
            self._budget.frequent_regions.add(self)
        if self._entries <= many:
            return False
        own, others = self._entries_per_s, (each._entries_per_s for each in self._budget.frequent_regions - {self})
        return (own + sum(rate for rate in others if rate <= own)) * brief_s > 1

    def _give_up(self, *, is_too_brief: bool) -> None:
        self.is_given_up, self._is_too_brief = True, is_too_brief
        self.publish()

    def _save(
        self, group: _Group, local: dict[str, Any], namespace: dict[str, Any], shared: list[str], limit_s: float
    ) -> None:
        path = f"{self._name}-{id(group)}-{group.entries}.pickle"
        limit_bytes = min(_LARGEST_SNAPSHOT_BYTES, self._budget.room_bytes)
        try:
            with open(path, "wb") as file, _bounded_recursion():
                snapshots.save(snapshots.LimitedFile(file, limit_s, limit_bytes), local, namespace, shared)
                self._budget.room_bytes -= file.tell()
            group.snapshots.append((group.entries, path))
            self._opened.clear()
        except Exception as error:
            raise_if_from_signal_handler(error)
            if not isinstance(error, OverBudget):
                group.failure = str(error) if isinstance(error, snapshots.CannotSave) else type(error).__name__
            os.unlink(path)


def _is_nested(frame: FrameType, site: Site) -> bool:
    code, caller = frame.f_code, frame.f_back
    for _ in range(_NEAR_CALLERS):
        if caller is None:
            break
        if caller.f_code is code and _is_at(caller, site):
            return True
        caller = caller.f_back
    return False


def _is_at(frame: FrameType, site: Site) -> bool:
    return site.first_line <= (frame.f_lineno or 0) <= site.last_line


def _variables(frame: FrameType, names: list[str]) -> tuple[dict[str, Any], list[str]]:
    """The local ones, and the names of the global ones."""
    own, found = own_names(frame.f_code), locals_of(frame)
    local = {name: found[name] for name in names if name in found}
    return local, [name for name in names if name not in own and name in frame.f_globals]


def _size_of(value: Any) -> int:
    """A cheap guess at how much work a value means."""
    if type(value).__module__.startswith(LIBRARIES):
        if is_array(value) or is_frame(value) or is_series(value):
            return int(value.size)
        return int(value.numel()) if is_tensor(value) else 0
    for kind in (list, tuple, dict, set, frozenset, str, bytes, range):
        if issubclass(type(value), kind):
            return len(value[: 1 << 30]) if kind is range else kind.__len__(value)
    return min(abs(value), 1 << 30) if type(value) is int else 0


def _kind_of(value: Any) -> object:
    if type(value) is bool:  # a flag often chooses between a short run and a long one
        return value
    if type(value) in (list, tuple) and value:
        return id(type(value)), id(type(value[0]))
    return (value.dtype.char, value.ndim) if is_array(value) else id(type(value))


@contextlib.contextmanager
def _bounded_recursion() -> Iterator[None]:
    """Before 3.12, a program that has raised the limit would let the pickling of a long chain overflow the C stack."""
    limit = bound = sys.getrecursionlimit()
    if sys.version_info < (3, 12) and limit > _SAFE_LIMIT:
        threads = (each.f_globals.get("__name__") for each in sys._current_frames().values())
        if sum(not str(module).startswith(_PORTABLE_RECORDER) for module in threads) > 1:
            raise snapshots.CannotSave("the program has threads and a very high recursion limit; use Python 3.12")
        frame, bound = sys._getframe(), _SAFE_DEPTH
        while frame.f_back:
            frame, bound = frame.f_back, bound + 3  # a call through C counts more than once
    sys.setrecursionlimit(min(limit, bound))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
