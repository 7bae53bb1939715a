"""A trace's analysis in a terminal."""

import os
from collections.abc import Iterator

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from heatline.present.units import format_microseconds, format_share
from heatline.present.words import counted, joined, some_of
from heatline.profiles.findings import Cell, Finding
from heatline.profiles.trace_analysis import TraceAnalysis
from heatline.profiles.trace_blanks import for_people
from heatline.report import cells, trace_listings
from heatline.report.trace_listings import Listing, ListingColumn
from heatline.traces.wording import shorten

_MOST_IN_BRIEF = 3
_LEAST_NAME_WIDTH = 24
_GAP = 2
_ALWAYS_WHOLE = ("Devices", "Why idle", "XLA modules")


def parts(analysis: TraceAnalysis, width: int, most_rows: int) -> Iterator[RenderableType]:
    analysis = for_people(analysis)
    yield Text()
    yield from _overview(analysis)
    yield from _findings(analysis.findings)
    yield from _unmeasured(analysis)
    for listing in trace_listings.all_listings(analysis):
        yield from _table(listing, width, len(listing) if listing.title in _ALWAYS_WHOLE else most_rows)
    yield Text()


def brief_parts(analysis: TraceAnalysis, width: int) -> Iterator[RenderableType]:
    """For the report of a run."""
    analysis = for_people(analysis)
    yield Text()
    yield from _overview(analysis)
    operations = trace_listings.costliest_operations(analysis)
    for listing in filter(None, (trace_listings.devices(analysis), operations, trace_listings.functions(analysis))):
        yield from _table(listing, width, 2 * _MOST_IN_BRIEF)
    yield from _findings([each for each in analysis.findings if not each.minor][:_MOST_IN_BRIEF])
    yield Text("`heatline analyze PROFILE` shows all of the trace's analysis.", "dim")


def _overview(analysis: TraceAnalysis) -> Iterator[Text]:
    figures = []
    if analysis.op_count:
        time = format_microseconds(analysis.device_time_us or 0)
        figures.append(f"{counted(analysis.op_count, 'device operation')}, {time}")
    elif analysis.host_event_count:
        figures.append("no device operations")
    if analysis.host_event_count:
        figures.append(counted(analysis.host_event_count, "host event"))
    yield Text("  ").join([Text(f"Trace: {analysis.format}", "bold"), Text("; ".join(figures))])
    if len(analysis.files) > 1 or (analysis.files and analysis.files[0].use != "read"):
        files = (file.name if file.use == "read" else f"{file.name} ({file.use})" for file in analysis.files)
        yield cells.plain(f"Files: {some_of(files, 8)}", "dim")
    for warning in analysis.warnings:
        yield cells.plain(f"! {warning}", "yellow")


def _findings(findings: list[Finding]) -> Iterator[RenderableType]:
    yield _heading("Advice", "the most time at stake first" if findings else "the rules that could run found nothing")
    for number, finding in enumerate(findings, 1):
        yield Text("  ").join(_headline(number, finding))
        grid = Table.grid(padding=(0, _GAP, 0, 0))
        grid.add_column(style="dim", no_wrap=True)
        grid.add_column(overflow="fold")
        grid.add_row("Problem detected", cells.plain(finding.problem))
        grid.add_row("Evidence", cells.plain(finding.evidence))
        if place := finding.place:
            grid.add_row("Where", cells.plain(f"{_near(place.file)}:{place.line}, in {place.function}"))
        grid.add_row("Recommended change", cells.plain(finding.advice))
        yield Padding(grid, (0, 0, 0, 3))


def _headline(number: int, finding: Finding) -> Iterator[Text]:
    yield Text(f"{number}. {finding.title}", "" if finding.minor else "bold")
    yield Text(finding.rule, "yellow")
    yield Text(finding.cost.text + (f" ({format_share(finding.share)} of the capture)" if finding.share else ""))
    if finding.saving_us is not None:
        yield Text(f"saves {format_microseconds(finding.saving_us)} at most")
    if finding.minor:
        yield Text("minor", "dim")


def _unmeasured(analysis: TraceAnalysis) -> Iterator[RenderableType]:
    titles: dict[str, list[str]] = {}
    for each in analysis.not_measured:
        titles.setdefault(each.message, []).append(each.title)
    if titles:
        yield _heading("Rules that could not run", "")
    for message, names in titles.items():
        yield Padding(cells.plain(f"{', '.join(names)}: {message}."), (0, 0, 0, 3))


def _table(listing: Listing, width: int, most_rows: int) -> Iterator[RenderableType]:
    top = f"the top {most_rows} of {len(listing):,}" if len(listing) > most_rows else ""
    yield _heading(listing.title, joined([top, listing.note], "; "))
    shown = [(each, [_cell(each, cell) for cell in each.cells[:most_rows]]) for each in listing.columns]
    shown = [(column, texts) for column, texts in shown if any(texts)]
    figures = [max(len(each.heading), *map(len, texts)) for each, texts in shown if each.format]
    room = width - sum(figures) - _GAP * (len(shown) - 1)
    # In a narrow terminal the headings and names fold, so that no figure is lost.
    is_narrow = room < _LEAST_NAME_WIDTH
    table = Table(box=None, padding=(0, _GAP, 0, 0), pad_edge=False, header_style="dim")
    for column, texts in shown:
        if column.format:
            least = max(map(len, [*column.heading.split(), *texts]))
            table.add_column(column.heading, justify="right", width=least if is_narrow else None, no_wrap=not is_narrow)
            continue
        table.add_column(column.heading, overflow="fold")
        if column is listing.columns[0]:
            texts[:] = [_shortened(text, max(room, _LEAST_NAME_WIDTH)) for text in texts]
    for row in zip(*(texts for _, texts in shown), strict=True):
        table.add_row(*map(cells.plain, row))
    yield table


def _cell(column: ListingColumn, cell: Cell) -> str:
    if column.format and isinstance(cell, int | float):
        return column.format(cell)
    return _near(str(cell or "")) if column.heading == "Function" else str(cell or "")


def _heading(title: str, note: str) -> Text:
    return Text.assemble("\n", (title, "bold"), (f"  {note}", "dim"))


def _shortened(name: str, width: int) -> str:
    """Kernels differ in their start, and scopes and paths in their end."""
    if len(name) <= width or "/" not in name:
        return shorten(name, width)
    return f"{name[: width // 3]}…{name[width // 3 + 1 - width :]}"


def _near(path: str) -> str:
    return path.removeprefix(os.path.join(os.getcwd(), ""))
