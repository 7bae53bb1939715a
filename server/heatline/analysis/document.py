"""Open a file that Heatline can show: a profile of any known format, or a device trace."""

import contextlib
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from heatline import extras
from heatline.analysis.renames import find_renames, renamed
from heatline.errors import HeatlineError
from heatline.exchange.opening import UnknownFormat, open_profile
from heatline.exchange.relocation import relocate
from heatline.present.units import format_bytes
from heatline.profiles.model import Profile
from heatline.profiles.trace_analysis import TraceAnalysis
from heatline.source.text import text_on_disk

if TYPE_CHECKING:
    from heatline.traces.model import Capture

_PROFILES = "a *.heatline file, Scalene's JSON, a speedscope file"
_PROGRESS_INTERVAL_S = 0.2


@dataclass(eq=False)
class TraceFile:
    """A device trace on its own. A profile has `trace` and `sources` too, so code that needs only those takes both."""

    name: str
    trace: TraceAnalysis
    sources: dict[str, str]  # a trace holds no source, so the files of now stand for those that ran
    capture: "Capture"  # the events, which take far more memory than the rest


Document = Profile | TraceFile


def open_document(path: Path) -> Document:
    """By its content. A folder is a trace, and the user's functions are looked for in the current folder."""
    if not os.path.isdir(path):
        with contextlib.suppress(UnknownFormat):
            return open_profile(path)
    try:
        return open_trace(path, [Path.cwd()])
    except HeatlineError as error:
        if error.code != "unknown-format":
            raise
        from heatline.traces.formats import EXPECTED

        raise HeatlineError(error.code, error.problem, f"expected {_PROFILES}, {EXPECTED}") from error


def open_in_workspace(path: Path, folders: Sequence[Path] = ()) -> Profile:
    """With what a killed run left behind, and with its files found in `folders` if they have moved."""
    return open_with_renames(path, folders)[0]


def open_with_renames(path: Path, folders: Sequence[Path]) -> tuple[Profile, dict[str, str]]:
    """The same, and the new name of each file that was renamed since the run."""
    from heatline.record.recovery import recover  # it loads the recorder's parts, so not before they are needed

    recover(path)
    relocate(profile := open_profile(path), folders)
    renames = find_renames(profile, folders)
    return renamed(profile, renames), renames


def open_trace(path: Path, folders: Sequence[Path], on_step: Callable[[str], None] = lambda _: None) -> TraceFile:
    """The user's functions are looked for in `folders`. `on_step` is told the progress, and may raise to cancel."""
    extras.require("traces", f"{path.name or path} is not a profile, and reading it as a trace")
    from heatline.traces.analysis import analyze_capture
    from heatline.traces.capture import read
    from heatline.traces.inputs import shown_name

    reported_at = 0.0

    def on_progress(done: int, total: int) -> None:
        nonlocal reported_at
        if (now := time.monotonic()) > reported_at + _PROGRESS_INTERVAL_S:
            reported_at = now
            on_step(f"read {format_bytes(done)} of {format_bytes(total)}")

    capture = read([path], on_progress=on_progress)
    on_step("looking for problems")
    trace = analyze_capture(capture, roots=[str(folder.resolve()) for folder in folders])
    texts = {file: text_on_disk(file) for file in {row.place.file for row in trace.sources}}
    sources = {file: text for file, text in texts.items() if text is not None}
    return TraceFile(shown_name(path.resolve().name), trace, sources, capture)
