"""Read a recorder's journal, while it is being written or after its process is gone.

`native/journal/format.h` defines the layout.
"""

import enum
import struct
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from heatline.agent.recorder import FIELD_SEPARATOR
from heatline.profiles.metrics import Metric

VERSION = 3
HOST, DEVICE = 0, 1  # the spaces in which memory lies
LIVE_METRIC, FOOTPRINT_METRIC = 32, 34  # plus the space
TORCH_ALLOCATED_METRIC, TORCH_RESERVED_METRIC = 36, 37
INFERRED_FLAG, EXACT_FLAG = 1, 2
LIBRARY_LINE = -1

_MAGIC = b"HEATJRNL"
_HEADER = struct.Struct("<8sIIiiIIqqIIIIQQ20I")
_GPU_HEADER = struct.Struct("<IIQQQIIII512s")
_UUID_BYTES = 16
_MOST_ATTEMPTS = 5
_MOST_GENERATIONS = 32
_MOST_BUCKETS = 128
_LARGEST_TABLE_BYTES = 64 << 20
_KNOWN_METRICS = {*Metric, *range(LIVE_METRIC, TORCH_RESERVED_METRIC + 1)}


class JournalError(Exception):
    """The file is not a whole journal of this version."""


class Problem(enum.IntFlag):
    DISK_FULL = 1 << 0
    JOURNAL_FULL = 1 << 1
    STACKS_SHORTENED = 1 << 2
    NO_WATCHER = 1 << 3
    NO_SIGNALS = 1 << 4
    OTHER_ALLOCATOR = 1 << 5
    UNHOOKED_LIBRARY = 1 << 6
    NO_MEMORY = 1 << 7
    NO_FAST_READS = 1 << 8
    SANDBOXED = 1 << 9
    PORTABLE = 1 << 16  # `agent.portable` wrote it
    NO_THREAD_CLOCK = 1 << 17
    SAMPLER_FAILED = 1 << 18
    SUBINTERPRETERS = 1 << 19


class Role(enum.IntEnum):
    MAIN = 0
    PYTHON = 1
    LIBRARY = 2
    MANY = 3


class GpuStatus(enum.IntEnum):
    UNUSED = 0
    TRACED = 1
    NO_LIBRARY = 2
    MISSING_SYMBOL = 3
    UNKNOWN_VERSION = 4
    REFUSED = 5
    YIELDED = 6
    UNSEEN = 7
    NO_THREAD = 8
    NO_DRIVER = 9
    UNLOADABLE = 10
    TRIAL_NOT_RUN = 11
    TRIAL_UNFINISHED = 12
    TRIAL_CUDA_FAILED = 13
    TRIAL_CRASHED = 14
    TRIAL_HUNG = 15
    TRIAL_WRONG = 16


class _Table(enum.Enum):
    TEXT = 0, "c"
    FILES = 1, "<I4x"
    FUNCTIONS = 2, "<IIi12xq8xq"
    LINES = 3, "<II8xq8xq"
    FRAMES = 4, "<II"
    STACKS = 5, "<II"
    THREADS = 6, "<iI"
    HOLDERS = 7, "<IIqqQ"
    EVEN_CELLS = 8, "<IHBBIIqq"
    ODD_CELLS = 9, "<IHBBIIqq"


class Description(NamedTuple):
    """What the agent said about its process. The child of a fork repeats its parent's."""

    agent_pid: int
    program: str
    python: str
    folder: str
    standard_library: str
    prefixes: tuple[str, ...]
    package_folders: tuple[str, ...]


class Journal(NamedTuple):
    pid: int
    parent_pid: int
    description: Description
    outcome: str
    finished: bool
    measured: list[Metric]
    problems: Problem
    started_ns: int
    latest_ns: int
    bucket_ns: int
    files: list[str]
    functions: list[tuple[str, int, int, int, int]]  # name, file, first line or LIBRARY_LINE, peak bytes by space
    lines: list[tuple[int, int, int, int]]  # file, number, peak bytes by space
    frames: list[tuple[int, int]]  # function, index in `lines`
    stacks: list[tuple[int, int]]  # parent, frame; the first is the empty stack
    threads: list[tuple[int, int]]  # id, role
    held_at_peak: list[tuple[int, int, int]]  # stack, space, bytes
    cells: list[tuple[int, ...]]  # stack, thread, metric, flags, bucket, count, weight, most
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
        if not (paths := first.records(_Table.FILES)[skipped:]):
            return None
        text = _Reader(file).text()
    return _parse_description(text.at(first.description)), [text.at(offset) for (offset,) in paths]


def read_gpus(path: Path) -> list[str]:
    """The UUIDs of the devices that the process has used, as 32 hexadecimal digits. It reads only the header."""
    with path.open("rb", buffering=0) as file:
        *_, count, uuids = _Reader(file).gpu
    return bytes.hex(uuids[: count * _UUID_BYTES], " ", _UUID_BYTES).split()


class _Text:
    def __init__(self, data: bytes) -> None:
        self._data = data

    def at(self, offset: int) -> str:
        end = self._data.find(0, offset)
        if end < 0:
            raise JournalError("a name lies outside the text")
        return self._data[offset:end].decode(errors="replace")


