"""Words for the costs that the user's lines do not show: libraries, imports, resident size and what is unattributed."""

import collections
from collections.abc import Iterable

from heatline.analysis import beyond_lines
from heatline.analysis.beyond_lines import own_seconds, resident_bytes_of, seconds_of
from heatline.analysis.ranking import THRESHOLDS, is_worth_showing
from heatline.present.units import format_bytes, format_seconds
from heatline.present.words import SEPARATOR, approximate, joined, some_of
from heatline.profiles.imports import ImportRow
from heatline.profiles.packages import LibraryFunctionRow
from heatline.profiles.rows import Figures, ResidentParts, UnattributedRow
from heatline.profiles.summary import Summary

NO_LINE = "no line of yours"
ALL_PACKAGES = "all cost, by the package whose code was running"
UNATTRIBUTED = "what the kernel counted, and no other row explains"
POOL_RULE = "A pool's page counts on the line last seen to write it, even once it is free"
_MOST_PARTS = 3
_MOST = 0.7
_LEAST_PART = 0.1
# The field, its name, and what it is.
_RESIDENT_PARTS = (
    ("live_bytes", "live blocks", "Objects and buffers from malloc and Python's allocator"),
    ("kept_bytes", "freed but kept", "Kept by malloc and Python's allocator, with their overhead and threads' stacks"),
    ("pool_bytes", "private pools", f"Libraries' own allocators, such as Arrow's and Polars'. {POOL_RULE}"),
    ("shared_bytes", "shared and mapped files", "Shared memory, and the pages of mapped files"),
    ("code_bytes", "code", "The interpreter and the shared libraries"),
    ("earlier_bytes", "from before the recording", "The interpreter's own start, or a parent's memory"),
)
_UNTOUCHED = "untouched_bytes", "allocated but never touched", "No part of resident size"


def covered_by_libraries(launchers: Iterable[str]) -> str:
    """`launchers` are the places of those lines."""
    return joined([f"under {places}" if (places := some_of(launchers, 2)) else "", f"with {NO_LINE}"], ", or ")


def name_of(row: LibraryFunctionRow) -> str:
    return row.name.replace(".<locals>", "")


def origin_of(row: LibraryFunctionRow) -> str:
    return f"from {row.caller}".replace(".<locals>", "") if row.caller else ""


def main_cause(summary: Summary) -> str | None:
    """A sentence on where the time went, if that was mostly to libraries, to imports or to what is unattributed."""
    libraries, imports = beyond_lines.library_cost(summary), beyond_lines.imports_that_matter(summary)
    causes = []
    if libraries.packages:
        what = f"the package {libraries.packages[0].name}"
        if libraries.functions:
            # The innermost of those that have most of it.
            least_s = _MOST * sum(map(own_seconds, libraries.packages))
            main = [row for row in libraries.functions if seconds_of(row) > least_s]
            function = min(main, key=seconds_of, default=libraries.functions[0])
            what = f"{name_of(function)} in {function.module} ({format_seconds(seconds_of(function))})"
        causes.append((sum(map(own_seconds, libraries.packages)), f"libraries, above all to {what}"))
    if imports:
        what = f"{imports[0].name} ({format_seconds(own_seconds(imports[0]))})"
        causes.append((sum(map(own_seconds, summary.imports)), f"imports, above all to {what}"))
    if rows := beyond_lines.unattributed_that_matter(summary):
        what = max(rows, key=lambda row: row.cpu_s).cause.rstrip(".")
        causes.append((sum(row.cpu_s for row in rows), f"work that no line can be charged with: {what}"))
    seconds, cause = max(causes, default=(0, ""))
    whole_s = max(summary.kernel.cpu_s or 0, summary.totals.cpu_s)
    return f"Most of the time went to {cause}." if seconds > whole_s / 2 > 0 else None


def whose_resident_size(summary: Summary, parts: ResidentParts) -> str:
    return f"process {parts.pid} at its peak" if summary.process_count > 1 else "at its peak"


def listed_resident_parts(parts: ResidentParts) -> list[tuple[str, str, int]]:
    """The name, meaning and size of each, the largest first, and then what was never touched."""
    ordered = [*sorted(_RESIDENT_PARTS, key=lambda part: -getattr(parts, part[0])), _UNTOUCHED]
    listed = ((name.capitalize(), meaning, getattr(parts, field)) for field, name, meaning in ordered)
    return [part for part in listed if is_worth_showing(part[2])]


def resident_parts(parts: ResidentParts) -> str:
    """The main ones, the largest first."""
    sizes = sorted(((getattr(parts, field), name) for field, name, _ in _RESIDENT_PARTS), reverse=True)
    least = THRESHOLDS.notable_share * parts.total_bytes
    text = joined(f"{format_bytes(size)} {name}" for size, name in sizes if size >= least)
    return text + (
        f"; besides, {format_bytes(parts.untouched_bytes)} {_UNTOUCHED[1]}" * (parts.untouched_bytes >= least)
    )


def main_parts_of_import(row: ImportRow) -> str:
    """Such as `pandas 210 ms, numpy 95 ms`. Where one package has it all, its modules are named instead."""
    packages: dict[str, float] = collections.defaultdict(float)
    for module in row.modules:
        packages[module.name.partition(".")[0]] += module.wall_s
    least_s = _LEAST_PART * sum(packages.values())
    parts = {name: seconds for name, seconds in packages.items() if seconds > least_s}
    if parts.keys() <= {row.name.partition(".")[0]}:
        parts = {each.name: each.wall_s for each in row.modules if each.wall_s > least_s}
    costliest = sorted(parts, key=lambda name: -parts[name])[:_MOST_PARTS]
    return "" if costliest == [row.name] else joined(f"{name} {format_seconds(parts[name])}" for name in costliest)


def cost_of(row: Figures) -> str:
    """Such as `1.6 s CPU · 21 MB peak`, of a package or of a library's function with all that it calls."""
    cpu_s = row.total_s or 0
    waited_s = beyond_lines.waited_s(row)
    parts = [f"{format_seconds(cpu_s)} CPU" if cpu_s else ""]
    parts.append(f"{format_seconds(waited_s)} waiting" if waited_s > _LEAST_PART * cpu_s else "")
    return joined([*parts, peak_of(row)], SEPARATOR)


def cost_of_import(row: ImportRow) -> str:
    return joined(
        [approximate(format_seconds(own_seconds(row)), "cpu" in row.rough and not row.wait_s), peak_of(row)], SEPARATOR
    )


def cost_of_unattributed(row: UnattributedRow) -> str:
    size = resident_bytes_of(row)
    cpu, resident = f"{format_seconds(row.cpu_s)} CPU", f"{format_bytes(size)} resident"
    return joined([cpu if row.cpu_s else "", resident if size else ""], SEPARATOR)


def peak_of(row: Figures) -> str:
    return f"{format_bytes(row.peak_bytes or 0)} peak" if is_worth_showing(row.peak_bytes) else ""
