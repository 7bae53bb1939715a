"""Which of the costs that the user's lines do not show are worth a place in a report, for every front end."""

from collections.abc import Sequence

from msgspec import Struct

from heatline.analysis.listing import Row
from heatline.analysis.ranking import THRESHOLDS
from heatline.profiles.imports import ImportRow
from heatline.profiles.packages import LibraryFunctionRow, PackageRow
from heatline.profiles.rows import Figures, ResidentParts, UnattributedRow
from heatline.profiles.stacks import Line
from heatline.profiles.summary import Summary

# Any interpreter takes about this much to start and to stop.
_LEAST_SECONDS = 0.1
_LEAST_BYTES = 8 << 20
_LEAST_RESIDENT_BYTES = 32 << 20
_SLOW_START = 0.05  # the seconds of the imports times their share: half of 0.2 s, or a twentieth of 20 s
_DIFFERENT = 0.25


class LibraryCost(Struct, frozen=True):
    packages: list[PackageRow] = []
    functions: list[LibraryFunctionRow] = []  # of all the packages, the costliest first
    launchers: list[Line] = []  # the user's lines whose cost is included


def library_cost(summary: Summary) -> LibraryCost:
    """Empty unless libraries took a notable part of the time or the memory."""
    if summary.scope.functions:  # `@profile` asks for those functions alone
        return LibraryCost()
    packages, launchers = summary.libraries.packages, summary.libraries.launchers
    whole = Figures(file="", line=0, python_s=sum(row.cpu_s for row in packages))
    whole.wait_s = sum(row.wait_s or 0 for row in packages)
    whole.peak_bytes = max((row.peak_bytes or 0 for row in packages), default=0)
    seconds = whole.cpu_s + whole.wait_s
    if not (_is_notable(summary, whole, THRESHOLDS.notable_share) and _is_much(seconds, whole.peak_bytes)):
        return LibraryCost()
    every = functions_of(packages)
    # Memory passes through many functions, of which only those that hold the most are of interest.
    least_bytes = max((row.peak_bytes or 0 for row in every), default=0) // 2
    functions = [row for row in every if _is_notable(summary, row, THRESHOLDS.notable_share, least_bytes)]
    notable = [row for row in packages if _is_notable(summary, row, THRESHOLDS.least_share)]
    return LibraryCost(notable, functions, launchers)


def functions_of(packages: list[PackageRow]) -> list[LibraryFunctionRow]:
    functions = (function for package in packages for function in package.functions)
    return sorted(functions, key=lambda row: (-seconds_of(row), -(row.peak_bytes or 0)))


def with_the_largest(rows: Sequence[Row], most: int) -> list[Row]:
    """The first of the rows, but a quarter of the places go by peak, so that a spike is not crowded out."""
    sure = most - most // 4
    peaks = [row.peak_bytes or 0 for row in rows]
    least = max(peaks, default=0) * _DIFFERENT
    rest = sorted(range(sure, len(rows)), key=lambda index: -peaks[index] * (peaks[index] >= least))[: most - sure]
    return [*rows[:sure], *(rows[index] for index in sorted(rest))]


def seconds_of(row: Figures) -> float:
    """Of a package, or of a library's function with all that it calls."""
    return (row.total_s or 0) + waited_s(row)


def waited_s(row: Figures) -> float:
    return (row.total_wait_s if isinstance(row, LibraryFunctionRow) else row.wait_s) or 0


def imports_that_matter(summary: Summary) -> list[ImportRow]:
    """Empty unless the imports took a notable part of the time, or most of the memory."""
    rows, totals = summary.imports, summary.totals
    seconds, held = sum(map(own_seconds, rows)), sum(row.peak_bytes or 0 for row in rows)
    is_slow = seconds * seconds >= _SLOW_START * max(summary.recorded_s, totals.cpu_s) > 0
    is_large = held >= max(2 * _LEAST_RESIDENT_BYTES, (totals.peak_bytes or 0) / 2)
    least = THRESHOLDS.notable_share
    return [
        row
        for row in rows
        if (is_slow and own_seconds(row) >= least * seconds) or (is_large and (row.peak_bytes or 0) >= least * held)
    ]


def own_seconds(row: Figures) -> float:
    return row.cpu_s + (row.wait_s or 0)


def unattributed_that_matter(summary: Summary) -> list[UnattributedRow]:
    least_s = max(THRESHOLDS.notable_share * (summary.kernel.cpu_s or summary.totals.cpu_s), _LEAST_SECONDS)
    least_bytes = max(THRESHOLDS.notable_share * (peak_resident_bytes(summary) or 0), _LEAST_RESIDENT_BYTES)
    rows = summary.unattributed
    # Several small causes may together be what the reader misses.
    lacks_time = sum(row.cpu_s for row in rows) >= least_s
    lacks_memory = sum(map(resident_bytes_of, rows)) >= least_bytes
    return [
        row
        for row in rows
        if (lacks_time and row.cpu_s >= least_s / 5) or (lacks_memory and resident_bytes_of(row) >= least_bytes / 5)
    ]


def resident_bytes_of(row: UnattributedRow) -> int:
    return row.resident_at_peak_bytes or 0


def peak_resident_bytes(summary: Summary) -> int | None:
    """The kernel's high-water mark or, where the profile has none, the most that was seen."""
    return summary.kernel.peak_resident_bytes or max(summary.resident_timeline or (), default=None)


def unrecorded_cpu_s(summary: Summary) -> float:
    """By how much the kernel's CPU time exceeds what was recorded; 0 unless that is notable."""
    kernel_s = summary.kernel.cpu_s or 0
    rest_s = kernel_s - summary.totals.cpu_s
    return rest_s if rest_s >= max(THRESHOLDS.notable_share * kernel_s, _LEAST_SECONDS) else 0


def is_surprising(parts: ResidentParts) -> bool:
    """Whether resident size is much else than the live blocks and the interpreter."""
    most = max(parts.kept_bytes, parts.pool_bytes, parts.shared_bytes, parts.untouched_bytes)
    return most >= max(_DIFFERENT * parts.total_bytes, _LEAST_RESIDENT_BYTES)


def resident_differs(row: Figures) -> bool:
    """Whether a row's resident growth tells something that its peak does not."""
    if row.resident_bytes is None:
        return False
    less, more = sorted((row.resident_bytes, row.peak_bytes or 0))
    return more - less >= max(_DIFFERENT * more, _LEAST_RESIDENT_BYTES)


def _is_much(seconds: float, size: int) -> bool:
    return seconds >= _LEAST_SECONDS or size >= _LEAST_BYTES


def _is_notable(summary: Summary, row: Figures, least_cpu_share: float, least_bytes: int = 0) -> bool:
    """By its CPU time, its waiting, its peak or a leak."""
    totals, least = summary.totals, THRESHOLDS
    cpu_s = row.total_s or row.cpu_s
    return (
        cpu_s >= least_cpu_share * max(totals.cpu_s, least.notable_share * summary.recorded_s) > 0
        or bool(row.leak_bytes)
        or waited_s(row) >= least.notable_share * summary.recorded_s > 0
        or (row.peak_bytes or 0) >= max(_LEAST_BYTES, least_bytes, least.notable_share * (totals.peak_bytes or 0))
    )
