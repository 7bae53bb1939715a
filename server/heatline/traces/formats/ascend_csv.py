"""Ascend's tables: `op_summary` and `kernel_details`, with a row for each operation, and `op_statistic`."""

import functools
import math
import re
from collections.abc import Collection
from decimal import Decimal

import numpy as np

from heatline.present.words import counted
from heatline.traces.formats import spreadsheet
from heatline.traces.formats.ascend_timeline import ENGINES, name_framework
from heatline.traces.grouping import numbered
from heatline.traces.inputs import Input
from heatline.traces.model import Events, Floats, Indices, Kind, Launches, Op, Role, Trace, Track, scope_of
from heatline.traces.waits import is_wait

PIPES = ("vec", "mac", "scalar", "mte1", "mte2", "mte3", "fixpipe")

_NAME = ("op_name", "name")
_TYPE = ("op_type", "type")
_ENGINE = ("task_type", "accelerator_core", "core_type")
_START = ("task_start_time", "start_time")
_DURATION = ("task_duration", "duration", "total_time")
_TENSORS = [f"{side}_{part}" for side in ("input", "output") for part in ("shapes", "data_types", "formats")]
_COUNTERS = {
    "block_dim": ("block_dim", "block_num"),
    **{
        f"{core}{pipe}_ratio": (f"{core}{pipe}_ratio", f"{core}{pipe}_exe_ratio")
        for core in ("", "aic_", "aiv_")
        for pipe in PIPES
    },
}
_NUMERIC = (
    *(*_START, *_DURATION, "task_wait_time", "wait_time", "min_time", "avg_time", "ratio"),
    *(spelling for spellings in _COUNTERS.values() for spelling in spellings),
)
_OTHERS = (*_NAME, *_TYPE, *_ENGINE, *_TENSORS, "count", "device_id", "stream_id")
_MICROSECONDS = {"ns": Decimal("0.001"), "ms": Decimal(1000), "s": Decimal(1_000_000)}
_EXCEL_DIGITS = 15
_BITS = re.compile(r"(\d+)")


def recognises(head: str) -> bool:
    return spreadsheet.find_header(head, _is_header) is not None


def read(source: Input) -> Trace:
    text = source.text()
    header = spreadsheet.find_header(text, _is_header)
    assert header, "`recognises` found it"
    table = spreadsheet.Table(source, text, header, numeric=_NUMERIC, others=_OTHERS)
    is_statistic = not table.first_of(*_NAME)
    duration = _durations(table)
    origin_us, start = _starts(source, table, duration)
    ops, op_column = _ops(table)
    tracks, track_column = numbered(map(_track, table.texts("device_id"), table.texts("stream_id")))
    # A spreadsheet's row of totals has a time, but no engine.
    is_row = [bool(op.name and (op.engine or not table.first_of(*_ENGINE))) for op in ops]
    is_op = (np.array(is_row, bool) & ~np.array(list(map(_is_wait, ops)), bool))[op_column]
    if untimed := int((is_op & np.isnan(duration)).sum()):
        if untimed == is_op.sum():
            raise source.unreadable("has an empty column of durations", "use the profiler's own file")
        source.warn("missing-durations", f"has {counted(untimed, 'row')} without a duration, left out of the figures")
    events = Events(op_column, track_column, start, duration)
    rows = events.order()
    rows = rows[(is_op & ~np.isnan(duration))[rows]]
    has_times = not np.isnan(start[rows]).any()
    if not has_times and not np.isnan(start[rows]).all():
        source.warn("missing-start-times", "has rows without a start time, so busy and idle time are not measured")
    trace = Trace(
        format="ascend-op-statistic" if is_statistic else "ascend-csv",
        ops=[op.without_placeholders() for op in ops],
        tracks=tracks,
        device=events[rows],
        launches=Launches.unknown(len(rows)),
        origin_us=origin_us,
        has_times=has_times,
        numbers_devices=bool(table.first_of("device_id")),
        repeats=np.nan_to_num(table.numbers("count")).astype(np.int64)[rows] if is_statistic else None,
        counters={
            name: table.numbers(column)[rows]
            for name, spellings in _COUNTERS.items()
            if (column := table.first_of(*spellings))
        },
    )
    name_framework(trace)
    return trace


def lacks_columns(head: str) -> bool:
    """Whether it looks like one of these tables, though `recognises` does not take it."""
    marks = {*_ENGINE, "op_name", "op_type", "block_dim", "task_duration"}
    return spreadsheet.find_header(head, lambda names: len(marks.intersection(names)) > 1) is not None


def _is_header(names: Collection[str]) -> bool:
    """Narrow, since a capture's other tables also have names and durations."""
    present = set(names)
    if present >= {"op_type", "core_type", "count", "total_time"}:
        return True
    if present >= {"op_name", "task_duration"}:
        return bool(present & {"op_type", "task_type"})
    return present >= {"name", "duration"} and bool(present & {"accelerator_core", "block_dim", "block_num"})


