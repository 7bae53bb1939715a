"""The sections of the list of hot spots for cost that the user's lines do not show."""

from collections.abc import Callable, Iterator

from heatline.analysis import beyond_lines
from heatline.analysis.ranking import heat_level
from heatline.lsp.messages import Entry, Place, Section
from heatline.present import beyond_lines as phrases
from heatline.present import totals
from heatline.present.units import format_bytes, format_seconds
from heatline.present.words import SEPARATOR, joined
from heatline.profiles.imports import ImportRow
from heatline.profiles.rows import Figures, UnattributedRow
from heatline.profiles.summary import Summary

_MOST_ENTRIES = 10


def sections(summary: Summary, locate: Callable[[Place], str]) -> Iterator[Section]:
    def entry(row: Figures, name: str, description: str, notes: list[str], place: Place | None = None) -> Entry:
        seconds = beyond_lines.seconds_of(row)
        # A row that is here for its memory leads with that.
        share = seconds / (max(summary.totals.cpu_s, summary.recorded_s) or 1)
        lead = format_seconds(seconds) if heat_level(share) or not row.peak_bytes else format_bytes(row.peak_bytes)
        tooltip = joined([name, phrases.cost_of(row), *notes, row.file], "\n")
        return Entry(f"{lead}  {name}", description, tooltip, heat_level(share), place)

    cost = beyond_lines.library_cost(summary)
    covered = f"The cost {phrases.covered_by_libraries(locate(Place(*line)) for line in cost.launchers)}"
    functions = []
    for row in beyond_lines.with_the_largest(cost.functions, _MOST_ENTRIES):
        notes = [joined(["With all that it calls", phrases.origin_of(row)]), covered]
        where = joined([row.module, phrases.peak_of(row)], SEPARATOR)
        functions.append(entry(row, phrases.name_of(row), where, notes, Place(row.file, row.line)))
    yield Section("libraries", "Functions of libraries", functions)
    packages = beyond_lines.with_the_largest(cost.packages, _MOST_ENTRIES)
    yield Section("packages", "Packages", [entry(row, row.name, phrases.peak_of(row), [covered]) for row in packages])
    imports = beyond_lines.imports_that_matter(summary)[:_MOST_ENTRIES]
    yield Section("imports", "Imports", [_import(row, locate) for row in imports])
    yield Section(
        "unattributed", "Unattributed", list(map(_unattributed, beyond_lines.unattributed_that_matter(summary)))
    )
    if parts := summary.resident_parts:
        title = f"Resident size, {phrases.whose_resident_size(summary, parts)}"
        yield Section("resident", title, [Entry(*part) for part in totals.of_resident_size(parts)])


def _import(row: ImportRow, locate: Callable[[Place], str]) -> Entry:
    place = Place(row.file, row.line) if row.file else None
    parts = phrases.main_parts_of_import(row)
    description = joined([locate(place) if place else phrases.NO_LINE, parts], SEPARATOR)
    tooltip = joined([row.name, phrases.cost_of_import(row), parts, row.file], "\n")
    return Entry(f"{format_seconds(beyond_lines.own_seconds(row))}  {row.name}", description, tooltip, place=place)


def _unattributed(row: UnattributedRow) -> Entry:
    cost = phrases.cost_of_unattributed(row)
    place = Place(row.file, row.line) if row.file else None
    return Entry(cost, row.cause, f"{cost}\n{phrases.UNATTRIBUTED.capitalize()}\n{row.cause}", place=place)
