"""Hot lines and functions in order, with the short phrases in which their figures are shown."""

from collections.abc import Iterator
from dataclasses import dataclass

from heatline.analysis import metrics
from heatline.analysis.beyond_lines import resident_differs
from heatline.analysis.hot_spots import HotSpots
from heatline.analysis.metrics import HeatMetric
from heatline.analysis.ranking import THRESHOLDS, heat_level, is_hot, is_partly_inferred
from heatline.analysis.trace_lines import TracedFunction
from heatline.present.units import format_bytes, format_microseconds, format_seconds, format_share
from heatline.present.words import SEPARATOR, approximate, counted, joined
from heatline.profiles.rows import Figures, FunctionRow, LineRow, Region

EDITED = "edited since the profile"

_LEAST_PART = 0.15  # of a line's own time, for a kind of time to be named
_NOTABLY_LONGER = 1.25
_CPU_KINDS = (("python_s", "Python"), ("native_s", "native"), ("system_s", "system"), ("unsplit_s", "sampled"))
_WAIT_KINDS = {"wait_s": "waiting", "gil_wait_s": "waiting for the GIL", "await_s": "in await"}


@dataclass(frozen=True)
class Mark:
    row: LineRow
    level: int  # of heat, from 1 to 5, or 0 for a line that only has a label
    label: str | None  # such as `38% · 1.2 s Python · 92 MB`


@dataclass(frozen=True)
class Portion:
    """Such as `62% of the run · 1.8 s`."""

    share: float
    whole: str
    amount: str
    rough: bool = False

    @property
    def percent(self) -> str:
        return approximate(format_share(self.share), self.rough)

    def __str__(self) -> str:
        return f"{self.percent} of {self.whole}{SEPARATOR}{approximate(self.amount, self.rough)}"


def marked_lines(spots: HotSpots, metric: HeatMetric = metrics.TIME) -> Iterator[Mark]:
    """The lines that have a colour or a label, the hottest first."""
    for row in sorted(spots.summary.lines, key=lambda row: -spots.value(metric, row)):
        share = spots.share(metric, row)
        level, label = 0 if row.startup else heat_level(share), _label(spots, metric, row, share)
        if level or label:
            yield Mark(row, level, label)


def hot_functions(spots: HotSpots, metric: HeatMetric = metrics.TIME) -> list[tuple[Portion, FunctionRow]]:
    """The hottest first."""
    found = ((inclusive_portion(spots, metric, row), row) for row in spots.functions)
    return sorted((pair for pair in found if heat_level(pair[0].share)), key=lambda pair: -pair[0].share)


def seconds(row: Figures, value: float, group: str) -> str:
    return approximate(format_seconds(value), group in row.rough)


def inclusive_seconds(spots: HotSpots, value: float) -> str:
    return approximate(format_seconds(value), spots.is_rough_time(value))


def size(row: Figures, value: float, group: str = "alloc") -> str:
    return approximate(format_bytes(value), group in row.rough)


def copy_rate(row: Figures) -> str:
    return f"{size(row, (row.copy_mb_s or 0) * (1 << 20), 'copy')}/s"


def own_portion(spots: HotSpots, metric: HeatMetric, row: Figures) -> Portion:
    amount = metric.format(spots.value(metric, row))
    return Portion(spots.share(metric, row), metric.whole, amount, spots.is_rough(metric, row))


def inclusive_portion(spots: HotSpots, metric: HeatMetric, block: FunctionRow | Region) -> Portion:
    """With all that it calls, as a part of the same whole as the shares on its lines."""
    value = spots.inclusive_value(metric, block)
    amount, elapsed_s = metric.format(value), block.total_wall_s or 0
    if metric in (metrics.TIME, metrics.CPU) and elapsed_s > _NOTABLY_LONGER * value:
        kind = "elapsed" if spots.ranking.is_sequential else "elapsed over all threads"
        amount += f"{SEPARATOR}{inclusive_seconds(spots, elapsed_s)} {kind}"
    is_sampled_time = metric in (metrics.TIME, metrics.CPU, metrics.WAIT)
    whole = metric.whole if metric is not metrics.TIME else "the selection" if spots.is_selection else "the time"
    return Portion(spots.share_of(metric, value), whole, amount, is_sampled_time and spots.is_rough_time(value))


def trace_portion(function: TracedFunction) -> Portion:
    amount = format_microseconds(function.time_us) + SEPARATOR + counted(function.operations, "operation")
    return Portion(function.share, function.whole, amount)


