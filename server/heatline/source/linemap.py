"""Where each profiled line is now."""

import itertools
from collections.abc import Mapping, Sequence

from heatline.source.alignment import align

_NEW = 0  # the origin of a line that the profiled text does not have
_REACH = 40  # how many new lines on each side of an edit are matched again


class LineMap:
    """Relates profiled line numbers, from 1, to indices in `lines`, a list that its owner edits in place."""

    def __init__(self, profiled: Sequence[str], lines: list[str], origins: list[int] | None = None) -> None:
        self._profiled = profiled
        self._lines = lines
        self._indices: dict[int, int] | None = None
        self._origins = origins or [_NEW] * len(lines)
        if origins is None:
            self._match(0, len(lines))

    @classmethod
    def from_excerpts(cls, excerpts: Mapping[int, str], lines: list[str]) -> "LineMap":
        """Without the whole profiled text, trust only the known lines that are still in their place."""
        origins = [
            number if number in excerpts and excerpts[number].strip() == line.strip() else _NEW
            for number, line in enumerate(lines, 1)
        ]
        return cls(list(lines), lines, origins)

    def origin(self, index: int) -> int | None:
        return (self._origins[index] or None) if 0 <= index < len(self._origins) else None

    def index(self, number: int) -> int | None:
        """None if the line was deleted."""
        if self._indices is None:
            self._indices = {origin: index for index, origin in enumerate(self._origins) if origin}
        return self._indices.get(number)

    def is_edited(self, first: int, last: int | None = None) -> bool:
        """Whether the code of a profiled line, or of a block of them, differs now. Blank lines do not count."""
        last = last or first
        start, end = self.index(first), self.index(last)
        if start is None or end is None:
            return True
        then, now = self._profiled[first - 1 : last], self._lines[start : end + 1]
        return then != now and _code(then) != _code(now)

    def follow(self, start: int, removed: int, added: int, *, keep_first: bool, keep_last: bool) -> None:
        """Take note that `removed` lines at `start` became `added` lines. The caller knows which ends survived."""
        origins = [_NEW] * added
        if keep_first:
            origins[0] = self._origins[start]
        if keep_last and not (keep_first and 1 in (removed, added)):
            origins[-1] = self._origins[start + removed - 1]
        if origins != self._origins[start : start + removed]:
            self._origins[start : start + removed] = origins
            self._indices = None
        # Matching new lines against the profiled ones that went missing is what makes undo bring figures back.
        low, high = max(0, start - _REACH), min(len(self._origins), start + added + _REACH)
        for is_new, run in itertools.groupby(range(low, high), lambda index: self._origins[index] == _NEW):
            indices = list(run)
            if is_new and indices[0] <= start + added and indices[-1] >= start - 1:
                self._match(indices[0], indices[-1] + 1)

    def _match(self, start: int, stop: int) -> None:
        """Find origins for a run of new lines, among the profiled lines between those of its neighbours."""
        before = next(filter(None, reversed(self._origins[:start])), 0)
        after = next(filter(None, self._origins[stop:]), len(self._profiled) + 1)
        for old, new in align(self._profiled[before : after - 1], self._lines[start:stop]):
            self._origins[start + new] = before + old + 1
            self._indices = None


def _code(lines: Sequence[str]) -> list[str]:
    return list(filter(None, map(str.rstrip, lines)))
