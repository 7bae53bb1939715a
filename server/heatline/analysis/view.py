"""What the user asked to see: a recording, the part of it that is chosen, and what it is compared with."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from heatline import advice
from heatline.analysis.selection import Selection, narrow
from heatline.compare.comparison import Comparison
from heatline.exchange.opening import open_profile
from heatline.lsp.messages import Workers
from heatline.profiles.model import Profile
from heatline.profiles.selection import select
from heatline.profiles.summary import Summary
from heatline.source.relocation import relocate


@dataclass(eq=False)
class Recording:
    """A whole profile. Its properties are slow the first time, so they are first read off the event loop."""

    profile: Profile
    path: Path
    live: bool = False  # the program is still running, and `path` is where its profile will be
    trace_data: str | None = None  # for the viewer, if this is only a trace; its events are not kept

    @classmethod
    def load(cls, path: Path, folders: Sequence[Path] = ()) -> "Recording":
        from heatline.record.recovery import recover  # it loads the recorder's parts, so not before they are needed

        recover(path)
        relocate(profile := open_profile(path), folders)
        return cls(profile, path)

    @property
    def name(self) -> str:
        return Path(self.profile.program).name

    @property
    def is_trace(self) -> bool:
        return self.trace_data is not None

    def is_same_run(self, other: "Recording") -> bool:
        return (self.path, self.profile.started_at) == (other.path, other.profile.started_at)

    @functools.cached_property
    def summary(self) -> Summary:
        return Summary(self.profile)

    @functools.cached_property
    def findings(self) -> list[advice.Finding]:
        """None while the program runs: the rules judge a whole run."""
        return [] if self.live else advice.find(self.summary, keep_silenced=True)

    @functools.cached_property
    def workers(self) -> Workers:
        """Those that there is a choice between."""
        processes = self.profile.processes
        nodes = list(dict.fromkeys(process.node or process.host for process in processes))
        workers = list(dict.fromkeys(process.worker for process in processes if process.worker))
        return Workers(nodes if len(nodes) > 1 else [], workers)

    @property
    def notes(self) -> list[str]:
        if self.live:
            return self.profile.warnings
        of_trace = self.profile.trace.warnings if self.profile.trace else []
        return list(dict.fromkeys([*filter(None, [self._ending()]), *self.summary.warnings, *of_trace]))

    def _ending(self) -> str | None:
        profile = self.profile
        if profile.signal:
            return f"{self.name} was ended by {profile.signal}."
        if profile.exit_code is None:
            return None if profile.origin else f"Nobody saw {self.name} end, so the profile may stop early."
        return f"{self.name} exited with status {profile.exit_code}." if profile.exit_code else None


@dataclass(frozen=True, eq=False)
class View:
    recording: Recording
    workers: Workers = Workers()  # noqa: RUF009 - frozen
    selection: Selection | None = None  # made in the viewer, within those workers
    selection_label: str = ""
    comparison: Comparison | None = None  # of whole runs

    @property
    def filter_label(self) -> str | None:
        """None if all of the run is chosen."""
        nodes = [f"node {node}" for node in self.workers.nodes]
        selected = [self.selection_label or "a selection"] if self.selection else []
        return ", ".join([*nodes, *self.workers.workers, *selected]) or None

    def differs_only_in_selection(self, other: "View") -> bool:
        return (self.recording, self.workers, self.comparison) == (other.recording, other.workers, other.comparison)

    def summary_of_workers(self) -> Summary:
        """What the viewer is given. It applies its own selection."""
        return self.recording.summary if self.workers == Workers() else Summary(self._profile_of_workers())

    def summary(self) -> Summary:
        if self.selection is None:
            return self.summary_of_workers()
        return Summary(narrow(self._profile_of_workers(), self.selection))

    def _profile_of_workers(self) -> Profile:
        return select(self.recording.profile, nodes=self.workers.nodes, workers=self.workers.workers)
