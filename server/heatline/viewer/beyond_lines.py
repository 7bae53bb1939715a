"""The costs that the user's lines do not show, as the page takes them: finished rows, for the whole run."""

from collections.abc import Iterable

from msgspec import Struct

from heatline.analysis import beyond_lines
from heatline.present import beyond_lines as phrases
from heatline.profiles.imports import ImportRow
from heatline.profiles.packages import LibraryFunctionRow, PackageRow
from heatline.profiles.rows import Figures
from heatline.profiles.summary import Summary
from heatline.viewer.naming import short_name

_MOST_ROWS = 8
_MOST_FOLDED_ROWS = 30


class CostRow(Struct):
    name: str
    detail: str
    place: tuple[str, int] | None
    cpu_s: float
    wait_s: float
    peak_bytes: int | None
    resident_bytes: int | None = None


class CostTable(Struct):
    title: str
    remark: str
    subject: str  # the heading of the names
    rows: list[CostRow]
    folded: bool = False


class BeyondLines(Struct):
    main_cause: str | None
    kernel_cpu_s: float | None  # only if much of it was not recorded
    peak_resident_bytes: int | None  # by the kernel's count
    tables: list[CostTable]
    resident_remark: str
    resident_parts: list[tuple[str, str, int]]  # name, meaning and bytes


def beyond_lines_of(summary: Summary) -> BeyondLines:
    parts = summary.resident_parts
    return BeyondLines(
        main_cause=phrases.main_cause(summary),
        kernel_cpu_s=summary.kernel.cpu_s if beyond_lines.unrecorded_cpu_s(summary) else None,
        peak_resident_bytes=summary.kernel.peak_resident_bytes,
        tables=[table for table in _tables(summary) if table.rows],
        resident_remark=phrases.whose_resident_size(summary, parts) if parts else "",
        resident_parts=phrases.listed_resident_parts(parts) if parts else [],
    )


def _tables(summary: Summary) -> Iterable[CostTable]:
    cost = beyond_lines.library_cost(summary)
    launchers = (f"{short_name(file, summary.scope)}:{line}" for file, line in cost.launchers)
    covered = f"the cost {phrases.covered_by_libraries(launchers)}"
    functions = map(_function, beyond_lines.with_the_largest(cost.functions, _MOST_ROWS))
    yield CostTable("Functions of libraries", f"with what they call; {covered}", "Function", list(functions))
    packages = map(_package, beyond_lines.with_the_largest(cost.packages, _MOST_ROWS))
    yield CostTable("Packages", covered, "Package", list(packages))
    slow = beyond_lines.imports_that_matter(summary)[:_MOST_ROWS]
    imports = slow or list(filter(beyond_lines.own_seconds, summary.imports))[:_MOST_FOLDED_ROWS]
    yield CostTable("Imports", "each with what it imports", "Module", list(map(_import, imports)), folded=not slow)
    unattributed = [
        CostRow(row.cause, "", _place(row), row.cpu_s, 0, None, beyond_lines.resident_bytes_of(row))
        for row in beyond_lines.unattributed_that_matter(summary)
    ]
    yield CostTable("Unattributed", phrases.UNATTRIBUTED, "Likely cause", unattributed)
    everything = list(map(_package, beyond_lines.with_the_largest(summary.all_packages, _MOST_FOLDED_ROWS)))
    if len(everything) > 1:
        yield CostTable("All cost by package", phrases.ALL_PACKAGES, "Package", everything, folded=True)


def _package(row: PackageRow) -> CostRow:
    return _row(row, row.name, "", None)


def _function(row: LibraryFunctionRow) -> CostRow:
    found = _row(row, phrases.name_of(row), phrases.origin_of(row), _place(row))
    found.cpu_s, found.wait_s = row.total_s or 0, beyond_lines.waited_s(row)
    return found


def _import(row: ImportRow) -> CostRow:
    return _row(row, row.name, phrases.main_parts_of_import(row), _place(row))


def _place(row: Figures) -> tuple[str, int] | None:
    return (row.file, row.line) if row.file else None


def _row(row: Figures, name: str, detail: str, place: tuple[str, int] | None) -> CostRow:
    resident = row.resident_bytes if beyond_lines.resident_differs(row) else None
    return CostRow(name, detail, place, row.cpu_s, row.wait_s or 0, row.peak_bytes, resident)
