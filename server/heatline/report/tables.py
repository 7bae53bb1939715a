"""The report's tables, and which of their columns fit."""

import dataclasses
from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace
from rich.table import Table
from rich.text import Text

from heatline.analysis.beyond_lines import resident_differs
from heatline.analysis.listing import Row
from heatline.analysis.ranking import is_partly_inferred, is_worth_showing
from heatline.present.beyond_lines import main_parts_of_import, name_of, origin_of
from heatline.present.units import format_bytes
from heatline.present.words import ROUGH_MARK
from heatline.profiles.imports import ImportRow, ModuleCost
from heatline.profiles.packages import LibraryFunctionRow, PackageRow
from heatline.profiles.rows import Figures, FunctionRow, Kernel, LineRow, UnattributedRow
from heatline.profiles.summary import Summary
from heatline.report import cells

MOST_LINES = 20
MOST_FUNCTIONS = 10
MOST_KERNELS = 8
MOST_PACKAGES = 5
MOST_LIBRARY_FUNCTIONS = 8
MOST_IMPORTS = 6
_INFERRED_MARK = "*"
_SPARKLINE_WIDTH = 8
_LEAST_TEXT_WIDTH = 24
_LONGEST_PLACE = 28
_WIDE = 120
_GPU_STYLE = "bright_green"


@dataclasses.dataclass(frozen=True)
class _Column:
    heading: str
    cells: list[Text]
    priority: int  # when the terminal is narrow, the lowest go first
    align_left: bool = False
    field: str | None = None

    @property
    def width(self) -> int:
        return max([len(self.heading), *(cell.cell_len for cell in self.cells)])


def line_table(
    summary: Summary, rows: Sequence[LineRow], width: int, *, ascii_only: bool, sort: str | None = None
) -> Table:
    # A peak of a sample or two says only that the line allocates.
    no_memory = dict.fromkeys(("peak_bytes", "average_bytes", "memory_timeline"))
    rows = [row if is_worth_showing(row.peak_bytes) else replace(row, **no_memory) for row in rows]
    timelines = [cells.sparkline(row.memory_timeline, _SPARKLINE_WIDTH, ascii_only=ascii_only) for row in rows]
    copy_rates = [row.copy_mb_s or 0 for row in rows]
    columns = [
        _places(summary, rows, width),
        *_own_cpu_columns(summary, rows),
        _column("GC", rows, "gc_s", "blue", 30, "gc"),
        _column("Wait", rows, "wait_s", "magenta", 90, "wait"),
        _column("GIL wait", rows, "gil_wait_s", "magenta", 60, "gil_wait"),
        _column("Await", rows, "await_s", "magenta", 80, "await"),
        _column("GPU", rows, "gpu_s", _GPU_STYLE, 98),
        _column("Launches", rows, "gpu_launches", _GPU_STYLE, 72),
        _column("GPU sync", rows, "gpu_sync_s", _GPU_STYLE, 92),
        _column("GPU peak", rows, "gpu_peak_bytes", _GPU_STYLE, 96),
        _column("GPU copies", rows, "gpu_copy_bytes", _GPU_STYLE, 71),
        _column("Peak", rows, "peak_bytes", "green", 95, "alloc"),
        *_resident(rows),
        _Column("Over time", timelines, 75, align_left=True),
        _column("Alloc", rows, "alloc_bytes", "green", 50, "alloc"),
        _column("Average", rows, "average_bytes", "green", 10),
        _column("Copied", rows, "copy_bytes", "yellow", 45, "copy"),
        _Column("MB/s", [Text(f"{rate:,.0f}" if rate >= 1 else "", "yellow") for rate in copy_rates], 20),
    ]
    return _fit(_keeping(columns, rows, sort), "Source", [_source(summary, row) for row in rows], width)


def function_table(summary: Summary, rows: Sequence[FunctionRow], width: int, sort: str | None = None) -> Table:
    waiting = [
        _column("Elapsed", rows, "total_wall_s", "magenta", 80),
        _column("Await", rows, "await_s", "magenta", 60, "await"),
    ]
    columns = [_places(summary, rows, width), *_inclusive_columns(summary, rows, waiting)]
    return _fit(_keeping(columns, rows, sort), "Function", [cells.plain(row.name) for row in rows], width)


def package_table(summary: Summary, rows: Sequence[PackageRow], width: int, sort: str | None = None) -> Table:
    rows = _without_small_peaks(rows)
    columns = [
        _Column("Package", [cells.plain(row.name, "bold") for row in rows], 100, align_left=True),
        *_own_cpu_columns(summary, rows),
        _column("Wait", rows, "wait_s", "magenta", 90, "wait"),
        _column("GPU", rows, "gpu_s", _GPU_STYLE, 98),
        _column("Peak", rows, "peak_bytes", "green", 95, "alloc"),
        *_resident(rows),
        _column("Alloc", rows, "alloc_bytes", "green", 50, "alloc"),
    ]
    labels = [Text("[leak]" if row.leak_bytes else "", "italic") for row in rows]
    return _fit(_keeping(columns, rows, sort), "", labels, width)


