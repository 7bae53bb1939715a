"""The full breakdown of a line or a function. It has few rows, because editors cut a hover short."""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from heatline.analysis import metrics
from heatline.analysis.index import Analysis
from heatline.analysis.trace_lines import TracedFunction
from heatline.compare import wording as change_words
from heatline.compare.measures import MEASURES
from heatline.lsp import wording
from heatline.lsp.documents import Document
from heatline.lsp.wording import SEPARATOR, escape_markdown, seconds, size
from heatline.present.units import NOT_MEASURED, format_bytes, format_microseconds, format_seconds, format_share
from heatline.profiles.model import Variable
from heatline.profiles.rows import Figures, FunctionRow, LineRow
from heatline.profiles.trace_blanks import is_blank

Fact = tuple[str, str, str]  # name, figure, detail

_LIBRARY_CALLS = 3
_KERNELS = 3
_LONGEST_KERNEL_NAME = 60
_NOTABLY_MORE = 1.1
_STALE = f"This code was {wording.EDITED}. The figures are those of the old code."


@dataclass(frozen=True)
class Breakdown:
    """Plain text in all its fields."""

    title: str
    facts: list[Fact]
    remarks: list[str]

    def as_markdown(self) -> str:
        # A table in a hover has no padding of its own, and a narrow one would break a figure from its unit.
        rows = [map(escape_markdown, row) for row in (("Heatline", "", self.title), *self.facts)]
        table = [
            f"| {name} | &emsp;{figure.replace(' ', '&nbsp;')} | &emsp;{detail} |" for name, figure, detail in rows
        ]
        table.insert(1, "| :-- | --: | :-- |")
        return "\n\n".join(["\n".join(table), *(f"*{escape_markdown(remark)}*" for remark in self.remarks)])

    def as_text(self) -> str:
        facts = [f"{name}: {_join([figure, detail], SEPARATOR)}" for name, figure, detail in self.facts]
        return "\n".join([f"Heatline: {self.title}", *facts, *self.remarks])


def breakdowns_at(analysis: Analysis, document: Document, index: int) -> list[Callable[[], Breakdown]]:
    """The profile's, the trace's and the variables'. They may be slow to make, but no longer need the document."""
    found: list[Callable[[], Breakdown]] = []
    if at := row_at(analysis, document, index):
        found.append(functools.partial(break_down, analysis, at[0], stale=at[1]))
    for traced in analysis.traced.get(document.file, ()):
        if document.line_map and document.line_map.origin(index) == traced.row.place.line:
            stale = document.line_map.is_edited(traced.row.place.line, traced.row.place.last_line)
            found.append(functools.partial(_break_down_traced, traced, stale=stale))
    if (line_map := document.line_map) and (number := line_map.origin(index)):
        assigned = [
            each for each in analysis.profile.variables or () if (each.file, each.line) == (document.file, number)
        ]
        if assigned:
            found.append(functools.partial(_break_down_variables, assigned, stale=line_map.is_edited(number)))
    return found


def row_at(analysis: Analysis, document: Document, index: int) -> tuple[LineRow | FunctionRow, bool] | None:
    """The function whose header is at a line, else that line's own row, and whether it was edited."""
    line_map = document.line_map
    if line_map is None or (number := line_map.origin(index)) is None:
        return None
    for costed in analysis.blocks.get(document.file, ()):
        block = costed.block
        # In a function of one line, the line's own row says more.
        if costed.function and block.header_line == number != block.last_line:
            return costed.function, line_map.is_edited(block.first_line, block.last_line)
    row = analysis.lines.get(document.file, {}).get(number)
    return (row, line_map.is_edited(number)) if row else None


