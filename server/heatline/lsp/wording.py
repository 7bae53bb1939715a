"""The short phrases in which a line's figures are shown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from heatline.analysis import metrics
from heatline.analysis.index import Analysis
from heatline.analysis.metrics import HeatMetric
from heatline.analysis.trace_lines import TracedFunction
from heatline.present.units import format_bytes, format_microseconds, format_seconds, format_share
from heatline.profiles.rows import Figures, LineRow, Region

SEPARATOR = " · "
EDITED = "edited since the profile"

_LABELLED_SHARE = 0.02
_ASIDE_SHARE = 0.05  # a figure of another metric has to be this large to earn room beside the code
_LEAST_PART = 0.15
_NOTABLY_LONGER = 1.25
_SPARKS = "▁▂▃▄▅▆▇█"


@dataclass(frozen=True)
class Portion:
    """Such as `62% of the run · 1.8 s`."""

    share: float
    whole: str
    amount: str
    rough: bool

    @property
    def percent(self) -> str:
        return approximate(format_share(self.share), self.rough)

    def __str__(self) -> str:
        return f"{self.percent} of {self.whole}{SEPARATOR}{approximate(self.amount, self.rough)}"


def approximate(text: str, rough: bool) -> str:
    return f"~{text}" if rough and not text.startswith("<") else text


def seconds(row: Figures, value: float, group: str) -> str:
    return approximate(format_seconds(value), group in row.rough)


def size(row: Figures, value: float, group: str = "alloc") -> str:
    return approximate(format_bytes(value), group in row.rough)


def share(analysis: Analysis, metric: HeatMetric, row: Figures) -> str:
    return approximate(format_share(analysis.share(metric, row)), metric.is_rough(row))


def counted(count: int, noun: str) -> str:
    plural = noun + "es" if noun.endswith("ch") else noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{count:,} {noun if count == 1 else plural}"


def copy_rate(row: Figures) -> str:
    return f"{size(row, (row.copy_mb_s or 0) * (1 << 20), 'copy')}/s"


def sparkline(levels: list[int]) -> str:
    """Two slices to a character, since these are wide in a proportional font."""
    top = max(levels) or 1
    pairs = (max(levels[index : index + 2]) for index in range(0, len(levels), 2))
    return "".join(_SPARKS[round(level / top * (len(_SPARKS) - 1))] for level in pairs)


def escape_markdown(text: str) -> str:
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))


def without_links(text: str) -> str:
    """VS Code turns `[text](command:...)` into a link even in a plain message."""
    return text.replace("](", "]\u200b(")


def visible(text: str) -> str:
    """Spell out the characters with which a command or a model's code could look like something else."""
    return "".join(each if each.isprintable() or each in "\n\t" else ascii(each)[1:-1] for each in text)


def time_portion(analysis: Analysis, metric: HeatMetric, cost: Region) -> Portion:
    """The time of a block with all that it calls: as part of the run where that has a meaning, else of the CPU time."""
    run_s, cpu_s, elapsed_s = analysis.run_s, analysis.summary.totals.cpu_s, cost.total_wall_s
    if metric is metrics.GPU:
        gpu_s, whole_s = cost.gpu_total_s or 0, analysis.totals[metric.id]
        return Portion(gpu_s / whole_s if whole_s else 0, metric.whole, format_seconds(gpu_s), rough=False)
    if metric is not metrics.CPU and analysis.is_sequential and elapsed_s and run_s:
        part = min(elapsed_s / run_s, 1)
        whole = "the selection" if analysis.view.filter_label else "the run"
        return Portion(part, whole, format_seconds(elapsed_s), analysis.is_rough_time(elapsed_s))
    text = format_seconds(cost.total_s)
    if elapsed_s > _NOTABLY_LONGER * cost.total_s:
        text += f"{SEPARATOR}{approximate(format_seconds(elapsed_s), analysis.is_rough_time(elapsed_s))} elapsed"
        text += "" if analysis.is_sequential else " over all threads"
    return Portion(cost.total_s / cpu_s if cpu_s else 0, "CPU time", text, analysis.is_rough_time(cost.total_s))


def traced_portion(function: TracedFunction) -> Portion:
    amount = format_microseconds(function.time_us) + SEPARATOR + counted(function.operations, "operation")
    return Portion(function.share, function.whole, amount, rough=False)


