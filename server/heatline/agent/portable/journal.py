"""Write a journal as `native/journal/format.h` defines it, with smaller tables and no memory or device records."""

from __future__ import annotations

import os
from os import getcwd, stat  # by name, since the program may put mocks in their place
from struct import Struct, pack
from time import process_time_ns

from ..journal import layout
from ..journal.packing import locate, packer
from ..recorder import resident_sizes
from .mapping import MappedFile

NO_STACK = 0

_CHUNK = 1 << 16  # of the header, and a multiple of every page size
_FIRST_BUCKET_NS = 4_000_000
_MOST_BUCKETS = 128
_MOST_THREADS = 1 << 13
_MOST_CELLS = 1 << 16
_MOST_WHOLE_STACKS = 1 << 16
_MOST_SAMPLED_WHOLE = _MOST_CELLS // 4  # stacks, so that there is room for their cells

_CELL = packer("cell", "stack", "thread", "metric", "bucket", "count", "weight")


def _encode_name(name: str) -> bytes:
    whole_characters = name.encode(errors="replace")[: layout.NAME_BYTES].decode(errors="ignore")
    return whole_characters.encode().ljust(layout.NAME_BYTES, b"\0")


def _completed(file_name: str) -> str:
    """A relative name is from the folder that the program has changed to, if the file is there."""
    if file_name.startswith(("<", "/", "\\")) or file_name[1:2] == ":":
        return file_name
    try:
        stat(file_name)
        return f"{getcwd()}{os.sep}{file_name}"
    except (OSError, ValueError):
        return file_name


class JournalFull(Exception):
    """The recording must end. The header says why."""


class _Table:
    def __init__(self, number: int, record: Struct, capacity: int) -> None:
        self.number = number
        self.record, self.capacity = record, capacity
        self.offset = self.count = self.reserved = 0
        self.numbers: dict[object, int] = {}  # of the records that are written only once, by their content


