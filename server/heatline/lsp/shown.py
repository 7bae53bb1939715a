"""What the user asked to see: a trace, or a profile with the part of it that is chosen and what it is compared with.

Indexing it is slow, so `index` and `add_detail` are called off the event loop.
"""

import collections
import functools
from dataclasses import dataclass, field, replace
from pathlib import Path

from heatline.analysis.document import Document, TraceFile
from heatline.analysis.hot_spots import CostedBlock, HotSpots
from heatline.analysis.prospects import Prospect, Prospects
from heatline.analysis.ranking import ranking_of
from heatline.analysis.selection import Selection, narrow, select
from heatline.analysis.trace_lines import findings_on_source, traced_functions
from heatline.compare.comparison import Comparison, LineChange
from heatline.compare.measures import MEASURES
from heatline.compare.noise import Change
from heatline.lsp import panel, wording
from heatline.lsp.messages import Trend, Workers
from heatline.present import changes
from heatline.present.beyond_lines import main_cause
from heatline.profiles.findings import Finding
from heatline.profiles.model import Profile
from heatline.profiles.rows import Figures, FunctionRow
from heatline.profiles.summary import Summary

_COLD_SHARE = 0.1  # of the time, on the hottest line


@dataclass(eq=False)
class LoadedProfile:
    """A whole profile, and what stays the same whichever part of it is chosen."""

    profile: Profile
    path: Path
    live: bool = False  # the program is still running, and `path` is where its profile will be
    has_model: bool = False
    former_names: dict[str, str] = field(default_factory=dict)  # of the files that were renamed since the run

    @property
    def name(self) -> str:
        return Path(self.profile.program).name

    def is_same_run(self, other: "LoadedProfile") -> bool:
        return (self.path, self.profile.started_at) == (other.path, other.profile.started_at)

    @functools.cached_property
    def summary(self) -> Summary:
        return Summary(self.profile)

    @functools.cached_property
    def prospects(self) -> Prospects:
        return Prospects(self.summary, has_model=self.has_model)

    @functools.cached_property
    def findings(self) -> list[Finding]:
        """None while the program runs: the rules judge a whole run."""
        return [] if self.live else self.prospects.findings(keep_silenced=True)

    @functools.cached_property
    def workers(self) -> Workers:
        """Those that there is a choice between."""
        processes = self.profile.processes
        nodes = list(dict.fromkeys(process.node or process.host for process in processes))
        workers = list(dict.fromkeys(process.worker for process in processes if process.worker))
        return Workers(nodes if len(nodes) > 1 else [], workers)

    @property
    def notes(self) -> list[wording.Note]:
        profile = self.profile
        if self.live:
            return list(map(wording.of_notice, profile.notices))
        notices = [*self.summary.notices, *(profile.trace.notices if profile.trace else ())]
        notes = wording.of_run(profile, list(dict.fromkeys(notices)))
        return [*notes, *([wording.of_cold_lines(cause)] if (cause := self._cause_of_cold_lines) else [])]

    @functools.cached_property
    def _cause_of_cold_lines(self) -> str | None:
        """Why the heatmap is nearly empty although the program took time."""
        ranking = ranking_of(self.summary)
        heat = (ranking.line_s(row) for row in self.summary.lines if not row.startup)
        is_cold = max(heat, default=0) <= _COLD_SHARE * ranking.whole_s
        return main_cause(self.summary) if is_cold else None


class Changes:
    """A comparison, indexed by the lines of the later run."""

    def __init__(self, comparison: Comparison) -> None:
        self.verdict, self.method = changes.verdict(comparison), changes.method(comparison)
        self.caveats = changes.caveats(comparison)
        if len({run.profile.arguments_id for run in comparison.runs} - {None}) > 1:
            self.caveats = ["The runs had different arguments, or were made on different machines.", *self.caveats]
        self.real: list[tuple[LineChange, Trend]] = [
            (line, _trend(line.leading, line.changes[line.leading])) for line in comparison.lines if line.leading
        ]
        self._lines = {(line.after.file, line.after.line): line.changes for line in comparison.lines if line.after}
        self._functions = {(each.file, each.name): each.changes for each in comparison.functions}
        self.trends: dict[str, dict[int, Trend]] = collections.defaultdict(dict)
        for line, trend in self.real:
            if line.after:
                self.trends[line.after.file][line.after.line] = trend

    def of_row(self, row: Figures) -> dict[str, Change]:
        """By measure. For a function, with all that it calls."""
        if isinstance(row, FunctionRow):
            return self._functions.get((row.file, row.name), {})
        return self._lines.get((row.file, row.line), {})

    def function_trends(self, row: FunctionRow) -> list[str]:
        return [_trend(name, change).text for name, change in self.of_row(row).items() if change.real]


