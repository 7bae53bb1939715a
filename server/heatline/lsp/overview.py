"""The list of hot spots."""

import itertools
import os
import typing
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from heatline.advice import Finding
from heatline.analysis import metrics
from heatline.analysis.ranking import heat_level
from heatline.lsp import beyond_lines
from heatline.lsp.heatmap import Heatmap
from heatline.lsp.messages import Entry, MetricChoice, Overview, Place, Rename, Section, Workers
from heatline.lsp.shown import Changes, Shown, ShownProfile
from heatline.lsp.wording import without_terminal_advice
from heatline.present import totals
from heatline.present.figures import hot_functions, own_portion, trace_portion
from heatline.present.units import format_bytes, format_seconds
from heatline.present.words import SEPARATOR, some_of
from heatline.profiles.model import Profile
from heatline.profiles.rows import FunctionRow, LineRow
from heatline.profiles.trace_analysis import TraceAnalysis

Locate = Callable[[Place], str]
"""Says where a profiled line is now, such as `train.py:12 (edited)`."""

_MOST_ENTRIES = 30
_SECTION_ORDER = typing.get_args(typing.get_type_hints(Section)["id"])


def build_overview(
    shown: Shown, heatmap: Heatmap | None, locate: Locate, findings: Sequence[Finding], revision: int
) -> Overview:
    """Without a heatmap, it is that of a trace alone."""
    trace, profile = shown.document.trace, heatmap.shown if heatmap else None
    part = profile.filter_label if profile else None
    listed = [*(_finding(each, locate) for each in findings[:_MOST_ENTRIES]), *_findings_without_place(trace)]
    devices = [*(totals.of_gpus(heatmap.spots.summary) if heatmap else ()), *(totals.of_trace(trace) if trace else ())]
    sections = [
        Section("findings", "Findings, of the whole run" if part else "Findings", listed),
        Section("traced", "Functions in the trace", _trace_functions(shown, locate) if trace else []),
        Section("devices", "Devices", [Entry(*total) for total in devices]),
        *(_profile_sections(heatmap, locate) if heatmap else ()),
    ]
    measured = [id for id, total in heatmap.spots.totals.items() if total is not None] if heatmap else []
    return Overview(
        path=str(shown.path),
        headline=_headline(profile) if profile else f"{shown.path.name}{SEPARATOR}trace",
        metric=(heatmap.metric if heatmap else metrics.TIME).id,
        metrics=[MetricChoice(m.id, m.title, m.description, m.id in measured) for m in metrics.METRICS.values()],
        sections=sorted((each for each in sections if each.entries), key=lambda each: _SECTION_ORDER.index(each.id)),
        revision=revision,
        live=bool(profile and profile.loaded.live),
        is_trace=profile is None,
        compared=bool(profile and profile.comparison),
        selected=bool(profile and profile.selection),
        filter=part,
        all_workers=profile.loaded.workers if profile else Workers(),
        chosen_workers=profile.workers if profile else Workers(),
        renames=[Rename(old, new) for new, old in profile.loaded.former_names.items()] if profile else [],
    )


def absence(file: str) -> str | None:
    """Why a file is not on disk. If its folder is missing too, it may well have been on another machine."""
    if not os.path.isabs(file) or os.path.exists(file):
        return None
    return "file deleted" if os.path.isdir(Path(file).parent) else "file not found"


def _absences(lines: Sequence[Entry]) -> Iterator[str]:
    """A narrow view cuts off the end of a row, where it says the same."""
    absent = {file: absence(file) for file in dict.fromkeys(each.place.file for each in lines if each.place)}
    for why in dict.fromkeys(filter(None, absent.values())):
        yield f"{why.capitalize()}: {some_of(Path(file).name for file in absent if absent[file] == why)}"


