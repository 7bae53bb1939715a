"""One function's lines with their figures, as plain text in the manner of memory_profiler."""

from collections.abc import Callable, Iterator, Sequence

from heatline.present.units import format_seconds
from heatline.present.words import ROUGH_MARK, approximate, counted
from heatline.profiles.rows import LineRow
from heatline.profiles.summary import Summary
from heatline.report import cells

_MIB = 1 << 20
_TIMES = {"python": "cpu", "native": "cpu", "system": "cpu", "wait": "wait", "await": "await"}  # with their samples
_Cell = Callable[[LineRow], str]


def render(summary: Summary, name: str, texts: Sequence[str], calls: int, elapsed_s: float, precision: int) -> str:
    """The summary's scope is that one function, whose source lines are `texts`."""
    ((file, first, last),) = summary.scope.functions
    columns = dict(_columns(summary, precision))
    rows = {row.line: row for row in summary.lines}
    table = [["Line #", *columns]]
    for number in range(first, first + len(texts) if texts else last + 1):
        table.append([str(number), *(cell(rows[number]) if number in rows else "" for cell in columns.values())])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    contents = ["Line Contents", *(cells.without_controls(text.rstrip(), kept="\t") for text in texts)]
    contents += [""] * (len(table) - len(contents))
    heading, *body = (
        "   ".join([*map(str.rjust, row, widths), text]).rstrip() for row, text in zip(table, contents, strict=True)
    )
    title = cells.without_controls(f"Function: {name} ({counted(calls, 'call')} in {format_seconds(elapsed_s)})")
    notes = [f"! {warning}" for warning in summary.profile.warnings]
    if any(ROUGH_MARK in cell for row in table for cell in row):
        notes.append(cells.ROUGH_LEGEND)
    if summary.profile.processes and not rows:
        notes.append("No sample landed in it: it took only a few milliseconds, and allocated little.")
    filename = cells.without_controls(f"Filename: {file}")
    return "\n".join([filename, title, "", heading, "=" * len(heading), *body, *notes, ""])


def _columns(summary: Summary, precision: int) -> Iterator[tuple[str, _Cell]]:
    def size(value: float) -> str:
        return f"{value / _MIB:.{precision}f} MiB"

    def column(field: str, group: str, write: Callable[[float], str]) -> _Cell:
        return lambda row: approximate(write(v), group in row.rough) if (v := getattr(row, field)) else ""

    totals = summary.totals
    for kind, group in _TIMES.items():
        is_measured = getattr(totals, field := f"{kind}_s") is not None
        if is_measured if kind in ("python", "native") else any(getattr(row, field) for row in summary.lines):
            yield kind.title(), column(field, group, format_seconds)
    if totals.alloc_bytes is not None:
        for heading, field in (("Allocated", "alloc_bytes"), ("Peak", "peak_bytes"), ("Kept", "at_end_bytes")):
            yield heading, column(field, "alloc", size)