def library_function_table(
    summary: Summary, rows: Sequence[LibraryFunctionRow], width: int, sort: str | None = None
) -> Table:
    places = [f"{row.module}:{row.line}" if width >= _WIDE else row.module.partition(".")[0] for row in rows]
    waiting = [_column("Wait", rows, "total_wait_s", "magenta", 80)]
    columns = [_place_column("Module", places, width), *_inclusive_columns(summary, rows, waiting)]
    names = [cells.plain(name_of(row)) + cells.plain(f"  {origin_of(row)}", "dim") for row in rows]
    return _fit(_keeping(columns, rows, sort), "Function", names, width)


def import_table(summary: Summary, rows: Sequence[ImportRow], width: int, sort: str | None = None) -> Table:
    rows = _without_small_peaks(rows)
    places = [cells.place(summary, row.file, row.line) if row.file else "-" for row in rows]
    columns = [
        _place_column("Line", places, width),
        _column("CPU", rows, "cpu_s", "blue", 99, "cpu"),
        _column("Wait", rows, "wait_s", "magenta", 90, "wait"),
        _column("Peak", rows, "peak_bytes", "green", 85, "alloc"),
    ]
    names = [cells.plain(row.name) + cells.plain(f"  {main_parts_of_import(row)}", "dim") for row in rows]
    return _fit(_keeping(columns, rows, sort), "Module, and its main parts", names, width)


def module_table(summary: Summary, modules: Sequence[tuple[ImportRow, ModuleCost]], width: int) -> Table:
    def column(heading: str, field: str, style: str, priority: int) -> _Column:
        return _Column(heading, [cells.figure(module, field, style) for _, module in modules], priority)

    places = [cells.place(summary, row.file, row.line) if row.file else "-" for row, _ in modules]
    columns = [
        _place_column("Line", places, width),
        column("Own", "wall_s", "magenta", 99),
        column("With its imports", "total_wall_s", "magenta", 90),
        column("Own CPU", "cpu_s", "blue", 60),
        column("Alloc", "alloc_bytes", "green", 50),
    ]
    return _fit(columns, "Module", [cells.plain(module.name) for _, module in modules], width)


def unattributed_table(summary: Summary, rows: Sequence[UnattributedRow]) -> Table:
    """A cause is a sentence, so it wraps."""
    whole_s = summary.kernel.cpu_s or summary.totals.cpu_s
    figures = [
        _Column("% CPU", [cells.share(row.cpu_s, whole_s) for row in rows], 0),
        _column("CPU", rows, "cpu_s", "blue", 0),
        _column("Resident", rows, "resident_at_peak_bytes", "green", 0),
    ]
    figures = [column for column in figures if any(column.cells)]
    headings = [column.heading for column in figures]
    places = (f"  from {cells.place(summary, row.file, row.line)}" if row.file else "" for row in rows)
    causes = (cells.plain(row.cause) + cells.plain(place, "dim") for row, place in zip(rows, places, strict=True))
    return plain_table([*headings, "Likely cause"], headings, zip(*(c.cells for c in figures), causes, strict=True))


def _own_cpu_columns(summary: Summary, rows: Sequence[Figures]) -> list[_Column]:
    return [
        _Column("% CPU", [cells.share(r.cpu_s, summary.totals.cpu_s, rough="cpu" in r.rough) for r in rows], 99),
        _column("Time", rows, "unsplit_s", "blue", 98, "cpu"),
        _column("Python", rows, "python_s", "blue", 97, "cpu"),
        _column("Native", rows, "native_s", "cyan", 96, "cpu"),
        _column("System", rows, "system_s", "blue", 70, "cpu"),
    ]


def _inclusive_columns(summary: Summary, rows: Sequence[FunctionRow], waiting: list[_Column]) -> list[_Column]:
    rows = _without_small_peaks(rows)
    return [
        _Column("% CPU", [cells.share(row.total_s or 0, summary.totals.cpu_s) for row in rows], 99),
        _column("CPU", rows, "total_s", "blue", 90),
        _column("Own CPU", rows, "cpu_s", "blue", 70, "cpu"),
        *waiting,
        _column("Peak", rows, "peak_bytes", "green", 85, "alloc"),
        *_resident(rows),
        _column("GPU", rows, "gpu_total_s", _GPU_STYLE, 95),
        _column("GPU peak", rows, "gpu_peak_bytes", _GPU_STYLE, 75),
    ]