class JournalWriter:
    def __init__(self, folder: str, description: str, started_ns: int) -> None:
        self._texts = _Table(layout.TABLE_TEXT, Struct("c"), 1 << 20)
        self._files = _Table(layout.TABLE_FILES, packer("file_record", "path"), 1 << 13)
        self._functions = _Table(
            layout.TABLE_FUNCTIONS, packer("function_record", "name", "file", "first_line"), 1 << 15
        )
        self._lines = _Table(layout.TABLE_LINES, packer("line_record", "file", "number"), 1 << 16)
        self._frames = _Table(layout.TABLE_FRAMES, packer("frame_record", "function", "line"), 1 << 16)
        self._stacks = _Table(layout.TABLE_STACKS, packer("stack_record", "parent", "frame"), 1 << 17)
        self._threads = _Table(layout.TABLE_THREADS, packer("thread_record", "tid", "role"), _MOST_THREADS)
        self._cell_tables = [_Table(layout.TABLE_CELLS + parity, _CELL, _MOST_CELLS) for parity in (0, 1)]
        tables = [self._texts, self._files, self._functions, self._lines, self._frames, self._stacks, self._threads]
        tables += self._cell_tables
        size = _CHUNK
        for table in tables:
            table.offset = size
            size += table.record.size * table.capacity
        self._started_ns = started_ns
        self._problems = self._generation = self._bucket = 0
        self._sampled: set[int] = set()
        self._cells: dict[tuple[int, int, int, int], tuple[int, int, int]] = {}  # to index, count and weight

        path = os.path.join(folder, f"{os.getpid()}-{started_ns}.journal")
        while os.path.exists(path):  # the clock may be coarse
            path = path.replace(".journal", "0.journal")
        self._file = MappedFile(path, size, is_new=True)
        if not self._file.reserve(0, _CHUNK):
            self._file.close()
            os.unlink(path)
            raise JournalFull
        for table in tables:
            self._store(f"tables.{table.number}.offset", table.offset)
        self._text("")
        self._append(self._stacks, 0, 0)
        self._store("version", layout.JOURNAL_VERSION)
        self._store("pid", os.getpid())
        self._store("parent_pid", os.getppid())
        self._store("started_ns", started_ns)
        self._store("latest_ns", started_ns)
        self._store("usage.cpu_before_ns", process_time_ns())
        self._store("first_bucket_ns", _FIRST_BUCKET_NS)
        self._store("description", self._text(description))
        self.note(layout.PROBLEM_PORTABLE)
        self._store("magic", layout.JOURNAL_MAGIC)  # last, since a reader then trusts the rest

    def set_measured(self, *metrics: int) -> None:
        self._store("measured", sum(1 << metric for metric in metrics))

    def note(self, problem: int) -> None:
        self._problems |= problem
        self._store("problems", self._problems)

    def finish(self, outcome: str) -> None:
        try:  # noqa: SIM105 - contextlib is slow to import
            self._store("outcome", self._text(outcome))
        except JournalFull:
            pass
        self._store("usage.cpu_at_end_ns", process_time_ns())
        self._store("usage.resident_peak", resident_sizes()[1])
        self._store("finished", 1)

    def close(self) -> None:
        self._file.close()

    def thread(self, native_id: int, role: int) -> int:
        if self._threads.count < _MOST_THREADS - 1:
            return self._append(self._threads, native_id & 0x7FFFFFFF, role)
        return self._intern(self._threads, 0, layout.ROLE_MANY)

    def name_thread(self, thread: int, name: str) -> None:
        if thread < _MOST_THREADS - 1:
            offset = self._threads.offset + thread * self._threads.record.size + locate("thread_record", "name")[0]
            self._write(offset, _encode_name(name))

    def name_process(self, name: str) -> None:
        self._store("name", _encode_name(name))

    def frame(self, file_name: str, function_name: str, first_line: int, line: int) -> tuple[int, int]:
        """The numbers of the frame and of its file."""
        file = self._intern(self._files, self._text(_completed(file_name).replace(os.sep, "/")))
        function = self._intern(self._functions, self._text(function_name), file, max(first_line, 0))
        return self._intern(self._frames, function, self._intern(self._lines, file, line)), file

    def stack(self, frames: list[tuple[int, int]]) -> int:
        """`frames` come innermost first. When room runs short, a new stack keeps only each file's innermost."""
        has_room = self._stacks.count < _MOST_WHOLE_STACKS and len(self._sampled) < _MOST_SAMPLED_WHOLE
        stack = self._descend(frames, may_add=has_room)
        if stack is None:
            self.note(layout.PROBLEM_STACKS_SHORTENED)
            innermost: dict[int, tuple[int, int]] = {}
            for frame in frames:
                innermost.setdefault(frame[1], frame)
            stack = self._descend(list(innermost.values()), may_add=True) or NO_STACK
        self._sampled.add(stack)
        return stack

    def advance(self, elapsed_ns: int) -> None:
        self._store("latest_ns", self._started_ns + elapsed_ns)
        self._bucket = elapsed_ns // _FIRST_BUCKET_NS >> self._generation
        while self._bucket >= _MOST_BUCKETS or (self._bucket and len(self._cells) > _MOST_CELLS * 3 // 4):
            self._merge_buckets()

    def add(self, stack: int, thread: int, metric: int, weight: int) -> None:
        if weight > 0:
            self._accumulate(self._generation, (stack, thread, metric, self._bucket), 1, weight)

    def _descend(self, frames: list[tuple[int, int]], may_add: bool) -> int | None:
        stack, children = NO_STACK, self._stacks.numbers
        for frame, _ in reversed(frames):
            child = children.get((stack, frame))
            if child is None:
                if not may_add:
                    return None
                child = children[stack, frame] = self._append(self._stacks, stack, frame)
            stack = child
        return stack

    def _accumulate(self, generation: int, key: tuple[int, int, int, int], count: int, weight: int) -> None:
        table = self._cell_tables[generation % 2]
        if key in self._cells:
            index, old_count, old_weight = self._cells[key]
            count, weight = count + old_count, weight + old_weight
            self._write(table.offset + index * _CELL.size, _CELL.pack(*key, count, weight))
        else:
            index = self._append(table, *key, count, weight)
        self._cells[key] = index, count, weight

    def _merge_buckets(self) -> None:
        """Into the spare table, and then switch, so that one table is whole at every moment."""
        cells, self._cells = self._cells, {}
        self._set_count(self._cell_tables[(self._generation + 1) % 2], 0)
        for (stack, thread, metric, bucket), (_, count, weight) in cells.items():
            self._accumulate(self._generation + 1, (stack, thread, metric, bucket // 2), count, weight)
        self._generation += 1
        self._store("generation", self._generation)
        self._bucket //= 2

    def _text(self, text: str) -> int:
        if text not in self._texts.numbers:
            data = text.encode(errors="backslashreplace").replace(b"\0", b"") + b"\0"
            self._texts.numbers[text] = self._extend(self._texts, data)
        return self._texts.numbers[text]

    def _intern(self, table: _Table, *fields: int) -> int:
        if fields not in table.numbers:
            table.numbers[fields] = self._append(table, *fields)
        return table.numbers[fields]

    def _append(self, table: _Table, *fields: int) -> int:
        return self._extend(table, table.record.pack(*fields))

    def _extend(self, table: _Table, data: bytes) -> int:
        first, count = table.count, table.count + len(data) // table.record.size
        if count > table.capacity:
            self.note(layout.PROBLEM_JOURNAL_FULL)
            raise JournalFull
        while count * table.record.size > table.reserved:
            if not self._file.reserve(table.offset + table.reserved, _CHUNK):
                self.note(layout.PROBLEM_DISK_FULL)
                raise JournalFull
            table.reserved += _CHUNK
        self._write(table.offset + first * table.record.size, data)
        self._set_count(table, count)
        return first

    def _set_count(self, table: _Table, count: int) -> None:
        table.count = count
        self._store(f"tables.{table.number}.count", count)

    def _write(self, offset: int, data: bytes) -> None:
        """Not with `pack_into`, which clears its target first: a reader could see that."""
        self._file.bytes[offset : offset + len(data)] = data

    def _store(self, field: str, value: int | bytes) -> None:
        offset, kind = locate("journal_header", field)
        self._write(offset, pack(f"<{kind}", value))
