"""The files that were dropped on the page of `heatline view`, kept in memory so that a reload and Back find them."""

import collections
import contextlib
import functools
import itertools
import threading
from collections.abc import Callable
from pathlib import Path

from heatline.compare.comparison import Comparison
from heatline.errors import HeatlineError
from heatline.exchange.opening import UnknownFormat, open_profile
from heatline.profiles.summary import Summary
from heatline.viewer.data import comparison_data, file_data

_MOST_KEPT = 4

_Drop = Callable[[bool], str]
"""Gives the page's data: for True, with the sides of a comparison swapped."""


class Drops:
    def __init__(self) -> None:
        self._kept: collections.deque[tuple[str, _Drop]] = collections.deque(maxlen=_MOST_KEPT)
        self._ids = map(str, itertools.count(1))
        self._lock = threading.Lock()

    def add(self, folder: Path) -> str:
        """Reads one thing to show, two profiles to compare, or the files of one capture. Returns the drop's id."""
        drop = _read(folder)
        with self._lock:
            self._kept.append((drop_id := next(self._ids), drop))
        return drop_id

    def data(self, drop_id: str, *, swapped: bool) -> str:
        with self._lock:
            drop = dict(self._kept).get(drop_id)
        if drop is None:
            raise HeatlineError("not-found", "`heatline view` no longer has what was opened here", "open it again")
        return drop(swapped)


def _read(folder: Path) -> _Drop:
    paths = sorted(folder.iterdir())
    if len(paths) == 2 and all(path.is_file() for path in paths):
        with contextlib.suppress(UnknownFormat):
            return _compare(paths)
    data = file_data(paths[0] if len(paths) == 1 else folder)
    return lambda _: data


def _compare(paths: list[Path]) -> _Drop:
    """The earlier run comes first or, if one of them has no date, the older file."""
    runs = {path: Summary(open_profile(path)) for path in paths}
    for path, run in runs.items():
        if not run.profile.processes:
            raise HeatlineError("no-samples", f"{path} has no samples to compare", "open it alone to see why")
    are_dated = all(run.profile.started_at for run in runs.values())
    ordered = sorted(paths, key=lambda path: runs[path].profile.started_at if are_dated else path.stat().st_mtime)

    @functools.cache
    def data(swapped: bool) -> str:
        before, after = reversed(ordered) if swapped else ordered
        return comparison_data(Comparison([runs[before]], [runs[after]]), (before.name, after.name))

    data(False)  # what cannot be compared is refused now, while the page still shows what it had
    return data
