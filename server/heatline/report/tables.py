"""The line and function tables: which rows matter, and which columns fit."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from rich.table import Table
from rich.text import Text

from heatline.analysis.ranking import is_partly_inferred, is_worth_showing
from heatline.profiles.rows import Figures, FunctionRow, Kernel, LineRow
from heatline.profiles.summary import Summary
from heatline.report import cells

Row = TypeVar("Row", bound=Figures)

MOST_LINES = 20
MOST_FUNCTIONS = 10
MOST_KERNELS = 8
INFERRED_MARK = "*"
_SPARKLINE_WIDTH = 8
_LEAST_TEXT_WIDTH = 24
_LONGEST_PLACE = 28
_GPU_STYLE = "bright_green"


@dataclass(frozen=True)
class _Column:
    heading: str
    cells: list[Text]
    priority: int  # when the terminal is narrow, the lowest go first
    align_left: bool = False

    @property
    def width(self) -> int:
        return max(len(self.heading), *(cell.cell_len for cell in self.cells))


def line_table(summary: Summary, rows: Sequence[LineRow], width: int, *, ascii_only: bool) -> Table:
    def spark(row: LineRow) -> Text:
        timeline = row.memory_timeline if is_worth_showing(row.peak_bytes) else None
        return cells.sparkline(timeline, _SPARKLINE_WIDTH, ascii_only=ascii_only)

    def copied(row: LineRow) -> Text:
        rate = row.copy_mb_s if (row.copy_mb_s or 0) >= 1 else 0
        return Text(f"{rate:,.0f}" if rate else "", "yellow")

    columns = [
        _Column("Line", [_place(summary, row, width) for row in rows], 100, align_left=True),
        _Column("% CPU", [cells.share(r.cpu_s, summary.totals.cpu_s, rough="cpu" in r.rough) for r in rows], 99),
        *_time_columns(rows),
        *_gpu_columns(rows),
        _column("Peak", rows, _peak, 95),
        _column("Over time", rows, spark, 75, align_left=True),
        _column("Alloc", rows, lambda row: cells.size(row.alloc_bytes, "green", rough="alloc" in row.rough), 50),
        _column(
            "Average", rows, lambda r: cells.size(r.average_bytes if is_worth_showing(r.peak_bytes) else 0, "green"), 10
        ),
        _column("Copied", rows, lambda row: cells.size(row.copy_bytes, "yellow", rough="copy" in row.rough), 45),
        _column("MB/s", rows, copied, 20),
    ]
    return _fit(columns, "Source", [_source(row) for row in rows], width)


def function_table(summary: Summary, rows: Sequence[FunctionRow], width: int) -> Table:
    total = summary.totals.cpu_s
    columns = [
        _Column("Line", [_place(summary, row, width) for row in rows], 100, align_left=True),
        _Column("% CPU", [cells.share(row.total_s or 0, total) for row in rows], 99),
        _column("CPU", rows, lambda row: cells.seconds(row.total_s, "blue"), 90),
        _column("Own CPU", rows, lambda row: cells.seconds(row.cpu_s, "blue", rough="cpu" in row.rough), 70),
        _column("Elapsed", rows, lambda row: cells.seconds(row.total_wall_s, "magenta"), 80),
        _column("Await", rows, lambda row: cells.seconds(row.await_s, "magenta", rough="await" in row.rough), 60),
        _column("Peak", rows, _peak, 85),
        _column("GPU", rows, lambda row: cells.seconds(row.gpu_total_s, _GPU_STYLE), 95),
        _column("GPU peak", rows, lambda row: cells.size(row.gpu_peak_bytes, _GPU_STYLE), 75),
    ]
    return _fit(columns, "Function", [cells.plain(row.name) for row in rows], width)


def kernel_table(summary: Summary, launched: Sequence[tuple[LineRow, Kernel]], width: int) -> Table:
    kernels = [kernel for _, kernel in launched]
    columns = [
        _Column("Line", [_place(summary, row, width) for row, _ in launched], 100, align_left=True),
        _Column("% GPU", [cells.share(kernel.gpu_s, summary.totals.gpu_s or 0) for kernel in kernels], 99),
        _Column("GPU", [cells.seconds(kernel.gpu_s, _GPU_STYLE) for kernel in kernels], 90),
        _Column("Count", [cells.count(kernel.count, _GPU_STYLE) for kernel in kernels], 80),
    ]
    return _fit(columns, "Kernel", [cells.plain(kernel.name) for kernel in kernels], width)


def plain_table(
    headings: Iterable[str], figures: Collection[str], rows: Iterable[Iterable[Text]], *, no_wrap: bool = False
) -> Table:
    """The columns whose headings are in `figures` are aligned to the right."""
    table = Table(box=None, padding=(0, 2, 0, 0), pad_edge=False, header_style="bold underline")
    for heading in headings:
        table.add_column(heading, justify="right" if heading in figures else "left", no_wrap=no_wrap)
    for row in rows:
        table.add_row(*row)
    return table


def _column(heading: str, rows: Sequence[Row], cell: Callable[[Row], Text], priority: int, **more: bool) -> _Column:
    return _Column(heading, [cell(row) for row in rows], priority, **more)


def _time_columns(rows: Sequence[LineRow]) -> list[_Column]:
    def column(heading: str, field: str, group: str, style: str, priority: int) -> _Column:
        return _column(
            heading, rows, lambda r: cells.seconds(getattr(r, field), style, rough=group in r.rough), priority
        )

    native = column("Native", "native_s", "cpu", "cyan", 96)
    for cell, row in zip(native.cells, rows, strict=True):
        if cell and is_partly_inferred(row.inferred_s, row.cpu_s):
            cell.append(INFERRED_MARK)
    return [
        column("Time", "unsplit_s", "cpu", "blue", 98),
        column("Python", "python_s", "cpu", "blue", 97),
        native,
        column("System", "system_s", "cpu", "blue", 70),
        column("GC", "gc_s", "gc", "blue", 30),
        column("Wait", "wait_s", "wait", "magenta", 90),
        column("GIL wait", "gil_wait_s", "gil_wait", "magenta", 60),
        column("Await", "await_s", "await", "magenta", 80),
    ]


def _gpu_columns(rows: Sequence[LineRow]) -> list[_Column]:
    def device_time(row: LineRow) -> Text:
        cell = cells.seconds(row.gpu_s, _GPU_STYLE)
        return cell + INFERRED_MARK if cell and is_partly_inferred(row.gpu_inferred_s, row.gpu_s) else cell

    return [
        _column("GPU", rows, device_time, 98),
        _column("Launches", rows, lambda row: cells.count(row.gpu_launches, _GPU_STYLE), 72),
        _column("GPU sync", rows, lambda row: cells.seconds(row.gpu_sync_s, _GPU_STYLE), 92),
        _column("GPU peak", rows, lambda row: cells.size(row.gpu_peak_bytes, _GPU_STYLE), 96),
        _column("GPU copies", rows, lambda row: cells.size(row.gpu_copy_bytes, _GPU_STYLE), 71),
    ]


def has_inferred_time(row: Figures) -> bool:
    return is_partly_inferred(row.inferred_s, row.cpu_s) or is_partly_inferred(row.gpu_inferred_s, row.gpu_s)


def _peak(row: Figures) -> Text:
    """A peak of a sample or two says only that the line allocates."""
    return cells.size(row.peak_bytes if is_worth_showing(row.peak_bytes) else 0, "green", rough="alloc" in row.rough)


def _place(summary: Summary, row: Figures, width: int) -> Text:
    place = cells.place(summary, row.file, row.line)
    longest = min(_LONGEST_PLACE, width // 4) if width < 120 else width // 4
    return cells.plain(place if len(place) <= longest else ".." + place[2 - longest :], "bold")


def _source(row: LineRow) -> Text:
    labels = {
        "waits for workers": row.waits_for_workers,
        "leak": row.leak_bytes or row.gpu_leak_bytes,
        "waits for tasks": row.waits_for_tasks,
    }
    label = next((f"[{text}] " for text, applies in labels.items() if applies), "")
    return Text.assemble((label, "italic"), cells.plain((row.text or "").strip()))


def _fit(columns: list[_Column], last_heading: str, last_cells: list[Text], width: int) -> Table:
    """Drop empty columns, then the least important, until the last one has room."""

    def room() -> int:
        return width - sum(column.width + 2 for column in columns)

    columns = [column for column in columns if any(column.cells)]
    wanted = min(max(_LEAST_TEXT_WIDTH, width // 4), max(len(last_heading), *(cell.cell_len for cell in last_cells)))
    while room() < (wanted if len(columns) > 6 else min(wanted, _LEAST_TEXT_WIDTH // 2)) and len(columns) > 2:
        columns.remove(min(columns, key=lambda column: column.priority))
    figures = [column.heading for column in columns if not column.align_left]
    rows = zip(*(column.cells for column in columns), last_cells, strict=True)
    table = plain_table([*(column.heading for column in columns), last_heading], figures, rows, no_wrap=True)
    table.columns[-1].max_width = max(room(), 1)
    return table
