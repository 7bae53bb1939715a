"""What the page can show, each packed as the page takes it."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from heatline.compare.comparison import Comparison
from heatline.errors import HeatlineError
from heatline.exchange.opening import UnknownFormat, open_profile
from heatline.profiles.model import Profile
from heatline.profiles.summary import Summary
from heatline.profiles.trace_analysis import TraceAnalysis
from heatline.record.live import read_plan
from heatline.record.runfolder import RunFolder
from heatline.viewer.comparison_document import comparison_document
from heatline.viewer.packing import pack
from heatline.viewer.profile_document import profile_document, unjudged_document

if TYPE_CHECKING:
    from heatline.traces.model import Capture

_QUICKLY_JUDGED_STACKS = 20_000
_PROFILES = "a *.heatline file, Scalene's JSON, a speedscope file"


def profile_data(summary: Summary, *, live: bool = False) -> str:
    return pack(profile_document(summary, live=live))


def comparison_data(comparison: Comparison) -> str:
    """The last run, with what changed on the way to it."""
    return pack({**profile_document(comparison.after, live=False), "comparison": comparison_document(comparison)})


def trace_data(capture: "Capture", analysis: TraceAnalysis, name: str = "") -> str:
    from heatline.viewer.trace_document import trace_document  # NumPy is slow to import

    return pack(trace_document(capture, analysis, name))


def file_data(path: Path) -> str:
    """Of any profile that Heatline opens, or else of a device trace's file or folder."""
    *_, whole = file_versions(path, early=False)
    return whole


def file_versions(path: Path, *, early: bool = True) -> Iterator[str]:
    """Ends with `file_data`. If `early`, a large profile comes first without its findings, which take seconds."""
    profile = profile_at(path)
    if profile is None:
        yield captured_data(path)
        return
    live = profile.exit_code is None and _is_being_recorded(profile)
    if early and not live and len(profile.stacks) > _QUICKLY_JUDGED_STACKS:
        yield pack(unjudged_document(profile, profile.scope))
    yield profile_data(Summary(profile), live=live)


def profile_at(path: Path) -> Profile | None:
    """None for what may be a device trace."""
    try:
        return None if os.path.isdir(path) else open_profile(path)
    except UnknownFormat:
        return None


def dropped_data(folder: Path) -> str:
    """Of all that a folder holds: one thing to show, two profiles to compare, or the files of one capture."""
    paths = sorted(folder.iterdir())
    if len(paths) == 1:
        return file_data(paths[0])
    if len(paths) == 2 and all(path.is_file() for path in paths):
        with contextlib.suppress(UnknownFormat):
            before, after = sorted(map(open_profile, paths), key=lambda profile: profile.started_at)
            return comparison_data(Comparison([Summary(before)], [Summary(after)]))
    return captured_data(folder)


def captured_data(path: Path) -> str:
    """The user's functions are looked for in the current folder."""
    from heatline.traces.analysis import analyze_capture
    from heatline.traces.capture import read
    from heatline.traces.formats import EXPECTED
    from heatline.traces.inputs import shown_name

    try:
        capture = read([path])
    except HeatlineError as error:
        raise HeatlineError("unknown-format", str(error).replace(EXPECTED, f"{_PROFILES}, {EXPECTED}")) from error
    return trace_data(capture, analyze_capture(capture, roots=[str(Path.cwd())]), shown_name(path.resolve().name))


def _is_being_recorded(profile: Profile) -> bool:
    plans = ((folder, read_plan(folder)) for folder in RunFolder.existing())
    return any(plan and plan.started_at == profile.started_at and folder.has_owner() for folder, plan in plans)