class _Reader:
    """The header at one moment, and the tables as far as it counts them."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        data = self._read(0, _HEADER.size + _GPU_HEADER.size)
        if len(data) < _HEADER.size + _GPU_HEADER.size or not data.startswith(_MAGIC):
            raise JournalError("it has no header")
        fields, self.gpu = _HEADER.unpack_from(data), _GPU_HEADER.unpack_from(data, _HEADER.size)
        _, version, self.finished, self.pid, self.parent_pid, self.measured, self.problems = fields[:7]
        self.started_ns, self.latest_ns, self.description, self.outcome = fields[7:11]
        self.generation, self.first_bucket_ns = fields[11:13]
        self.peak_numbers, self._tables = fields[13:15], fields[15:]
        if version != VERSION:
            raise JournalError(f"it has version {version}, and this Heatline reads version {VERSION}")
        if (
            self.generation > _MOST_GENERATIONS
            or not self.first_bucket_ns
            or not 0 <= self.started_ns <= self.latest_ns
        ):
            raise JournalError("its times make no sense")

    def text(self) -> _Text:
        return _Text(self._bytes(_Table.TEXT))

    def records(self, table: _Table) -> list[Any]:
        return list(struct.iter_unpack(table.value[1], self._bytes(table)))

    def _read(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)

    def _bytes(self, table: _Table) -> bytes:
        index, shape = table.value
        offset, size = self._tables[2 * index], self._tables[2 * index + 1] * struct.calcsize(shape)
        if size > _LARGEST_TABLE_BYTES or len(data := self._read(offset, size)) < size:
            raise JournalError("it is truncated")
        return data


def _try_read(file: BinaryIO) -> Journal | None:
    """None if the recorder merged its buckets meanwhile.

    Each table is read with a header that is newer than the tables that refer to it, so no reference dangles.
    """
    first = _Reader(file)
    cells = first.records(_Table.ODD_CELLS if first.generation % 2 else _Table.EVEN_CELLS)
    if _Reader(file).generation != first.generation:
        return None
    order = _Table.HOLDERS, _Table.THREADS, _Table.STACKS, _Table.FRAMES, _Table.LINES, _Table.FUNCTIONS, _Table.FILES
    holders, threads, stacks, frames, lines, functions, files = (_Reader(file).records(table) for table in order)
    last = _Reader(file)
    text = last.text()
    if any(space > DEVICE for _, space, *_ in holders):
        raise JournalError("its records do not fit together")
    gpu_status, gpu_detail, dropped, untimed, unplaced, unreadable, trial_ms, is_collecting, _, _ = last.gpu
    has_text = gpu_status in (GpuStatus.MISSING_SYMBOL, GpuStatus.UNLOADABLE)
    return Journal(
        pid=last.pid,
        parent_pid=last.parent_pid,
        description=_parse_description(text.at(last.description)),
        outcome=text.at(last.outcome),
        finished=bool(first.finished),
        measured=[metric for metric in Metric if last.measured >> metric & 1],
        problems=Problem(last.problems),
        started_ns=last.started_ns,
        latest_ns=last.latest_ns,
        bucket_ns=first.first_bucket_ns << first.generation,
        files=[text.at(offset) for (offset,) in files],
        functions=[(text.at(name), file, line, host, device) for name, file, line, host, device in functions],
        lines=lines,
        frames=frames,
        stacks=stacks,
        threads=threads,
        held_at_peak=[
            (stack, space, max(at_peak if peak_number >= last.peak_numbers[space] else live, 0))
            for stack, space, live, at_peak, peak_number in holders
        ],
        cells=cells,
        gpu_status=gpu_status,
        gpu_detail=text.at(gpu_detail) if has_text else str(gpu_detail),
        gpu_dropped=dropped,
        gpu_untimed=untimed,
        gpu_unplaced=unplaced,
        gpu_unreadable=unreadable,
        gpu_trial_ms=trial_ms,
        gpu_is_collecting=bool(is_collecting),
    )


def _parse_description(text: str) -> Description:
    fields = text.split(FIELD_SEPARATOR)
    if len(fields) < 7 or not (fields[0].isascii() and fields[0].isdigit() and len(fields[0]) < 20):
        raise JournalError("it does not describe its process")
    pid, program, python, folder, standard_library, prefix, base_prefix, *packages = fields
    return Description(int(pid), program, python, folder, standard_library, (prefix, base_prefix), tuple(packages))


def _check(journal: Journal) -> None:
    files, functions, lines = len(journal.files), len(journal.functions), len(journal.lines)
    frames, stacks, threads = len(journal.frames), len(journal.stacks), len(journal.threads)
    is_whole = (
        stacks > 0
        and all(file < files and first >= LIBRARY_LINE for _, file, first, _, _ in journal.functions)
        and all(host >= 0 and device >= 0 for _, _, _, host, device in journal.functions)
        and all(file < files and host >= 0 and device >= 0 for file, _, host, device in journal.lines)
        and all(function < functions and line < lines for function, line in journal.frames)
        and all(parent < index and frame < frames for index, (parent, frame) in enumerate(journal.stacks[1:], 1))
        and all(role <= Role.MANY for _, role in journal.threads)
        and all(stack < stacks for stack, _, _ in journal.held_at_peak)
        and journal.gpu_status <= max(GpuStatus)
        and all(
            stack < stacks and thread < threads and metric in _KNOWN_METRICS and bucket < _MOST_BUCKETS
            and weight >= 0 and most >= 0
            for stack, thread, metric, _, bucket, _, weight, most in journal.cells
        )
    )  # fmt: skip
    if not is_whole:
        raise JournalError("its records do not fit together")
