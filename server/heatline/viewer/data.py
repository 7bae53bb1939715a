"""What the page can show, each packed as the page takes it."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from heatline.analysis.document import TraceFile, open_document
from heatline.compare.comparison import Comparison
from heatline.profiles.model import Profile
from heatline.profiles.summary import Summary
from heatline.profiles.trace_analysis import TraceAnalysis
from heatline.record.live import read_plan
from heatline.record.runfolder import RunFolder
from heatline.viewer.comparison_document import comparison_document
from heatline.viewer.packing import pack
from heatline.viewer.profile_document import document_without_summary, profile_document

if TYPE_CHECKING:
    from heatline.traces.model import Capture

_QUICKLY_SUMMARISED_STACKS = 20_000


def profile_data(summary: Summary, *, live: bool = False) -> str:
    return pack(profile_document(summary, live=live, has_model=False))


def comparison_data(comparison: Comparison, names: tuple[str, str] = ("", "")) -> str:
    """The last run, with what changed on the way to it. `names` are those of the two sides' files, if known."""
    document = profile_document(comparison.after, live=False, has_model=False)
    document.comparison = comparison_document(comparison, names)
    return pack(document)


def trace_data(capture: "Capture", analysis: TraceAnalysis, name: str) -> str:
    from heatline.viewer.trace_document import trace_document  # NumPy is optional, and slow to import

    return pack(trace_document(capture, analysis, name))


def file_data(path: Path) -> str:
    """Of any profile that Heatline opens, or else of a device trace's file or folder."""
    return next(filter(None, file_versions(path, early=False)))


def file_versions(path: Path, *, early: bool = True) -> Iterator[str | None]:
    """Each says more than the one before; None is for "nothing new yet".

    If `early`, a large profile comes first without its findings, which take seconds.
    """
    document = open_document(path)
    if isinstance(document, TraceFile):
        packed = trace_data(document.capture, document.trace, document.name)
        del document  # the caller may keep this generator, which would keep all the events
        yield packed
        return
    live = document.exit_code is None and _is_being_recorded(document)
    if early and not live and len(document.stacks) > _QUICKLY_SUMMARISED_STACKS:
        yield pack(document_without_summary(document, document.scope))
    yield profile_data(Summary(document), live=live)
    if live:  # a recorder that is killed does not save the file again
        while _is_being_recorded(document):
            yield None
        yield profile_data(Summary(document))


def _is_being_recorded(profile: Profile) -> bool:
    plans = ((folder, read_plan(folder)) for folder in RunFolder.existing())
    return any(plan and plan.started_at == profile.started_at and folder.has_owner() for folder, plan in plans)
