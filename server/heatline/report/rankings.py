"""The terminal's tables of where the cost went: lines, functions, packages, imports, and what is unattributed."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from heatline.analysis import beyond_lines
from heatline.analysis.listing import Listing, Row, ranked_lines
from heatline.analysis.ranking import Ranking, Thresholds, functions_that_matter, lines_that_matter, ranking_of
from heatline.present.beyond_lines import ALL_PACKAGES, UNATTRIBUTED, covered_by_libraries
from heatline.profiles.summary import Summary
from heatline.report import cells, tables

_Section = tuple[Text, Table]


def parts(
    summary: Summary, listing: Listing, least: Thresholds, width: int, ascii_only: bool
) -> Iterator[RenderableType]:
    ranking = ranking_of(summary, least)
    sections: list[_Section] = []
    if listing.shows("line"):
        sections += _lines(summary, listing, ranking, width, ascii_only)
    if listing.shows("function"):
        sections += _functions(summary, listing, ranking, width)
    if listing.shows("package"):
        sections += _packages(summary, listing, width)
    if listing.shows("import"):
        sections += _imports(summary, listing, width)
    if listing.by and not sections:
        yield Text(f"\nNo {listing.by} has {f'any {listing.sort}' if listing.sort else 'a cost to show'}.")
    if listing.shows("package") and (rows := beyond_lines.unattributed_that_matter(summary)):
        heading = cells.heading("Unattributed", UNATTRIBUTED)
        sections.append((heading, tables.unattributed_table(summary, rows)))
    legend = tables.legend(*(table for _, table in sections))
    for index, section in enumerate(sections):
        yield from section
        if legend and not index:
            yield Text(legend, "dim")


def _top(listing: Listing, rows: Sequence[Row], most: int) -> tuple[list[Row], int]:
    """Those to show, and how many there are. A table that is shown alone has room for more."""
    ordered = listing.ordered(rows)
    return ordered[: listing.top or (tables.MOST_LINES if listing.by else most)], len(ordered)


def _lines(summary: Summary, listing: Listing, ranking: Ranking, width: int, ascii_only: bool) -> Iterator[_Section]:
    if listing.sort or listing.top:
        rows, count = _top(listing, summary.lines if listing.sort else ranked_lines(summary), tables.MOST_LINES)
    else:
        rows, count = lines_that_matter(summary, ranking, tables.MOST_LINES)
    if rows:
        heading = cells.heading("Lines", "% CPU is a line's own share of all CPU time", len(rows), count)
        yield heading, tables.line_table(summary, rows, width, ascii_only=ascii_only, sort=listing.sort)


def _functions(summary: Summary, listing: Listing, ranking: Ranking, width: int) -> Iterator[_Section]:
    if listing.by or listing.sort or listing.top:
        named = (row for row in summary.functions if listing.by or row.name != "<module>")
        functions = sorted(named, key=lambda row: -ranking.function_s(row))
    else:
        functions = functions_that_matter(summary, ranking)
    rows, count = _top(listing, functions, tables.MOST_FUNCTIONS)
    if rows:
        heading = cells.heading("Functions", "with what they call; % CPU is of all CPU time", len(rows), count)
        yield heading, tables.function_table(summary, rows, width, listing.sort)


def _packages(summary: Summary, listing: Listing, width: int) -> Iterator[_Section]:
    if listing.by:
        cost = beyond_lines.LibraryCost(summary.all_packages, beyond_lines.functions_of(summary.all_packages))
        covered = ALL_PACKAGES
    else:
        cost = beyond_lines.library_cost(summary)
        covered = "the cost " + covered_by_libraries(cells.place(summary, *line) for line in cost.launchers)
    packages, count = _top(listing, cost.packages, tables.MOST_PACKAGES)
    if not listing.sort:
        packages = beyond_lines.with_the_largest(cost.packages, len(packages))
    if packages:
        heading = cells.heading("Packages", cells.without_controls(covered), len(packages), count)
        yield heading, tables.package_table(summary, packages, width, listing.sort)
    functions, count = _top(listing, cost.functions, tables.MOST_LIBRARY_FUNCTIONS)
    if not listing.sort:
        functions = beyond_lines.with_the_largest(cost.functions, len(functions))
    if functions:
        heading = cells.heading("Their functions", "with what they call", len(functions), count)
        yield heading, tables.library_function_table(summary, functions, width, listing.sort)


def _imports(summary: Summary, listing: Listing, width: int) -> Iterator[_Section]:
    imports = summary.imports if listing.by else beyond_lines.imports_that_matter(summary)
    rows, count = _top(listing, imports, tables.MOST_IMPORTS)
    if rows:
        note = "each with what it imports" + ("" if listing.by else "; `heatline report --by import` lists modules")
        yield cells.heading("Imports", note, len(rows), count), tables.import_table(summary, rows, width, listing.sort)
    if listing.by and (modules := [(row, module) for row in imports for module in row.modules]):
        by_memory = (listing.sort or "").endswith("_bytes")
        modules.sort(key=lambda pair: -((pair[1].alloc_bytes or 0) if by_memory else pair[1].wall_s))
        top = modules[: listing.top or tables.MOST_LINES]
        yield (
            cells.heading("Modules", "by their own cost", len(top), len(modules)),
            tables.module_table(summary, top, width),
        )