def _label(spots: HotSpots, metric: HeatMetric, row: LineRow, share: float) -> str | None:
    """What goes beside the code, or None for a line that does not matter."""
    if row.startup:
        own = own_portion(spots, metric, row)
        return f"start-up{SEPARATOR}{approximate(own.amount, own.rough)}" if share >= THRESHOLDS.notable_share else None
    parts = [own_portion(spots, metric, row).percent, _amount(spots, metric, row)] if is_hot(share) else []
    if metric is metrics.TIME:
        # These waits are no part of the figures so far, because other lines ran meanwhile.
        shown = _counted_waits(spots, metric, row) if parts else []
        least_s = THRESHOLDS.notable_share * spots.summary.recorded_s
        waits = (figure for figure in _WAIT_KINDS if figure not in shown and getattr(row, figure))
        parts += [_wait(row, figure)[1] for figure in waits if getattr(row, figure) >= least_s]
        if spots.share(metrics.PEAK_MEMORY, row) >= THRESHOLDS.notable_share:
            parts.append(size(row, row.peak_bytes or 0) if parts else _amount(spots, metrics.PEAK_MEMORY, row))
    if metric in (metrics.TIME, metrics.PEAK_MEMORY) and resident_differs(row):
        larger = max(row.resident_bytes or 0, row.peak_bytes or 0)
        if larger >= THRESHOLDS.notable_share * (spots.summary.totals.peak_bytes or 0):
            parts.append(f"{format_bytes(row.resident_bytes or 0)} resident")
    if metric in (metrics.TIME, metrics.GPU):
        parts += _gpu_aside(spots, metric, row)
    if row.gpu_leak_bytes:
        parts.append(f"GPU memory grows by {format_bytes(row.gpu_leak_bytes_per_s or 0)}/s")
    if row.leak_bytes:
        parts.append(f"may leak {format_bytes(row.leak_bytes_per_s or 0)}/s")
    return SEPARATOR.join(parts) or None


def _amount(spots: HotSpots, metric: HeatMetric, row: LineRow) -> str:
    """A line's value, by its main kinds if it has any."""
    if metric is metrics.COPY:
        return f"{size(row, row.copy_bytes or 0, 'copy')} copied{SEPARATOR}{copy_rate(row)}"
    if metric is metrics.GPU_MEMORY:
        return f"{format_bytes(row.gpu_peak_bytes or 0)} peak on the GPU"
    if metric.counts_bytes:
        return f"{size(row, spots.value(metric, row))} {'peak' if metric is metrics.PEAK_MEMORY else 'allocated'}"
    if metric is metrics.GPU:
        return joined([_gpu_time(row), counted(row.gpu_launches, "launch") if row.gpu_launches else ""], SEPARATOR)
    kinds = [_wait(row, figure) for figure in _counted_waits(spots, metric, row)]
    remarks = ""
    if metric is not metrics.WAIT:
        times = ((getattr(row, figure) or 0, name) for figure, name in _CPU_KINDS)
        least_s = _LEAST_PART * spots.value(metric, row)
        kinds += [(value, f"{seconds(row, value, 'cpu')} {name}") for value, name in times if value >= least_s]
        remarks = _inferred(row.inferred_s, row.cpu_s)
        if row.gc_s and row.gc_s >= _LEAST_PART * row.cpu_s:
            remarks += f" ({seconds(row, row.gc_s, 'gc')} in GC)"
    return " + ".join(text for _, text in sorted(kinds, reverse=True)) + remarks


def _counted_waits(spots: HotSpots, metric: HeatMetric, row: LineRow) -> list[str]:
    """The kinds of waiting that are a main part of the line's value."""
    parts = spots.parts(metric, row)
    return [figure for figure in _WAIT_KINDS if parts.get(figure, 0) >= _LEAST_PART * sum(parts.values())]


def _wait(row: LineRow, figure: str) -> tuple[float, str]:
    value, name = getattr(row, figure) or 0, _WAIT_KINDS[figure]
    if figure == "wait_s":
        name += " for workers" if row.waits_for_workers else " for tasks" if row.waits_for_tasks else ""
    return value, f"{seconds(row, value, metrics.WAIT.figures[figure])} {name}"


def _inferred(inferred_s: float | None, of_s: float | None) -> str:
    return f" ({format_seconds(inferred_s or 0)} inferred)" if is_partly_inferred(inferred_s, of_s) else ""


def _gpu_time(row: LineRow) -> str:
    return f"{format_seconds(row.gpu_s or 0)} GPU{_inferred(row.gpu_inferred_s, row.gpu_s)}"


def _gpu_aside(spots: HotSpots, metric: HeatMetric, row: LineRow) -> Iterator[str]:
    """A launch returns at once, so a line can load the device and take no time of its own, or the reverse."""
    least = THRESHOLDS.notable_share
    if metric is not metrics.GPU and spots.share(metrics.GPU, row) >= least:
        yield _gpu_time(row)
    if row.gpu_sync_s and row.gpu_sync_s >= least * spots.summary.recorded_s:
        yield f"blocked on the GPU for {format_seconds(row.gpu_sync_s)}"
    if spots.share(metrics.GPU_MEMORY, row) >= least:
        yield f"{format_bytes(row.gpu_peak_bytes or 0)} on the GPU"