def _durations(table: spreadsheet.Table) -> Floats:
    column = table.first_of(*_DURATION) or ""
    duration = table.numbers(column) * float(_MICROSECONDS.get(table.unit(column), 1))
    if (duration < 0).any():
        raise table.bad_cell(column, int(np.argmax(duration < 0)), "a duration")
    return duration


def _starts(source: Input, table: spreadsheet.Table, duration: Floats) -> tuple[int, Floats]:
    column = table.first_of(*_START)
    times = table.exact_numbers(column) if column else []
    known = [time for time in times if time is not None]
    if not column or not known:
        return 0, np.full(len(duration), np.nan)
    scale = _MICROSECONDS.get(table.unit(column) or _unit_of_starts(table, times, duration), Decimal(1))
    if _is_rounded(known, scale):
        source.warn(
            "rounded-start-times",
            f"has start times that a spreadsheet has rounded ({table.texts(column)[times.index(known[0])]}), so busy "
            "and idle time and the rules that need them are not measured; use the profiler's own file",
        )
        return 0, np.full(len(duration), np.nan)
    origin = int(known[0] * scale)
    return origin, np.array([math.nan if time is None else float(time * scale - origin) for time in times])


def _is_rounded(times: list[Decimal], scale: Decimal) -> bool:
    """Excel keeps 15 digits of a number, and often writes only 6. Microseconds since 1970 have 16."""
    large = [time for time in times if time.adjusted() >= 9]
    if any(len(time.as_tuple().digits) <= time.adjusted() for time in large):
        # An exponent with all digits is a program's, and only now and then ends in zeros.
        return all(time % 10 == 0 for time in large)
    # Nanoseconds since boot may have 16 digits too, and a clock of 100 MHz ends each with a zero.
    return len(large) > 4 and all(
        (time * scale).adjusted() >= _EXCEL_DIGITS and time * scale % 10 == 0 for time in large
    )


def _unit_of_starts(table: spreadsheet.Table, times: list[Decimal | None], duration: Floats) -> str:
    """Older exporters give none, and mean nanoseconds. A start is the one before, plus its duration and the wait."""
    column = table.first_of("task_wait_time", "wait_time")
    steps = np.diff([math.nan if time is None else float(time) for time in times])
    expected = duration[:-1] + (table.numbers(column)[1:] if column else 0)
    usable = (steps > 0) & (expected > 0)
    return "ns" if usable.any() and np.median(steps[usable] / expected[usable]) > 300 else "us"


def _ops(table: spreadsheet.Table) -> tuple[list[Op], Indices]:
    columns = [table.first_of(*_NAME, *_TYPE), table.first_of(*_TYPE), table.first_of(*_ENGINE), *_TENSORS]
    distinct, numbers = numbered(zip(*map(table.texts, columns), strict=True))
    return [_op(*cells) for cells in distinct], numbers


def _op(name: str, op_type: str, engine: str, *tensors: str) -> Op:
    engine, tensors = engine.upper(), tuple(text.strip('"') for text in tensors)
    kind = Kind.COMMUNICATION if engine in ("HCCL", "COMMUNICATION") else Kind.COMPUTE
    flops = _matmul_flops(tensors) if op_type.startswith(("MatMul", "BatchMatMul")) else None
    return Op(name, op_type, kind, scope_of(name), engine, tensors, _bytes(tensors), flops)


def _is_wait(op: Op) -> bool:
    return op.engine not in ENGINES and any(map(is_wait, (op.engine, op.type, op.name)))


def _track(device: str, stream: str) -> Track:
    name = f"Stream {stream}" if stream.isdecimal() else "Other streams" if stream else "All streams"
    return Track(Role.DEVICE, f"NPU:{device if device.isdecimal() else 0}", name)


def _shapes(text: str) -> list[list[int]]:
    """Raises ValueError for `N/A` and for sizes that are not known."""
    shapes = [[int(size) for size in shape.split(",") if size.strip()] for shape in text.split(";")]
    if any(not 0 <= math.prod(shape) < 2**62 for shape in shapes):
        raise ValueError(text)
    return shapes


@functools.lru_cache(maxsize=4096)
def _bytes(tensors: tuple[str, ...]) -> int | None:
    """Of all inputs and outputs."""
    try:
        shapes, types = _shapes(f"{tensors[0]};{tensors[3]}"), f"{tensors[1]};{tensors[4]}".split(";")
        return sum(math.prod(shape) * _bits(name) for shape, name in zip(shapes, types, strict=True)) // 8 or None
    except ValueError:
        return None


def _bits(data_type: str) -> int:
    name = data_type.removeprefix("DT_")
    return int(digits[1]) if (digits := _BITS.search(name)) else {"FLOAT": 32, "DOUBLE": 64, "BOOL": 8}.get(name, 0)


def _matmul_flops(tensors: tuple[str, ...]) -> int | None:
    """The inner size is the one of the left matrix that the result does not have."""
    if "FRACTAL" in tensors[2] + tensors[5]:  # tiled and padded
        return None
    try:
        left, result = _shapes(tensors[0])[0], _shapes(tensors[3])[0]
        return 2 * math.prod(result) * (left[-1] if left[-2] == result[-2] else left[-2])
    except (ValueError, IndexError):
        return None
