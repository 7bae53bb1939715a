"""The full breakdown of a line or a function. It has few rows, because editors cut a hover short."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from heatline.analysis import metrics
from heatline.analysis.beyond_lines import functions_of, own_seconds, resident_differs, seconds_of
from heatline.analysis.hot_spots import HotSpots
from heatline.analysis.trace_lines import TracedFunction
from heatline.compare.measures import MEASURES
from heatline.compare.noise import Change
from heatline.present.beyond_lines import main_parts_of_import, name_of
from heatline.present.changes import difference, dismissal
from heatline.present.figures import copy_rate, inclusive_seconds, own_portion, seconds, size
from heatline.present.units import NOT_MEASURED, format_bytes, format_microseconds, format_seconds, format_share
from heatline.present.words import ROUGH_MARK, SEPARATOR, counted, joined, sparkline
from heatline.profiles.model import Variable
from heatline.profiles.rows import Figures, FunctionRow, LineRow
from heatline.profiles.trace_blanks import is_blank

Fact = tuple[str, str, str]  # name, figure, detail

_LIBRARY_CALLS = 3
_KERNELS = 3
_LONGEST_KERNEL_NAME = 60
_NOTABLY_MORE = 1.1


@dataclass(frozen=True)
class Breakdown:
    """Plain text in all its fields."""

    title: str
    facts: list[Fact]
    remarks: list[str]

    def as_markdown(self) -> str:
        # A table in a hover has no padding of its own, and a narrow one would break a figure from its unit.
        rows = [map(_escape_markdown, row) for row in (("Heatline", "", self.title), *self.facts)]
        table = [
            f"| {name} | &emsp;{figure.replace(' ', '&nbsp;')} | &emsp;{detail} |" for name, figure, detail in rows
        ]
        table.insert(1, "| :-- | --: | :-- |")
        return "\n\n".join(["\n".join(table), *(f"*{_escape_markdown(remark)}*" for remark in self.remarks)])

    def as_text(self) -> str:
        facts = [f"{name}: {joined([figure, detail], SEPARATOR)}" for name, figure, detail in self.facts]
        return "\n".join([f"Heatline: {self.title}", *facts, *self.remarks])


def of_row(
    spots: HotSpots, row: LineRow | FunctionRow, changes: Mapping[str, Change], remarks: Sequence[str]
) -> Breakdown:
    """`changes` are the row's own since an earlier run, by measure."""
    facts = [*_changes(row, changes), *_time_facts(spots, row), *_gpu_facts(row), *_memory_facts(row)]
    if isinstance(row, LineRow):
        shares = [own_portion(spots, m, row) for m in (metrics.TIME, metrics.CPU, metrics.GPU) if spots.value(m, row)]
        title = joined(f"{each.percent} of {each.whole}" for each in shares) or "no time of its own"
        facts += [*_imports(spots, row), *_library_calls(spots, row)]
    else:
        title = f"{row.name}: its own lines, unless noted"
    remarks = list(remarks)
    if row.startup:
        remarks.append("This is start-up: the cost of importing libraries.")
    if any(figure.startswith(ROUGH_MARK) for _, figure, _ in facts):
        remarks.append(f"{ROUGH_MARK} marks a rough figure, from few samples.")
    return Breakdown(title, facts, remarks)


def of_trace_function(function: TracedFunction, remarks: Sequence[str]) -> Breakdown:
    row = function.row
    times = (("Device time", row.device_us, row.op_count), ("Host operations", row.host_us, row.host_op_count))
    facts = [
        (name, NOT_MEASURED, "") if us is None else (name, format_microseconds(us), counted(count, "operation"))
        for name, us, count in times
    ]
    facts += [("Operation", "", _shorten(name)) for name in row.top_ops[:_KERNELS] if not is_blank(name)]
    remark = f"For all of {function.subject}, less your functions that it calls. A trace does not tell lines apart."
    title = f"{row.place.function}: {format_share(function.share)} of {function.whole} in the trace"
    return Breakdown(title, facts, [remark, *remarks])


def of_variables(variables: list[Variable], remarks: Sequence[str]) -> Breakdown:
    facts = [(each.name, format_bytes(each.bytes), each.kind) for each in variables]
    return Breakdown("size at exit, with all that it holds", facts, list(remarks))


