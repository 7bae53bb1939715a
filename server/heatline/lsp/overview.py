"""The list of hot spots."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from heatline.advice import Finding
from heatline.analysis import metrics
from heatline.analysis.changes import Changes, trend_of
from heatline.analysis.index import Analysis
from heatline.analysis.trace_lines import at_stake
from heatline.lsp import wording
from heatline.lsp.heatmap import Heatmap
from heatline.lsp.messages import Entry, MetricChoice, Overview, Place, Section
from heatline.lsp.totals import of_gpus, of_run, of_trace
from heatline.lsp.wording import traced_portion
from heatline.present.units import format_bytes, format_seconds
from heatline.profiles.rows import FunctionRow, LineRow
from heatline.profiles.trace_analysis import TraceAnalysis

Locate = Callable[[Place], tuple[int | None, bool]]
"""Gives a profiled line's number now, or None if it is gone, and whether it was edited."""

_MOST_ENTRIES = 30


def build_overview(heatmap: Heatmap, locate: Locate, findings: Sequence[Finding], revision: int) -> Overview:
    analysis, metric, view = heatmap.analysis, heatmap.metric, heatmap.analysis.view
    lines = [
        _entry(mark.row, wording.share(analysis, metric, mark.row), mark.label or "", mark.level, locate)
        for mark in heatmap.hot[:_MOST_ENTRIES]
    ]
    trace, is_trace = analysis.profile.trace, view.recording.is_trace
    listed = [*(_finding(each, locate) for each in findings[:_MOST_ENTRIES]), *_findings_without_place(trace)]
    sections = [
        Section("notes", "Notes", [Entry(note, tooltip=note) for note in analysis.notes]),
        Section("changes", "Changes", list(_changes(analysis.changes, locate)) if analysis.changes else []),
        Section("findings", "Findings, of the whole run" if view.filter_label else "Findings", listed),
        Section("lines", f"Lines: share of {metric.whole}", [] if is_trace else lines or [Entry("No line stands out")]),
        Section("functions", "Functions", list(_functions(heatmap, locate))),
        Section("traced", "Functions in the trace", _traced(analysis, locate) if trace else []),
        Section("variables", "Largest variables at exit", list(_variables(analysis, locate))),
        Section("totals", "Selection" if view.filter_label else "Whole run", [] if is_trace else [*of_run(analysis)]),
        Section("devices", "Devices", [*of_gpus(analysis.summary), *(of_trace(trace) if trace else ())]),
    ]
    return Overview(
        path=str(view.recording.path),
        headline=_headline(analysis),
        metric=metric.id,
        metrics=[
            MetricChoice(each.id, each.title, each.description, analysis.totals[each.id] is not None)
            for each in metrics.METRICS.values()
        ],
        sections=[section for section in sections if section.entries],
        revision=revision,
        live=view.recording.live,
        is_trace=is_trace,
        compared=view.comparison is not None,
        selected=view.selection is not None,
        filter=view.filter_label,
        all_workers=view.recording.workers,
        chosen_workers=view.workers,
    )


def _headline(analysis: Analysis) -> str:
    view = analysis.view
    if view.recording.is_trace:
        return f"{view.recording.name}{wording.SEPARATOR}trace"
    parts = [view.recording.name, format_seconds(analysis.profile.wall_s) + " so far" * view.recording.live]
    if (peak := analysis.summary.totals.peak_bytes) is not None:
        parts.append(f"peak {format_bytes(peak)}")
    if view.filter_label:
        parts.append(f"only {view.filter_label}")
    return wording.SEPARATOR.join(parts)


def _entry(row: LineRow | FunctionRow, lead: str, figures: str, level: int, locate: Locate) -> Entry:
    """`lead` is the figure that starts the label, where it stays in sight in a narrow view."""
    name = row.name if isinstance(row, FunctionRow) else (row.text or "").strip() or f"line {row.line}"
    place = Place(row.file, row.line)
    return Entry(f"{lead}  {name}", _where(place, locate), f"{name}\n{figures}\n{row.file}", level, place)


def _finding(finding: Finding, locate: Locate) -> Entry:
    place = Place(finding.file, finding.line)
    tooltip = f"{finding.rule}: {finding.cost.text}\n{finding.problem}\n{finding.advice}"
    return Entry(finding.title, _where(place, locate) + wording.SEPARATOR + finding.cost.text, tooltip, place=place)


def _changes(changes: Changes, locate: Locate) -> Iterator[Entry]:
    yield Entry(changes.verdict, tooltip=f"{changes.verdict}\n{changes.method}")
    for line in changes.real[:_MOST_ENTRIES]:
        trend, then = trend_of(line).text, line.after or line.before
        assert then
        code = (then.text or "").strip() or f"line {then.line}"
        place = Place(then.file, then.line) if line.after else None
        where = _where(place, locate) if place else f"removed from {Path(then.file).name}"
        yield Entry(trend, where + wording.SEPARATOR + code, f"{code}\n{trend}\n{then.file}", place=place)


def _where(place: Place, locate: Locate) -> str:
    number, edited = locate(place)
    state = " (deleted)" if number is None else " (edited)" if edited else ""
    return f"{Path(place.file).name}:{number or place.line}{state}"


def _functions(heatmap: Heatmap, locate: Locate) -> Iterator[Entry]:
    inclusive = heatmap.metric in (metrics.TIME, metrics.CPU, metrics.PEAK_MEMORY, metrics.GPU, metrics.GPU_MEMORY)
    remark = ", with all that it calls" if inclusive else ", on its own lines"
    for portion, row in heatmap.functions[:_MOST_ENTRIES]:
        yield _entry(row, portion.percent, f"{portion}{remark}", metrics.heat_level(portion.share), locate)


def _traced(analysis: Analysis, locate: Locate) -> list[Entry]:
    entries = []
    for each in sorted(itertools.chain(*analysis.traced.values()), key=lambda each: -each.share)[:_MOST_ENTRIES]:
        name, portion = each.row.place.function, traced_portion(each)
        place = Place(each.row.place.file, each.row.place.line)
        tooltip, level = f"{name}\n{portion}\n{place.file}", metrics.heat_level(each.share)
        entries.append(Entry(f"{portion.percent}  {name}", _where(place, locate), tooltip, level, place))
    why = "The trace has no Python stacks, or their files are not in this workspace."
    return entries or [Entry("None of yours", why, why)]


def _variables(analysis: Analysis, locate: Locate) -> Iterator[Entry]:
    for each in (analysis.profile.variables or [])[:_MOST_ENTRIES]:
        place = Place(each.file, each.line) if each.line else None
        where = _where(place, locate) if place else Path(each.file).name
        yield Entry(f"{format_bytes(each.bytes)}  {each.name}", each.kind + wording.SEPARATOR + where, place=place)


def _findings_without_place(trace: TraceAnalysis | None) -> Iterator[Entry]:
    for each in trace.findings if trace else ():
        if not (each.place or each.minor):
            yield Entry(each.title, at_stake(each), f"{each.rule}: {each.problem}\n{each.evidence}\n{each.advice}")