def _profile_sections(heatmap: Heatmap, locate: Locate) -> list[Section]:
    shown, spots, metric = heatmap.shown, heatmap.spots, heatmap.metric
    lines = [
        _entry(mark.row, own_portion(spots, metric, mark.row).percent, mark.label or "", mark.level, locate)
        for mark in heatmap.hot[:_MOST_ENTRIES]
    ]
    of_run = [Entry(*total) for total in totals.of_run(spots.summary)]
    return [
        Section("notes", "Notes", [Entry(note, tooltip=note) for note in (*_absences(lines), *shown.notes)]),
        Section("changes", "Changes", list(_changes(shown.changes, locate)) if shown.changes else []),
        Section("lines", f"Lines: share of {metric.whole}", lines or [Entry("No line stands out")]),
        Section("functions", "Functions", list(_functions(heatmap, locate)) if shown.has_detail else []),
        *(beyond_lines.sections(spots.summary, locate) if shown.has_detail else ()),
        Section("variables", "Largest variables at exit", list(_variables(shown.loaded.profile, locate))),
        Section("totals", "Selection" if shown.filter_label else "Whole run", of_run),
    ]


def _headline(shown: ShownProfile) -> str:
    summary = shown.spots.summary
    parts = [shown.loaded.name]
    if (elapsed_s := summary.profile.elapsed_s) is not None:
        parts.append(format_seconds(elapsed_s) + (" so far" if shown.loaded.live else ""))
    if (peak := summary.totals.peak_bytes) is not None:
        parts.append(f"peak {format_bytes(peak)}")
    if shown.filter_label:
        parts.append(f"only {shown.filter_label}")
    return SEPARATOR.join(parts)


def _entry(row: LineRow | FunctionRow, lead: str, figures: str, level: int, locate: Locate) -> Entry:
    """`lead` is the figure that starts the label, where it stays in sight in a narrow view."""
    name = row.name if isinstance(row, FunctionRow) else (row.text or "").strip() or f"line {row.line}"
    place = Place(row.file, row.line)
    return Entry(f"{lead}  {name}", locate(place), f"{name}\n{figures}\n{row.file}", level, place)


def _finding(finding: Finding, locate: Locate) -> Entry:
    place = Place(finding.file, finding.line)
    tooltip = f"{finding.rule}: {finding.cost.text}\n{finding.explanation}\n{without_terminal_advice(finding.advice)}"
    return Entry(finding.title, locate(place) + SEPARATOR + finding.cost.text, tooltip, place=place)


def _changes(changes: Changes, locate: Locate) -> Iterator[Entry]:
    yield Entry(changes.verdict, tooltip=f"{changes.verdict}\n{changes.method}")
    for line, change in changes.real[:_MOST_ENTRIES]:
        trend, then = change.text, line.place
        code = (then.text or "").strip() or f"line {then.line}"
        place = Place(then.file, then.line) if line.after else None
        where = locate(place) if place else f"removed from {Path(then.file).name}"
        yield Entry(trend, where + SEPARATOR + code, f"{code}\n{trend}\n{then.file}", place=place)


def _functions(heatmap: Heatmap, locate: Locate) -> Iterator[Entry]:
    for portion, row in hot_functions(heatmap.spots, heatmap.metric)[:_MOST_ENTRIES]:
        yield _entry(row, portion.percent, f"{portion}, with all that it calls", heat_level(portion.share), locate)


def _trace_functions(shown: Shown, locate: Locate) -> list[Entry]:
    entries = []
    for each in sorted(itertools.chain(*shown.trace_functions.values()), key=lambda each: -each.share)[:_MOST_ENTRIES]:
        name, portion = each.row.place.function, trace_portion(each)
        place = Place(each.row.place.file, each.row.place.line)
        tooltip, level = f"{name}\n{portion}\n{place.file}", heat_level(each.share)
        entries.append(Entry(f"{portion.percent}  {name}", locate(place), tooltip, level, place))
    why = "The trace has no Python stacks, or their files are not in this workspace."
    return entries or [Entry("None of yours", why, why)]


def _variables(profile: Profile, locate: Locate) -> Iterator[Entry]:
    for each in (profile.variables or [])[:_MOST_ENTRIES]:
        place = Place(each.file, each.line) if each.line else None
        where = locate(place) if place else Path(each.file).name
        yield Entry(f"{format_bytes(each.bytes)}  {each.name}", each.kind + SEPARATOR + where, place=place)


def _findings_without_place(trace: TraceAnalysis | None) -> Iterator[Entry]:
    for each in trace.findings if trace else ():
        if not (each.place or each.minor):
            tooltip = f"{each.rule}: {each.problem}\n{each.evidence}\n{without_terminal_advice(each.advice)}"
            yield Entry(each.title, each.cost.text, tooltip)