def _escape_markdown(text: str) -> str:
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))


def _shorten(name: str) -> str:
    return name if len(name) <= _LONGEST_KERNEL_NAME else f"{name[:_LONGEST_KERNEL_NAME]}…"


def _with_samples(detail: str, row: Figures, group: str) -> str:
    return joined([detail, counted(row.samples.get(group, 0), "sample")], SEPARATOR)


def _changes(row: LineRow | FunctionRow, changes: Mapping[str, Change]) -> Iterator[Fact]:
    """The real ones, or else that there is none."""
    for name in [name for name, change in changes.items() if change.real] or list(changes)[:1]:
        measure, change = MEASURES[name], changes[name]
        span = f"{measure.title} from {measure.format(change.before)} to {measure.format(change.after)}"
        span += " with all it calls" if isinstance(row, FunctionRow) else ""
        yield "Change", difference(measure, change), joined([span, dismissal(change)])


def _time_facts(spots: HotSpots, row: LineRow | FunctionRow) -> Iterator[Fact]:
    kinds = ((row.python_s, "Python"), (row.native_s, "native"), (row.system_s, "system"))
    by_kind = joined(f"{seconds(row, s, 'cpu')} {name}" for s, name in kinds if s)
    waited_for = "I/O, sleep or a lock"
    if isinstance(row, LineRow) and (row.waits_for_workers or row.waits_for_tasks):
        waited_for = "only for workers" if row.waits_for_workers else "only for the tasks of its event loop"
    times = (
        ("Sampled time" if row.unsplit_s else "CPU time", row.cpu_s, "cpu", by_kind),
        ("Garbage collection", row.gc_s, "gc", "part of the CPU time"),
        ("Waiting", row.wait_s, "wait", waited_for),
        ("GIL wait", row.gil_wait_s, "gil_wait", "another thread held the GIL"),
        ("Await", row.await_s, "await", "summed over tasks"),
    )
    for name, value, group, detail in times:
        if value:
            yield name, seconds(row, value, group), _with_samples(detail, row, group)
    if row.inferred_s:
        yield "Inferred", seconds(row, row.inferred_s, "cpu"), "CPU time in workers or a library's own threads"
    if row.wait_s is None:
        yield "Waiting", NOT_MEASURED, ""
    total_s, elapsed_s = row.total_s or 0, row.total_wall_s or 0
    own_elapsed_s = row.cpu_s + (row.wait_s or 0) + (row.gil_wait_s or 0)
    if total_s > _NOTABLY_MORE * row.cpu_s or elapsed_s > _NOTABLY_MORE * own_elapsed_s:
        elapsed = f"{inclusive_seconds(spots, elapsed_s)} elapsed" if elapsed_s else ""
        yield "With all it calls", inclusive_seconds(spots, total_s), joined(["of CPU time", elapsed])


def _gpu_facts(row: LineRow | FunctionRow) -> Iterator[Fact]:
    if row.gpu_s:
        launches = counted(row.gpu_launches, "launch") if row.gpu_launches else ""
        inferred = f"{format_seconds(row.gpu_inferred_s)} inferred from other threads" if row.gpu_inferred_s else ""
        yield "GPU time", format_seconds(row.gpu_s), joined([launches, inferred], SEPARATOR)
    if row.gpu_total_s and row.gpu_total_s > _NOTABLY_MORE * (row.gpu_s or 0):
        yield "GPU time", format_seconds(row.gpu_total_s), "with all it calls"
    for kernel in (row.gpu_kernels or [])[:_KERNELS] if isinstance(row, LineRow) else ():
        yield "On the GPU", format_seconds(kernel.gpu_s), f"{kernel.count:,} × {_shorten(kernel.name)}"
    if row.gpu_sync_s:
        yield "Blocked on the GPU", format_seconds(row.gpu_sync_s), counted(row.gpu_syncs or 0, "synchronisation")
    if row.gpu_copy_bytes:
        ways = ((row.gpu_to_device_bytes, "to the device"), (row.gpu_to_host_bytes, "to the host"))
        by_direction = joined(f"{format_bytes(n)} {way}" for n, way in ways if n)
        yield "Transferred", format_bytes(row.gpu_copy_bytes), by_direction
    if row.gpu_peak_bytes or row.gpu_reserved_bytes:
        reserved = f"PyTorch reserved {format_bytes(row.gpu_reserved_bytes)}" if row.gpu_reserved_bytes else ""
        levels = row.gpu_memory_timeline if isinstance(row, LineRow) else None
        timeline = f"{sparkline(levels)} over the run" if levels else ""
        yield "Peak GPU memory", format_bytes(row.gpu_peak_bytes or 0), joined([timeline, reserved], SEPARATOR)
    if isinstance(row, LineRow) and row.gpu_leak_bytes:
        growth = f"growing by {format_bytes(row.gpu_leak_bytes_per_s or 0)}/s"
        yield "Possible GPU leak", format_bytes(row.gpu_leak_bytes), growth