def break_down(analysis: Analysis, row: LineRow | FunctionRow, *, stale: bool) -> Breakdown:
    facts = [*_changes(analysis, row), *_time_facts(analysis, row), *_gpu_facts(row), *_memory_facts(row)]
    if isinstance(row, LineRow):
        shares = [each for each in (metrics.TIME, metrics.CPU, metrics.GPU) if each.value(row)]
        title = _join(f"{wording.share(analysis, each, row)} of {each.whole}" for each in shares)
        title = title or "no time of its own"
        facts += _library_calls(analysis, row)
    else:
        title = f"{row.name}: its own lines, unless noted"
    remarks = []
    if stale:
        remarks.append(_STALE)
    if label := analysis.view.filter_label:
        remarks.append(f"Only {label}.")
    if row.startup:
        remarks.append("This is start-up: the cost of importing libraries.")
    if any(figure.startswith("~") for _, figure, _ in facts):
        remarks.append("~ marks a rough figure, from few samples.")
    return Breakdown(title, facts, remarks)


def _break_down_traced(traced: TracedFunction, *, stale: bool) -> Breakdown:
    row = traced.row
    times = (("Device time", row.device_us, row.op_count), ("Host operations", row.host_us, row.host_op_count))
    facts = [
        (name, NOT_MEASURED, "") if us is None else (name, format_microseconds(us), wording.counted(count, "operation"))
        for name, us, count in times
    ]
    facts += [("Operation", "", _shorten(name)) for name in row.top_ops[:_KERNELS] if not is_blank(name)]
    remark = f"For all of {traced.subject}, less your functions that it calls. A trace does not tell lines apart."
    title = f"{row.place.function}: {format_share(traced.share)} of {traced.whole} in the trace"
    return Breakdown(title, facts, [remark, *[_STALE] * stale])


def _break_down_variables(variables: list[Variable], *, stale: bool) -> Breakdown:
    facts = [(each.name, format_bytes(each.bytes), each.kind) for each in variables]
    return Breakdown("size at exit, with all that it holds", facts, [_STALE] * stale)


def _shorten(name: str) -> str:
    return name if len(name) <= _LONGEST_KERNEL_NAME else f"{name[:_LONGEST_KERNEL_NAME]}…"


def _join(parts: Iterable[str], separator: str = ", ") -> str:
    return separator.join(filter(None, parts))


def _with_samples(detail: str, row: Figures, group: str) -> str:
    return _join([detail, wording.counted(row.samples.get(group, 0), "sample")], SEPARATOR)


def _inclusive_seconds(analysis: Analysis, value: float) -> str:
    return wording.approximate(format_seconds(value), analysis.is_rough_time(value))


def _changes(analysis: Analysis, row: LineRow | FunctionRow) -> Iterator[Fact]:
    """The real ones, or else that there is none."""
    changes = analysis.changes.of_row(row) if analysis.changes else {}
    for name in [name for name, change in changes.items() if change.real] or list(changes)[:1]:
        measure, change = MEASURES[name], changes[name]
        span = f"{measure.title} from {measure.format(change.before)} to {measure.format(change.after)}"
        span += " with all it calls" if isinstance(row, FunctionRow) else ""
        yield "Change", change_words.difference(measure, change), span + ("" if change.real else ", within noise")


def _time_facts(analysis: Analysis, row: LineRow | FunctionRow) -> Iterator[Fact]:
    kinds = ((row.python_s, "Python"), (row.native_s, "native"), (row.system_s, "system"))
    by_kind = _join(f"{seconds(row, s, 'cpu')} {name}" for s, name in kinds if s)
    for_workers = isinstance(row, LineRow) and row.waits_for_workers
    times = (
        ("Sampled time" if row.unsplit_s else "CPU time", row.cpu_s, "cpu", by_kind),
        ("Garbage collection", row.gc_s, "gc", "part of the CPU time"),
        ("Waiting", row.wait_s, "wait", "only for workers" if for_workers else "I/O, sleep or a lock"),
        ("GIL wait", row.gil_wait_s, "gil_wait", "another thread held the GIL"),
        ("Await", row.await_s, "await", "summed over tasks"),
    )
    for name, value, group, detail in times:
        if value:
            yield name, seconds(row, value, group), _with_samples(detail, row, group)
    if row.inferred_s:
        yield "Inferred", seconds(row, row.inferred_s, "cpu"), "the part of the CPU time on a library's own threads"
    if row.wait_s is None:
        yield "Waiting", NOT_MEASURED, ""
    total_s, elapsed_s = row.total_s or 0, row.total_wall_s or 0
    own_elapsed_s = row.cpu_s + (row.wait_s or 0) + (row.gil_wait_s or 0)
    if total_s > _NOTABLY_MORE * row.cpu_s or elapsed_s > _NOTABLY_MORE * own_elapsed_s:
        elapsed = f"{_inclusive_seconds(analysis, elapsed_s)} elapsed" if elapsed_s else ""
        yield "With all it calls", _inclusive_seconds(analysis, total_s), _join(["of CPU time", elapsed])


