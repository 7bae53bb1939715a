"""Read a recorder's journal, while it is being written or after its process is gone."""

import itertools
import struct
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from ..recorder import FIELD_SEPARATOR
from . import layout
from .enums import FunctionKind, GpuStatus, Metric, Problem, ThreadRole
from .packing import locate, packer

_HEADER = "journal_header"
_UUID_BYTES = 16
_MOST_ATTEMPTS = 5
_MOST_GENERATIONS = 32
_MOST_BUCKETS = 128
_LARGEST_TABLE_BYTES = 64 << 20
_KNOWN_METRICS = {*Metric, *range(layout.METRIC_LIVE, layout.METRIC_TORCH_RESERVED + 1)}


class JournalError(Exception):
    """The file is not a whole journal of this version."""


class FunctionRecord(NamedTuple):
    name: str
    file: int
    first_line: int
    kind: FunctionKind
    peak_bytes: tuple[int, ...]  # by space


class LineRecord(NamedTuple):
    file: int
    number: int
    peak_bytes: tuple[int, ...]


class FrameRecord(NamedTuple):
    function: int
    line: int  # an index in `Journal.lines`
    instruction: int
    address: int


class ThreadRecord(NamedTuple):
    id: int
    role: int
    name: str  # empty if `threading` has none for it


class ChildRecord(NamedTuple):
    pid: int
    stack: int
    program: str
    peak_kb: int
    cpu_ns: int
    ended_ns: int


class EarlySample(NamedTuple):
    stack: int
    ticks: int
    cpu_ns: int


class Usage(NamedTuple):
    """What is not known is 0."""

    cpu_before_ns: int
    cpu_at_end_ns: int
    resident_peak: int
    tick_ns: int
    successor: str


class BlockRecord(NamedTuple):
    weight: int
    stack: int
    kind: str
    is_native: bool
    retainer: int


class Cell(NamedTuple):
    stack: int
    thread: int
    metric: int
    flags: int
    bucket: int
    samples: int  # the field `count`, a name that tuples use
    weight: int
    most: int


# The fields of the header that `Journal` takes as they are.
_PROCESS_NUMBERS = ("pid", "parent_pid", "started_ns", "latest_ns")
_GPU_NUMBERS = ("gpu.status", "gpu.dropped", "gpu.untimed", "gpu.unplaced", "gpu.unreadable", "gpu.trial_ms")
_PEAKS = [f"memory.{space}.peak" for space in range(layout.SPACE_COUNT)]
_CELL = packer("cell", "stack", "thread", "metric", "flags", "bucket", "count", "weight", "most")
_EARLY_SAMPLE = packer("early_sample", *EarlySample._fields)
# Each table comes before those that it refers to.
_RECORDS = {
    layout.TABLE_CHILDREN: packer("child_record", *ChildRecord._fields),
    layout.TABLE_BLOCKS: packer("block_record", *BlockRecord._fields),
    layout.TABLE_HOLDERS: packer("holder_record", "stack", "space", "live", "at_peak", "peak_number"),
    layout.TABLE_THREADS: packer("thread_record", "tid", "role", "name"),
    layout.TABLE_STACKS: packer("stack_record", "parent", "frame"),
    layout.TABLE_FRAMES: packer("frame_record", *FrameRecord._fields),
    layout.TABLE_LINES: packer("line_record", "file", "number", *_PEAKS),
    layout.TABLE_FUNCTIONS: packer("function_record", "name", "file", "first_line", "kind", *_PEAKS),
    layout.TABLE_FILES: packer("file_record", "path"),
}


class Description(NamedTuple):
    """What the agent said about its process. The child of a fork repeats its parent's."""

    agent_pid: int
    program: str
    purpose: str  # empty unless `multiprocessing` started it
    python: str
    folder: str
    standard_library: str
    prefixes: tuple[str, ...]
    package_folders: tuple[str, ...]


class Journal(NamedTuple):
    pid: int
    parent_pid: int
    name: str  # empty if `multiprocessing` has none for it
    description: Description
    outcome: str
    finished: bool
    measured: list[Metric]
    problems: Problem
    started_ns: int
    latest_ns: int
    bucket_ns: int
    files: list[str]
    functions: list[FunctionRecord]
    lines: list[LineRecord]
    frames: list[FrameRecord]
    stacks: list[tuple[int, int]]  # parent, frame; the first is the empty stack
    threads: list[ThreadRecord]
    held_at_peak: list[tuple[int, int, int]]  # stack, space, bytes
    blocks: list[BlockRecord]
    cells: list[Cell]
    resident: dict[str, int]  # the fields of `struct resident_header`
    usage: Usage
    early_samples: list[EarlySample]
    children: list[ChildRecord]
    gpu_status: int  # a GpuStatus
    gpu_detail: str
    gpu_dropped: int
    gpu_untimed: int
    gpu_unplaced: int
    gpu_unreadable: int
    gpu_trial_ms: int
    gpu_is_collecting: bool