def _amount(metric: HeatMetric, row: LineRow) -> str:
    """A line's value, by its main kinds if it has any."""
    if metric is metrics.PEAK_MEMORY:
        return f"{size(row, metric.value(row))} peak"
    if metric is metrics.ALLOCATION:
        return f"{size(row, metric.value(row))} allocated"
    if metric is metrics.COPY:
        return f"{size(row, metric.value(row), 'copy')} copied{SEPARATOR}{copy_rate(row)}"
    if metric is metrics.GPU_MEMORY:
        return f"{format_bytes(metric.value(row))} peak on the GPU"
    if metric is metrics.GPU:
        return SEPARATOR.join([_gpu_time(row), *([counted(row.gpu_launches, "launch")] if row.gpu_launches else [])])
    if metric is metrics.WAIT:
        return _main_kinds(row, _wait_kinds(row))
    waited = [(metrics.own_wait_s(row), "waiting", "wait")] if metric is metrics.TIME else []
    cpu = [(row.python_s, "Python", "cpu"), (row.native_s, "native", "cpu"), (row.system_s, "system", "cpu")]
    text = _main_kinds(row, [*cpu, (row.unsplit_s, "sampled", "cpu"), *waited])
    if row.inferred_s and row.inferred_s >= _LEAST_PART * row.cpu_s:
        text += f" ({format_seconds(row.inferred_s)} inferred)"
    if row.gc_s and row.gc_s >= _LEAST_PART * row.cpu_s:
        text += f" ({seconds(row, row.gc_s, 'gc')} in GC)"
    return text


def inline_label(analysis: Analysis, metric: HeatMetric, row: LineRow) -> str | None:
    """What goes beside the code, or None for a line that does not matter."""
    own_share = analysis.share(metric, row)
    if row.startup:
        if own_share < _ASIDE_SHARE:
            return None
        return f"start-up{SEPARATOR}{approximate(metric.format(metric.value(row)), metric.is_rough(row))}"
    parts = [share(analysis, metric, row), _amount(metric, row)] if own_share >= _LABELLED_SHARE else []
    if metric is metrics.TIME:
        parts += _waits_aside(analysis, row)
        if analysis.share(metrics.PEAK_MEMORY, row) >= _ASIDE_SHARE:
            parts.append(size(row, row.peak_bytes or 0) if parts else _amount(metrics.PEAK_MEMORY, row))
    if metric in (metrics.TIME, metrics.GPU):
        parts += _gpu_aside(analysis, metric, row)
    if row.gpu_leak_bytes:
        parts.append(f"GPU memory grows by {format_bytes(row.gpu_leak_bytes_per_s or 0)}/s")
    if row.leak_bytes:
        parts.append(f"may leak {format_bytes(row.leak_bytes_per_s or 0)}/s")
    return SEPARATOR.join(parts) or None


def _gpu_time(row: LineRow) -> str:
    gpu_s, inferred_s = row.gpu_s or 0, row.gpu_inferred_s or 0
    inferred = f" ({format_seconds(inferred_s)} inferred)" if inferred_s > _LEAST_PART * gpu_s else ""
    return f"{format_seconds(gpu_s)} GPU{inferred}"


def _gpu_aside(analysis: Analysis, metric: HeatMetric, row: LineRow) -> Iterator[str]:
    """A launch returns at once, so a line can load the device and take no time of its own, or the reverse."""
    if metric is not metrics.GPU and analysis.share(metrics.GPU, row) >= _ASIDE_SHARE:
        yield _gpu_time(row)
    if row.gpu_sync_s and row.gpu_sync_s >= _ASIDE_SHARE * analysis.run_s:
        yield f"blocked on the GPU for {format_seconds(row.gpu_sync_s)}"
    if analysis.share(metrics.GPU_MEMORY, row) >= _ASIDE_SHARE:
        yield f"{format_bytes(row.gpu_peak_bytes or 0)} on the GPU"


Kind = tuple[float | None, str, str]  # seconds, name, group of samples


def _wait_kinds(row: LineRow) -> list[Kind]:
    return [
        (row.wait_s, "waiting for workers" if row.waits_for_workers else "waiting", "wait"),
        (row.gil_wait_s, "waiting for the GIL", "gil_wait"),
        (row.await_s, "in await", "await"),
    ]


def _main_kinds(row: Figures, kinds: list[Kind]) -> str:
    ranked = sorted(((value or 0, name, group) for value, name, group in kinds), reverse=True)
    least = _LEAST_PART * sum(value for value, _, _ in ranked)
    return " + ".join(f"{seconds(row, value, group)} {name}" for value, name, group in ranked if value >= least)


def _waits_aside(analysis: Analysis, row: LineRow) -> list[str]:
    """The waits that are no part of the line's time, because other lines ran meanwhile."""
    kinds = _wait_kinds(row)[0 if row.waits_for_workers else 1 :]
    least = _ASIDE_SHARE * analysis.run_s
    return [f"{seconds(row, value, group)} {name}" for value, name, group in kinds if value and value >= least]