def _gpu_facts(row: LineRow | FunctionRow) -> Iterator[Fact]:
    if row.gpu_s:
        launches = wording.counted(row.gpu_launches, "launch") if row.gpu_launches else ""
        inferred = f"{format_seconds(row.gpu_inferred_s)} inferred from other threads" if row.gpu_inferred_s else ""
        yield "GPU time", format_seconds(row.gpu_s), _join([launches, inferred], SEPARATOR)
    if row.gpu_total_s and row.gpu_total_s > _NOTABLY_MORE * (row.gpu_s or 0):
        yield "GPU time", format_seconds(row.gpu_total_s), "with all it calls"
    for kernel in (row.gpu_kernels or [])[:_KERNELS] if isinstance(row, LineRow) else ():
        yield "On the GPU", format_seconds(kernel.gpu_s), f"{kernel.count:,} × {_shorten(kernel.name)}"
    if row.gpu_sync_s:
        calls = wording.counted(row.gpu_syncs or 0, "synchronisation")
        yield "Blocked on the GPU", format_seconds(row.gpu_sync_s), calls
    if row.gpu_copy_bytes:
        ways = ((row.gpu_to_device_bytes, "to the device"), (row.gpu_to_host_bytes, "to the host"))
        yield "Transferred", format_bytes(row.gpu_copy_bytes), _join(f"{format_bytes(n)} {way}" for n, way in ways if n)
    if row.gpu_peak_bytes or row.gpu_reserved_bytes:
        reserved = f"PyTorch reserved {format_bytes(row.gpu_reserved_bytes)}" if row.gpu_reserved_bytes else ""
        levels = row.gpu_memory_timeline if isinstance(row, LineRow) else None
        timeline = f"{wording.sparkline(levels)} over the run" if levels else ""
        yield "Peak GPU memory", format_bytes(row.gpu_peak_bytes or 0), _join([timeline, reserved], SEPARATOR)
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
        yield "Peak memory", size(row, row.peak_bytes), _join(f"{size(row, n or 0)} {when}" for n, when in held)
        timeline = f"{wording.sparkline(row.memory_timeline)} over the run" if row.memory_timeline else ""
        yield "Average memory", size(row, row.average_bytes or 0), timeline
    if row.alloc_bytes:
        in_python = format_share((row.python_alloc_bytes or 0) / row.alloc_bytes)
        yield "Allocated", size(row, row.alloc_bytes), _with_samples(f"{in_python} for Python objects", row, "alloc")
    if row.leak_bytes:
        detail = ""
        if isinstance(row, LineRow):
            detail = f"growing by {format_bytes(row.leak_bytes_per_s or 0)}/s, {row.leak_confidence} confidence"
        yield "Possible leak", size(row, row.leak_bytes), detail
    if row.copy_bytes:
        yield "Copied", size(row, row.copy_bytes, "copy"), _with_samples(wording.copy_rate(row), row, "copy")


def _library_calls(analysis: Analysis, row: LineRow) -> Iterator[Fact]:
    for call in analysis.summary.library_calls(row.file, row.line)[:_LIBRARY_CALLS]:
        time_s = call.cpu_s + call.wait_s
        origin = "native" if call.native else "/".join(Path(call.file).parts[-2:])
        waiting = f"{_inclusive_seconds(analysis, call.wait_s)} waiting" if call.wait_s else ""
        allocated = f"{size(row, call.alloc_bytes)} allocated" if call.alloc_bytes else ""
        detail = _join([f"{call.name} ({origin})", waiting, allocated], SEPARATOR)
        yield "Library call", _inclusive_seconds(analysis, time_s) if time_s else "", detail