def kernel_table(summary: Summary, launched: Sequence[tuple[LineRow, Kernel]], width: int) -> Table:
    kernels = [kernel for _, kernel in launched]
    columns = [
        _places(summary, [row for row, _ in launched], width),
        _Column("% GPU", [cells.share(kernel.gpu_s, summary.totals.gpu_s or 0) for kernel in kernels], 99),
        _Column("GPU", [cells.figure(kernel, "gpu_s", _GPU_STYLE) for kernel in kernels], 90),
        _Column("Count", [cells.figure(kernel, "count", _GPU_STYLE) for kernel in kernels], 80),
    ]
    return _fit(columns, "Kernel", [cells.plain(kernel.name) for kernel in kernels], width)


def legend(*tables: Table) -> str:
    """A figure may be too small to show, or its column may not fit, so the tables tell which marks there are."""
    columns = [column for table in tables for column in table.columns if column.justify == "right"]
    figures = [str(cell) for column in columns for cell in column.cells]
    notes = [cells.ROUGH_LEGEND] if any(text.startswith(ROUGH_MARK) for text in figures) else []
    if any(text.endswith(_INFERRED_MARK) for text in figures):
        notes.append(f"{_INFERRED_MARK} includes time inferred from workers or a library's own threads")
    return "   ".join(notes)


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


def _column(heading: str, rows: Sequence[Figures], field: str, style: str, priority: int, group: str = "") -> _Column:
    """`group` names the samples that the figure rests on, if it can be rough."""
    figures = [cells.figure(row, field, style, rough=group in row.rough) for row in rows]
    for cell, row in zip(figures, rows, strict=True):
        if cell and field in _inferred_fields(row):
            cell.append(_INFERRED_MARK)
    return _Column(heading, figures, priority, field=field)


def _without_small_peaks(rows: Sequence[Row]) -> list[Row]:
    return [row if is_worth_showing(row.peak_bytes) else replace(row, peak_bytes=None) for row in rows]


def _resident(rows: Sequence[Figures]) -> list[_Column]:
    """Only if it tells something that the peaks do not. Memory that was never touched is then written as 0 B."""
    if not any(map(resident_differs, rows)):
        return []
    sizes = (
        row.resident_bytes if resident_differs(row) or is_worth_showing(row.resident_bytes) else None for row in rows
    )
    texts = [Text("" if size is None else format_bytes(size), "green") for size in sizes]
    return [_Column("Resident", texts, 94, field="resident_bytes")]


def _keeping(columns: list[_Column], rows: Sequence[Figures], field: str | None) -> list[_Column]:
    """The figure that the rows are sorted by is shown, however narrow the terminal."""
    if field is None:
        return columns
    usual = next((column for column in columns if column.field == field), None)
    if usual is None:
        heading = "CPU" if field == "cpu_s" else field.removesuffix("_bytes").replace("_", " ").removesuffix(" s")
        return [*columns, _column(heading[0].upper() + heading[1:], rows, field, "", 100)]
    return [dataclasses.replace(usual, priority=100) if column is usual else column for column in columns]


def _inferred_fields(row: Figures) -> list[str]:
    times = {"native_s": (row.inferred_s, row.cpu_s), "gpu_s": (row.gpu_inferred_s, row.gpu_s)}
    return [field for field, (inferred_s, of_s) in times.items() if is_partly_inferred(inferred_s, of_s)]


def _places(summary: Summary, rows: Sequence[Figures], width: int) -> _Column:
    return _place_column("Line", [cells.place(summary, row.file, row.line) for row in rows], width)


def _place_column(heading: str, places: Iterable[str], width: int) -> _Column:
    longest = min(_LONGEST_PLACE, width // 4) if width < _WIDE else width // 4
    texts = [cells.plain(place if len(place) <= longest else ".." + place[2 - longest :], "bold") for place in places]
    return _Column(heading, texts, 101, align_left=True)


def _source(summary: Summary, row: LineRow) -> Text:
    labels = {
        "waits for workers": row.waits_for_workers,
        "leak": row.leak_bytes or row.gpu_leak_bytes,
        "waits for tasks": row.waits_for_tasks,
        "in background": summary.waits.is_idle(row),
    }
    label = next((f"[{text}] " for text, applies in labels.items() if applies), "")
    return Text.assemble((label, "italic"), cells.plain((row.text or "").strip()))


def _fit(columns: list[_Column], last_heading: str, last_cells: list[Text], width: int) -> Table:
    """Drop empty columns, then the least important, until the last one has room."""

    def room() -> int:
        return width - sum(column.width + 2 for column in columns)

    columns = [column for column in columns if any(column.cells)]
    wanted = min(max(_LEAST_TEXT_WIDTH, width // 4), _Column(last_heading, last_cells, 0).width)
    while room() < (wanted if len(columns) > 6 else min(wanted, _LEAST_TEXT_WIDTH // 2)) and len(columns) > 2:
        columns.remove(min(columns, key=lambda column: column.priority))
    figures = [column.heading for column in columns if not column.align_left]
    rows = zip(*(column.cells for column in columns), last_cells, strict=True)
    table = plain_table([*(column.heading for column in columns), last_heading], figures, rows, no_wrap=True)
    table.columns[-1].max_width = max(room(), 1)
    return table
