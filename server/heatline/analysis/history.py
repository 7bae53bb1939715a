"""Copies of the latest profiles, in a folder beside them. A copy is named after its profile and when that was saved."""

import contextlib
import datetime
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from heatline.analysis.view import Recording
from heatline.errors import HeatlineError
from heatline.lsp.messages import PastRun, RunRequest
from heatline.profiles import files, storage
from heatline.profiles.model import Profile
from heatline.profiles.outcome import failed_before_work
from heatline.profiles.summary import Summary

FOLDER = "history"
MOST_RUNS_OF_A_PROGRAM = 10
MOST_RUNS = 50
MOST_BYTES = 200 << 20

_MOST_REPEATS = 4
_STAMP = "%Y%m%dT%H%M%S%fZ"
_COPIES = f"*.{'[0-9]' * 8}T{'[0-9]' * 12}Z{storage.SUFFIX}"  # a file that the user put there is never deleted


class History:
    def __init__(self) -> None:
        self._requests: dict[Path, RunRequest] = {}
        """What was run, by profile and by copy, if this server ran it. A profile itself holds no arguments."""

    def request_of(self, path: Path) -> RunRequest | None:
        return self._requests.get(path)

    def keep(self, profile: Path, request: RunRequest | None = None) -> None:
        """A history is a convenience, so a run goes on without one."""
        if request:
            self._requests[profile] = request
        with contextlib.suppress(OSError):
            saved_at = datetime.datetime.fromtimestamp(profile.stat().st_mtime, datetime.timezone.utc)
            copy = profile.parent / FOLDER / f"{profile.stem}.{saved_at:{_STAMP}}{storage.SUFFIX}"
            if request:
                self._requests[copy] = request
            if profile.is_file() and not copy.exists() and (heading := _heading_if_worth_keeping(profile)):
                heading.is_private |= files.is_private(profile.stat())
                files.write_atomically(copy, profile.read_bytes(), [heading])
                os.utime(copy, (saved_at.timestamp(), saved_at.timestamp()))
                _prune(copy.parent)

    def before(self, recording: Recording, folders: Sequence[Path] = ()) -> list[Summary]:
        """The previous run of the same program, after those that are known to be repeats of that one."""
        earlier = _earlier_runs(recording, folders)
        if (previous := next(earlier, None)) is None:
            raise HeatlineError(
                "no-earlier-run", f"no earlier run of {recording.name} is kept", "profile it again, and then compare"
            )
        runs = [previous]
        while len(runs) < _MOST_REPEATS and (run := next(earlier, None)) and self._repeats(run, previous):
            runs.insert(0, run)
        return [run.summary for run in runs]

    def _repeats(self, one: Recording, other: Recording) -> bool:
        request = self.request_of(one.path)
        is_whole = not (one.notes or other.notes)  # a run that was stopped or paused did less work
        return bool(request and request == self.request_of(other.path) and is_whole) and (
            one.profile.sources == other.profile.sources
        )


def past_runs(folders: Iterable[Path]) -> list[PastRun]:
    """The latest first, from these folders of profiles."""
    copies = _copies(*{_history_folder(folder) for folder in folders})
    return [PastRun(str(copy), _program(copy), _saved_at(copy)) for copy in copies]


def _earlier_runs(recording: Recording, folders: Sequence[Path]) -> Iterator[Recording]:
    path, profile = recording.path, recording.profile
    program = _program(path) if path.match(_COPIES) else path.stem
    for copy in _copies(_history_folder(path.parent)):
        if _program(copy) == program:
            with contextlib.suppress(HeatlineError):  # a damaged copy is passed over
                run = Recording.load(copy, folders)
                # A name that one program has given up can go to another.
                is_earlier = run.profile.program == profile.program and run.profile.started_at < profile.started_at
                if is_earlier and not failed_before_work(run.summary):
                    yield run


def _heading_if_worth_keeping(path: Path) -> Profile | None:
    """Runs that failed before they did any work would push the real ones out."""
    heading = storage.load_heading(path)
    with contextlib.suppress(HeatlineError):
        if not (heading and heading.exit_code != 0 and failed_before_work(Summary(storage.load(path)))):
            return heading
    return None


def _prune(folder: Path) -> None:
    """The latest two stay whatever their size, so that they can be compared."""
    programs: list[str] = []
    size = 0
    for copy in _copies(folder):
        its_size = copy.stat().st_size
        is_too_much = len(programs) >= MOST_RUNS or (size + its_size > MOST_BYTES and len(programs) >= 2)
        if is_too_much or programs.count(_program(copy)) >= MOST_RUNS_OF_A_PROGRAM:
            copy.unlink()
        else:
            programs.append(_program(copy))
            size += its_size


def _history_folder(folder: Path) -> Path:
    return folder if folder.name == FOLDER else folder / FOLDER


def _copies(*folders: Path) -> list[Path]:
    return sorted((copy for folder in folders for copy in folder.glob(_COPIES)), key=_saved_at, reverse=True)


def _program(copy: Path) -> str:
    return copy.stem.rpartition(".")[0]


def _saved_at(copy: Path) -> float:
    return copy.stat().st_mtime