def _trend(measure: str, change: Change) -> Trend:
    worse = change.difference > 0
    return Trend(f"{'▲' if worse else '▼'} {changes.describe(MEASURES[measure], change)}", worse)


class Shown:
    path: Path
    document: Document

    def index(self) -> None:
        """Only what the heatmap needs."""
        self.trace_functions = traced_functions(self.document)
        self.trace_findings = self.findings = findings_on_source(self.document)

    def add_detail(self) -> None:
        """What takes longer. Until this has run, it is shown as absent."""

    def page_data(self) -> str:
        """For the interactive viewer."""
        raise NotImplementedError


class ShownTrace(Shown):
    document: TraceFile

    def __init__(self, path: Path, trace: TraceFile) -> None:
        from heatline.traces.model import Capture  # it needs NumPy, which is optional

        self._page_data = panel.trace_data(trace)
        # The page has all that it needs of the events, in far less memory.
        self.path, self.document = path, replace(trace, capture=Capture())

    def page_data(self) -> str:
        return self._page_data


@dataclass(eq=False)
class ShownProfile(Shown):
    loaded: LoadedProfile
    workers: Workers = field(default_factory=Workers)
    selection: Selection | None = None  # made in the viewer, within those workers
    selection_label: str = ""
    comparison: Comparison | None = None  # of whole runs

    def __post_init__(self) -> None:
        self.path, self.document = self.loaded.path, self.loaded.profile
        self.notes: list[str] = []
        self.blocks: dict[str, list[CostedBlock]] = {}
        self.loops: dict[str, list[Prospect]] = {}  # the hot ones that are likely to get a rewrite
        self.has_detail = False

    @property
    def filter_label(self) -> str | None:
        """None if all of the run is chosen."""
        nodes = [f"node {node}" for node in self.workers.nodes]
        selected = [self.selection_label or "a selection"] if self.selection else []
        return ", ".join([*nodes, *self.workers.workers, *selected]) or None

    def has_same_page(self, other: "ShownProfile") -> bool:
        """The page applies its own selection."""
        return (self.loaded, self.workers, self.comparison) == (other.loaded, other.workers, other.comparison)

    def chosen_profile(self) -> Profile:
        profile = self._profile_of_workers()
        return narrow(profile, self.selection) if self.selection else profile

    def index(self) -> None:
        super().index()
        is_part = self.filter_label is not None
        self.spots = HotSpots(Summary(self.chosen_profile()) if is_part else self.loaded.summary, is_selection=is_part)
        self.changes = Changes(self.comparison) if self.comparison and not is_part else None

    def add_detail(self) -> None:
        summary = self.spots.summary
        self.notes = [*(note.text for note in self.loaded.notes), *(self.changes.caveats if self.changes else ())]
        self.findings = [*self.loaded.findings, *self.trace_findings]
        self.blocks = {file: list(self.spots.blocks(file)) for file in list(self.spots.lines)}
        if not self.loaded.live:
            self.loops = {
                file: list(self.loaded.prospects.loops(self.spots, file, self.blocks[file])) for file in self.blocks
            }
        # The summary keeps these, so the event loop finds them ready.
        _ = summary.functions, summary.footprint_timeline, summary.resident_timeline, summary.startup, summary.gpu
        _ = summary.libraries, summary.imports, summary.unattributed
        self.has_detail = True

    def page_data(self) -> str:
        loaded = self.loaded
        is_whole = self.comparison or self.workers == Workers()
        summary = loaded.summary if is_whole else Summary(self._profile_of_workers())
        return panel.profile_data(summary, self.comparison, live=loaded.live, has_model=loaded.has_model)

    def _profile_of_workers(self) -> Profile:
        return select(self.loaded.profile, nodes=self.workers.nodes, workers=self.workers.workers)