def pid_of(path: Path) -> int:
    return int(path.name.partition("-")[0])


def read(path: Path) -> Journal:
    with path.open("rb", buffering=0) as file:
        for _ in range(_MOST_ATTEMPTS):
            if (journal := _try_read(file)) is not None:
                _check(journal)
                return journal
    raise JournalError("it kept changing while it was read")


def read_files(path: Path, skipped: int) -> tuple[Description, list[str]] | None:
    """Only the files that have been seen to run, which is far less work than `read`. None if there are no more."""
    with path.open("rb", buffering=0) as file:
        first = _Reader(file)
        if not (paths := first.records(layout.TABLE_FILES, _RECORDS[layout.TABLE_FILES])[skipped:]):
            return None
        last = _Reader(file)
        return _parse_description(last.text_at(first["description"])), [last.text_at(offset) for (offset,) in paths]


def read_wait_times(path: Path) -> list[int]:
    """When each child ended that the process has waited for."""
    with path.open("rb", buffering=0) as file:
        return [ns for *_, ns in _Reader(file).records(layout.TABLE_CHILDREN, _RECORDS[layout.TABLE_CHILDREN])]


def read_gpus(path: Path) -> list[str]:
    """The UUIDs of the devices that the process has used, as 32 hexadecimal digits. It reads only the header."""
    with path.open("rb", buffering=0) as file:
        header = _Reader(file)
    return bytes.hex(header["gpu.uuids"][: header["gpu.device_count"] * _UUID_BYTES], " ", _UUID_BYTES).split()


