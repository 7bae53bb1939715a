"""`heatline run --trace`: have the program's framework record a trace, and attach its analysis to the profile."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from heatline import extras
from heatline.agent import trace_window
from heatline.errors import HeatlineError, Notice
from heatline.present.units import format_seconds
from heatline.profiles.model import Profile
from heatline.profiles.trace_analysis import TraceAnalysis
from heatline.record.plugins import Plugin
from heatline.record.runfolder import RunFolder

_WHY_NONE = {
    "failed": "the framework's profiler failed with {}; check that this version's profiler works on its own",
    "open": "the program ended abruptly, before the framework's profiler could save it",
    "own": "the program runs the framework's profiler itself; give its output to `heatline analyze`",
    "hooks": "a debugger, a coverage tool or another profiler holds Python's tracing hooks",
    "closed": "the framework's profiler saw no operations",
    "unused": "the program imported a framework, but its main thread ran none of its operations in time",
}
_NO_FRAMEWORK = "the program imported none of PyTorch, TensorFlow, JAX, MindSpore and torch_npu"
_WHY_CLOSED = {
    "full": "the window is bounded, and `--trace-after SECONDS` opens it later",
    "own": "then the program started the framework's profiler itself",
}


class _Window(NamedTuple):
    folder: Path
    why_closed: str
    framework: str
    start_s: float
    end_s: float
    paused_s: float


class TraceCapture(Plugin):
    name = "The framework's trace"
    agent = ("trace_window", "trace_profilers", "imports")

    def __init__(self, delay_s: float = 0) -> None:
        self._delay_s = delay_s

    def prepare(self, folder: RunFolder, settings: dict[str, str]) -> None:
        extras.require("traces", "capturing a trace")
        (folder.path / trace_window.FOLDER).mkdir()
        settings["trace_delay_s"] = str(self._delay_s)

    def finish(self, folder: RunFolder, profile: Profile) -> Profile:
        traces = folder.path / trace_window.FOLDER
        windows = list(_last_windows(traces))
        profile.trace = _analyse(windows, profile) if windows else None
        if profile.trace:
            profile.warn(Notice("trace-window", _describe(max(windows, key=_size))))
        else:
            profile.warn(Notice("no-trace", f"There is no trace: {_why_none(traces)}."))
        return profile


def _last_windows(traces: Path) -> Iterator[_Window]:
    """Of each process, the last that it saved."""
    for process in sorted(filter(Path.is_dir, traces.iterdir())):
        if notes := sorted(process.glob(f"*/{trace_window.NOTE_FILE}")):
            why_closed, framework, *times = notes[-1].read_text().split("\n")
            yield _Window(notes[-1].parent, why_closed, framework, *map(float, times))


def _analyse(windows: list[_Window], profile: Profile) -> TraceAnalysis | None:
    # These need NumPy, which is slow to import.
    from heatline.traces.analysis import analyze_capture
    from heatline.traces.capture import read
    from heatline.traces.model import Kind

    try:
        capture = read([window.folder for window in windows])
    except HeatlineError:
        return None
    # Launchers and data loaders import the framework too.
    on_devices = [trace for trace in capture.traces if trace.device]
    capture.traces = on_devices or [each for each in capture.traces if each.of_kind(each.host, Kind.OPERATION).any()]
    if len(capture.traces) == 1:
        capture.traces[0].label = ""
    capture.files = []  # they go with the run's folder
    return analyze_capture(capture, roots=profile.scope.roots) if capture.traces else None


def _size(window: _Window) -> int:
    return sum(path.stat().st_size for path in window.folder.rglob("*") if path.is_file())


def _describe(window: _Window) -> str:
    why = f"; {_WHY_CLOSED[window.why_closed]}" if window.why_closed in _WHY_CLOSED else ""
    return (
        f"{window.framework}'s profiler ran from {format_seconds(window.start_s)} to {format_seconds(window.end_s)}"
        f"{why}. It slows Python meanwhile and took {format_seconds(window.paused_s)} to start and stop, which the "
        "lines' figures include."
    )


def _why_none(traces: Path) -> str:
    notes = [path.read_text().split("\n") for path in traces.glob(f"*.{trace_window.NOTE_FILE}")]
    details = {state: rest for state, *rest in notes}
    return next((text.format(*details[state]) for state, text in _WHY_NONE.items() if state in details), _NO_FRAMEWORK)