def _memory_facts(row: LineRow | FunctionRow) -> Iterator[Fact]:
    if row.peak_bytes is None and row.alloc_bytes is None:
        yield "Memory", NOT_MEASURED, ""
    if row.peak_bytes and isinstance(row, FunctionRow):
        yield "Peak memory", size(row, row.peak_bytes), "with all it calls"
    if row.peak_bytes and isinstance(row, LineRow):
        held = ((row.at_peak_bytes, "at the program's peak"), (row.at_end_bytes, "at its end"))
        yield "Peak memory", size(row, row.peak_bytes), joined(f"{size(row, n or 0)} {when}" for n, when in held)
        timeline = f"{sparkline(row.memory_timeline)} over the run" if row.memory_timeline else ""
        yield "Average memory", size(row, row.average_bytes or 0), timeline
    if resident_differs(row):
        is_less = (row.resident_bytes or 0) < (row.peak_bytes or 0)
        detail = "the rest of its peak added no pages" if is_less else "more than it allocated"
        yield "Resident growth", format_bytes(row.resident_bytes or 0), detail
    if row.alloc_bytes:
        in_python = format_share((row.python_alloc_bytes or 0) / row.alloc_bytes)
        yield "Allocated", size(row, row.alloc_bytes), _with_samples(f"{in_python} for Python objects", row, "alloc")
    if row.leak_bytes:
        detail = ""
        if isinstance(row, LineRow):
            detail = f"growing by {format_bytes(row.leak_bytes_per_s or 0)}/s, {row.leak_confidence} confidence"
        yield "Possible leak", size(row, row.leak_bytes), detail
    if row.copy_bytes:
        yield "Copied", size(row, row.copy_bytes, "copy"), _with_samples(copy_rate(row), row, "copy")


def _imports(spots: HotSpots, row: LineRow) -> Iterator[Fact]:
    its = [each for each in spots.summary.imports if (each.file, each.line) == (row.file, row.line)]
    for each in filter(own_seconds, its[:_LIBRARY_CALLS]):
        detail = joined([each.name, main_parts_of_import(each)], SEPARATOR)
        yield "Import", inclusive_seconds(spots, own_seconds(each)), detail


def _library_calls(spots: HotSpots, row: LineRow) -> Iterator[Fact]:
    """The call that an import or a launcher makes says nothing, so those name what the time went to."""
    if row.startup:
        return
    libraries, line = spots.summary.libraries, (row.file, row.line)
    if line in libraries.launchers and (functions := functions_of(libraries.under(line))):
        for function in functions[:_LIBRARY_CALLS]:
            peak = f"{size(function, function.peak_bytes)} peak" if function.peak_bytes else ""
            detail = joined([f"{name_of(function)} ({function.module})", peak], SEPARATOR)
            yield "In a library", inclusive_seconds(spots, seconds_of(function)), detail
        return
    for call in spots.summary.library_calls(row.file, row.line)[:_LIBRARY_CALLS]:
        time_s = call.cpu_s + call.wait_s
        origin = "native" if call.native else "/".join(Path(call.file).parts[-2:])
        waiting = f"{inclusive_seconds(spots, call.wait_s)} waiting" if call.wait_s else ""
        allocated = f"{size(row, call.alloc_bytes)} allocated" if call.alloc_bytes else ""
        detail = joined([f"{call.name} ({origin})", waiting, allocated], SEPARATOR)
        yield "Library call", inclusive_seconds(spots, time_s) if time_s else "", detail