class _Reader:
    """The header at one moment, and the tables as far as it counts them."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._text = file, b""
        file.seek(0)
        self._header = file.read(layout.STRUCTS[_HEADER][0])
        if len(self._header) < layout.STRUCTS[_HEADER][0] or self["magic"] != layout.JOURNAL_MAGIC:
            raise JournalError("it has no header")
        if (version := self["version"]) != layout.JOURNAL_VERSION:
            raise JournalError(f"it has version {version}, and this Heatline reads version {layout.JOURNAL_VERSION}")
        has_buckets = self["generation"] <= _MOST_GENERATIONS and self["first_bucket_ns"]
        if not (has_buckets and 0 <= self["started_ns"] <= self["latest_ns"]):
            raise JournalError("its times make no sense")

    def __getitem__(self, path: str) -> Any:
        offset, kind = locate(_HEADER, path)
        return struct.unpack_from(f"<{kind}", self._header, offset)[0]

    def text_at(self, offset: int) -> str:
        self._text = self._text or self._bytes(layout.TABLE_TEXT, 1)
        if (end := self._text.find(0, offset)) < 0:
            raise JournalError("a name lies outside the text")
        return self._text[offset:end].decode(errors="replace")

    def records(self, table: int, record: struct.Struct) -> list[Any]:
        return list(record.iter_unpack(self._bytes(table, record.size)))

    def early_samples(self) -> list[EarlySample]:
        start = locate(_HEADER, "early.0.stack")[0]
        found = _EARLY_SAMPLE.iter_unpack(self._header[start : start + _EARLY_SAMPLE.size * layout.EARLY_SAMPLES])
        return [EarlySample(stack, ticks, ns) for stack, ticks, ns in found if ticks and ns >= 0]

    def _bytes(self, table: int, record_size: int) -> bytes:
        size = self[f"tables.{table}.count"] * record_size
        self._file.seek(self[f"tables.{table}.offset"])
        if size > _LARGEST_TABLE_BYTES or len(data := self._file.read(size)) < size:
            raise JournalError("it is truncated")
        return data


def _try_read(file: BinaryIO) -> Journal | None:
    """None if the recorder merged its buckets meanwhile.

    Each table is read with a header that is newer than the tables that refer to it, so no reference dangles.
    """
    first = _Reader(file)
    cells = first.records(layout.TABLE_CELLS + first["generation"] % 2, _CELL)
    if _Reader(file)["generation"] != first["generation"]:
        return None
    children, blocks, holders, threads, stacks, frames, lines, functions, files = (
        _Reader(file).records(table, record) for table, record in _RECORDS.items()
    )
    last, kinds = _Reader(file), list(FunctionKind)
    if any(space >= layout.SPACE_COUNT for _, space, *_ in holders) or any(f[3] >= len(kinds) for f in functions):
        raise JournalError("its records do not fit together")
    peak_numbers = [last[f"peak_numbers.{space}"] for space in range(layout.SPACE_COUNT)]
    has_text = last["gpu.status"] in (GpuStatus.MISSING_SYMBOL, GpuStatus.UNLOADABLE)
    return Journal(
        description=_parse_description(last.text_at(last["description"])),
        name=_decode_name(last["name"]),
        outcome=last.text_at(last["outcome"]),
        finished=bool(first["finished"]),
        measured=[metric for metric in Metric if last["measured"] >> metric & 1],
        problems=Problem(last["problems"]),
        bucket_ns=first["first_bucket_ns"] << first["generation"],
        files=[last.text_at(offset) for (offset,) in files],
        functions=[
            FunctionRecord(last.text_at(name), file, first_line, kinds[kind], tuple(peaks))
            for name, file, first_line, kind, *peaks in functions
        ],
        lines=[LineRecord(file, number, tuple(peaks)) for file, number, *peaks in lines],
        frames=list(itertools.starmap(FrameRecord, frames)),
        stacks=stacks,
        threads=[ThreadRecord(tid, role, _decode_name(name)) for tid, role, name in threads],
        held_at_peak=[
            (stack, space, max(at_peak if peak_number >= peak_numbers[space] else live, 0))
            for stack, space, live, at_peak, peak_number in holders
        ],
        blocks=[
            BlockRecord(weight, stack, last.text_at(kind), bool(is_native), retainer)
            for weight, stack, kind, is_native, retainer in blocks
            if weight > 0
        ],
        cells=list(map(tuple.__new__, itertools.repeat(Cell), cells)),  # a third of the time that `Cell(*each)` takes
        resident={name: max(last[f"resident.{name}"], 0) for name in layout.STRUCTS["resident_header"][1]},
        usage=Usage._make(
            [*(max(last[f"usage.{name}"], 0) for name in Usage._fields[:-1]), last.text_at(last["usage.successor"])]
        ),
        early_samples=first.early_samples(),
        children=[ChildRecord(pid, stack, last.text_at(name), *rest) for pid, stack, name, *rest in children],
        gpu_detail=last.text_at(last["gpu.detail"]) if has_text else str(last["gpu.detail"]),
        gpu_is_collecting=bool(last["gpu.is_collecting"]),
        **{field.replace(".", "_"): last[field] for field in (*_PROCESS_NUMBERS, *_GPU_NUMBERS)},
    )


def _decode_name(name: bytes) -> str:
    return name.partition(b"\0")[0].decode(errors="replace")


def _parse_description(text: str) -> Description:
    fields = text.split(FIELD_SEPARATOR)
    if len(fields) < 8 or not (fields[0].isascii() and fields[0].isdigit() and len(fields[0]) < 20):
        raise JournalError("it does not describe its process")
    pid, program, purpose, python, folder, standard_library, prefix, base_prefix, *packages = fields
    prefixes = prefix, base_prefix
    return Description(int(pid), program, purpose, python, folder, standard_library, prefixes, tuple(packages))


def _check(journal: Journal) -> None:
    files, functions, lines = len(journal.files), len(journal.functions), len(journal.lines)
    frames, stacks, threads = len(journal.frames), len(journal.stacks), len(journal.threads)
    is_whole = (
        stacks > 0
        and all(record.file < files and min(record.peak_bytes) >= 0 for record in journal.functions)
        and all(record.file < files and min(record.peak_bytes) >= 0 for record in journal.lines)
        and all(frame.function < functions and frame.line < lines for frame in journal.frames)
        and all(parent < index and frame < frames for index, (parent, frame) in enumerate(journal.stacks[1:], 1))
        and all(thread.role <= ThreadRole.MANY for thread in journal.threads)
        and all(stack < stacks for stack, _, _ in journal.held_at_peak)
        and all(child.stack < stacks and child.cpu_ns >= 0 for child in journal.children)
        and all(block.stack < stacks for block in journal.blocks)
        and journal.gpu_status <= max(GpuStatus)
        and all(
            stack < stacks and thread < threads and metric in _KNOWN_METRICS and bucket < _MOST_BUCKETS
            and weight >= 0 and most >= 0
            for stack, thread, metric, _, bucket, _, weight, most in journal.cells
        )
    )  # fmt: skip
    if not is_whole:
        raise JournalError("its records do not fit together")
