"""Copies of the latest profiles, in a folder beside them. A copy is named after its profile and when that was saved."""

import contextlib
import datetime
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from heatline.analysis.document import open_in_workspace
from heatline.errors import HeatlineError
from heatline.profiles import files, storage
from heatline.profiles.model import Profile
from heatline.profiles.outcome import failed_before_work, program_name
from heatline.profiles.summary import Summary

FOLDER = "history"
MOST_RUNS_OF_A_PROGRAM = 10
MOST_RUNS = 50
MOST_BYTES = 200 << 20

_MOST_REPEATS = 4
_STAMP = "%Y%m%dT%H%M%S%fZ"
_COPIES = f"*.{'[0-9]' * 8}T{'[0-9]' * 12}Z{storage.SUFFIX}"  # a file that the user put there is never deleted

Request = TypeVar("Request")  # what a front end knows of a run: equal for two runs of the same command


class KeptRun(NamedTuple):
    path: Path
    name: str
    saved_at: float
    heading: Profile | None  # None if it is damaged

    @property
    def identity(self) -> tuple[str, str | None]:
        """Another test, or the same script with other arguments, does other work."""
        return self.name, self.heading.arguments_id if self.heading else None


class History(Generic[Request]):
    def __init__(self) -> None:
        self._requests: dict[Path, Request] = {}
        """What was run, by profile and by copy, if this process ran it. A profile itself holds no arguments."""

    def request_of(self, path: Path) -> Request | None:
        return self._requests.get(path)

    def keep(self, profile: Path, request: Request | None = None) -> None:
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

    def before(self, path: Path, profile: Profile, folders: Sequence[Path] = ()) -> list[Summary]:
        """The previous run of the same program and arguments, after those that are known to be repeats of that one."""
        earlier = _earlier_runs(path, profile, folders)
        if (previous := next(earlier, None)) is None:
            problem = f"no earlier run of {program_name(profile)} with the same arguments is kept"
            raise HeatlineError("no-earlier-run", problem, "profile it again, and then compare")
        runs = [previous]
        while len(runs) < _MOST_REPEATS and (run := next(earlier, None)) and self._repeats(run, previous):
            runs.insert(0, run)
        return [summary for _, summary in runs]

    def _repeats(self, *runs: tuple[Path, Summary]) -> bool:
        (path, one), (other_path, other) = runs
        # A run that was stopped or paused did less work.
        is_whole = all(run.profile.exit_code == 0 and not run.notices for run in (one, other))
        is_same_command = path in self._requests and self.request_of(path) == self.request_of(other_path)
        return is_whole and is_same_command and one.profile.sources == other.profile.sources


def past_runs(folders: Iterable[Path]) -> list[KeptRun]:
    """From these folders of profiles, the latest first."""
    copies = (copy for folder in set(map(_history_folder, folders)) for copy in folder.glob(_COPIES))
    runs = (KeptRun(copy, _program(copy), copy.stat().st_mtime, storage.load_heading(copy)) for copy in copies)
    return sorted(runs, key=lambda run: run.saved_at, reverse=True)


def _earlier_runs(path: Path, profile: Profile, folders: Sequence[Path]) -> Iterator[tuple[Path, Summary]]:
    """Those that ended as this one did come first, since a run that crashed or was stopped did other work."""
    name = _program(path) if path.match(_COPIES) else path.stem
    runs = ((kept, kept.heading) for kept in past_runs([path.parent]) if kept.heading)
    for kept, heading in sorted(runs, key=lambda run: run[1].exit_code != profile.exit_code):
        may_be_renamed = os.path.isabs(heading.program) and not os.path.exists(heading.program)
        if heading.arguments_id == profile.arguments_id and (kept.name == name or may_be_renamed):
            with contextlib.suppress(HeatlineError):  # a damaged copy is passed over
                run = open_in_workspace(kept.path, folders)
                # A name that one program has given up can go to another.
                is_earlier = run.program == profile.program and run.started_at < profile.started_at
                if is_earlier and not failed_before_work(summary := Summary(run)):
                    yield kept.path, summary


def _heading_if_worth_keeping(path: Path) -> Profile | None:
    """Runs that failed before they did any work would push the real ones out."""
    heading = storage.load_heading(path)
    with contextlib.suppress(HeatlineError):
        if not (heading and heading.exit_code != 0 and failed_before_work(Summary(storage.load(path)))):
            return heading
    return None


def _prune(folder: Path) -> None:
    """The latest two stay whatever their size, so that they can be compared."""
    kept: list[tuple[str, str | None]] = []
    size = 0
    for run in past_runs([folder]):
        its_size = run.path.stat().st_size
        is_too_much = len(kept) >= MOST_RUNS or (size + its_size > MOST_BYTES and len(kept) >= 2)
        if is_too_much or kept.count(run.identity) >= MOST_RUNS_OF_A_PROGRAM:
            run.path.unlink()
        else:
            kept.append(run.identity)
            size += its_size


def _history_folder(folder: Path) -> Path:
    return folder if folder.name == FOLDER else folder / FOLDER


def _program(copy: Path) -> str:
    return copy.stem.rpartition(".")[0]
