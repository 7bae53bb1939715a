"""The files that were dropped on the page of `heatline view`, kept in memory so that a reload and Back find them."""

import collections
import functools
import itertools
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from heatline.analysis.document import open_trace
from heatline.compare.comparison import Comparison
from heatline.errors import HeatlineError
from heatline.exchange.opening import open_profile
from heatline.profiles import storage
from heatline.profiles.summary import Summary
from heatline.viewer.data import comparison_data, file_data, profile_data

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
    dropped = list(folder.iterdir())
    whole = dropped[0] if len(dropped) == 1 else folder
    files = sorted(path for path in whole.rglob("[!.]*") if path.is_file()) if whole.is_dir() else []
    runs = dict(itertools.islice(_profiles_among(files), 3))
    if len(runs) > 2:
        remedy = "drop one to see it or two to compare them, or use `heatline diff` for folders of repeated runs"
        raise HeatlineError("usage", f"{whole} has more than two profiles", remedy)
    if runs and len(files) > len(runs) and _has_capture(whole):
        problem = f"{min(runs)} is a profile, and cannot be shown together with a device trace"
        raise HeatlineError("usage", problem, "drop them one at a time")
    if len(runs) == 2:
        return _compare(runs, whole)
    data = profile_data(*runs.values()) if runs else file_data(whole)
    return lambda _: data


def _profiles_among(files: list[Path]) -> Iterator[tuple[Path, Summary]]:
    """A broken profile is an error. A capture's folder holds all sorts of other files, even empty ones."""
    for path in files:
        try:
            yield path, Summary(open_profile(path))
        except HeatlineError as error:
            if path.suffix.lower() == storage.SUFFIX or (error.code == "damaged" and path.stat().st_size):
                raise


def _has_capture(folder: Path) -> bool:
    try:
        open_trace(folder, [])
    except HeatlineError as error:
        return error.code not in ("unknown-format", "missing-extra")
    return True


def _compare(runs: dict[Path, Summary], folder: Path) -> _Drop:
    """The earlier run comes first or, if one of them has no date, the older file."""
    for path, run in runs.items():
        if not run.profile.processes:
            raise HeatlineError("no-samples", f"{path} has no samples to compare", "open it alone to see why")
    are_dated = all(run.profile.started_at for run in runs.values())
    ordered = sorted(runs, key=lambda path: runs[path].profile.started_at if are_dated else path.stat().st_mtime)

    @functools.cache
    def data(swapped: bool) -> str:
        before, after = reversed(ordered) if swapped else ordered
        names = before.relative_to(folder).as_posix(), after.relative_to(folder).as_posix()
        return comparison_data(Comparison([runs[before]], [runs[after]]), names)

    data(False)  # what cannot be compared is refused now, while the page still shows what it had
    return data
