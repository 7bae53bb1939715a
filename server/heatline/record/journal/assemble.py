"""Join journals into the profile's model, where equal functions, frames and stacks of all processes are one."""

import collections
import functools
import os
import platform
from collections.abc import Mapping

from msgspec.structs import asdict

from heatline.agent.journal import layout
from heatline.agent.journal.enums import FunctionKind, Problem
from heatline.agent.journal.reader import Journal
from heatline.profiles import memory
from heatline.profiles.model import (
    NO_STACK,
    Frame,
    Function,
    GpuMemory,
    Holding,
    Level,
    LinePeak,
    LiveMemory,
    Metric,
    Process,
    Profile,
    Sample,
)
from heatline.profiles.numbering import Tables
from heatline.profiles.paths import real_path
from heatline.record.journal import contents, kernel_names, naming, resident
from heatline.record.journal.origins import JournalStacks, Origins

_WATCHER_METRICS = (Metric.WAIT, Metric.GIL_WAIT, Metric.AWAIT)
_METRICS = tuple(Metric)

_Levels = dict[int, dict[int, list[Level]]]  # by the journal's metric and stack


@functools.lru_cache(maxsize=1 << 16)
def resolve_file(folder: str, name: str) -> str:
    """A code object's file name as a real path. Names such as `<string>` stay as they are."""
    if name.startswith("<"):
        return name
    parent, last = os.path.split(os.path.join(folder, name))
    path = os.path.join(_real_folder(parent), last)  # files are many, and share few folders
    return real_path(path) if os.sep != "/" or last in ("", ".", "..") or os.path.islink(path) else path


_real_folder = functools.lru_cache(maxsize=1 << 12)(real_path)


class Assembler:
    def __init__(self, profile: Profile, started_ns: int) -> None:
        self._profile = profile
        self._started_ns = started_ns
        self._tables = Tables(profile)
        self._origins = Origins(profile, self._tables)

    def add(self, journal: Journal, real_files: Mapping[tuple[str, str, int], str]) -> Process:
        """`real_files` has the true file of code that ran under a placeholder, by that, its name and its first line."""
        files = [resolve_file(journal.description.folder, name) for name in journal.files]
        functions = []
        for name, file, first_line, kind, _ in journal.functions:
            path = real_files.get((files[file], name, first_line), files[file])
            if kind == FunctionKind.KERNEL:
                name = kernel_names.readable(name)
            is_native = kind in (FunctionKind.LIBRARY, FunctionKind.KERNEL)
            functions.append(self._tables.function(Function(name, path, first_line, is_native)))
        frames = [
            self._tables.frame(Frame(functions[f.function], journal.lines[f.line].number)) for f in journal.frames
        ]
        stacks = self._origins.stacks_of(journal, frames)

        process = self._new_process(journal)
        levels: _Levels = collections.defaultdict(lambda: collections.defaultdict(list))
        samples: dict[tuple[int, ...], Sample] = {}  # stacks that differ only in their origin may become one
        for stack, thread, metric, flags, bucket, count, weight, most in journal.cells:
            if metric >= layout.METRIC_LIVE:
                levels[metric][stack].append(Level(bucket, weight, most, count & 0xFF, count >> 8 & 0xFF))
                continue
            placed, is_handed_over = stacks.place(stack, is_wait=metric in _WATCHER_METRICS)
            inferred, exact = is_handed_over or bool(flags & layout.CELL_INFERRED), bool(flags & layout.CELL_EXACT)
            sample = Sample(placed, thread, _METRICS[metric], bucket, weight, count, inferred, exact)
            if (same := samples.setdefault((placed, thread, metric, bucket, inferred, exact), sample)) is not sample:
                same.weight += weight
                same.count += count
        process.samples = list(samples.values())
        if Metric.ALLOC_PYTHON in process.measured:
            host = self._live_memory(journal, process, layout.SPACE_HOST, levels, functions, stacks)
            process.holdings, process.footprint = host.holdings, host.footprint
            process.line_peaks, process.function_peaks = host.line_peaks, host.function_peaks
        if journal.resident["total"]:
            process.resident_growth = self._live_memory(
                journal, process, layout.SPACE_RESIDENT, levels, functions, stacks
            )
            process.resident_parts = resident.parts_of(journal)
        if Metric.GPU_ALLOC in process.measured:
            device = self._live_memory(journal, process, layout.SPACE_DEVICE, levels, functions, stacks)
            process.gpu_memory = GpuMemory(**asdict(device))
            process.gpu_memory.torch_allocated = levels[layout.METRIC_TORCH_ALLOCATED][NO_STACK]
            process.gpu_memory.torch_reserved = levels[layout.METRIC_TORCH_RESERVED][NO_STACK]
        process.threads = naming.threads(journal, self._profile, process.samples)
        self._profile.processes.append(process)
        return process

    def _new_process(self, journal: Journal) -> Process:
        has_watcher = Problem.NO_WATCHER not in journal.problems
        started_s = max(journal.started_ns - self._started_ns, 0) / 1e9
        return Process(
            host=platform.node(),
            pid=journal.pid,
            parent_pid=journal.parent_pid,
            name=naming.process_name(journal),
            python=journal.description.python,
            started_s=started_s,
            ended_s=started_s + (journal.latest_ns - journal.started_ns) / 1e9,
            bucket_s=journal.bucket_ns / 1e9,
            measured=[metric for metric in journal.measured if has_watcher or metric not in _WATCHER_METRICS],
            threads=[],
            samples=[],
        )

    def _live_memory(
        self,
        journal: Journal,
        process: Process,
        space: int,
        levels: _Levels,
        functions: list[int],
        stacks: JournalStacks,
    ) -> LiveMemory:
        """Two spellings of one path become one file here, and the sum of their peaks is still an upper bound."""
        line_peaks: collections.Counter[tuple[str, int]] = collections.Counter()
        for file, line in {(self._profile.functions[functions[f.function]].file, f.line) for f in journal.frames}:
            line_peaks[file, journal.lines[line].number] += journal.lines[line].peak_bytes[space]
        function_peaks: collections.Counter[int] = collections.Counter()
        for number, function in zip(functions, journal.functions, strict=True):
            function_peaks[number] += function.peak_bytes[space]
        # Another process's line had no gauge here, but holds no more than all that was handed over did.
        for origin, marker in stacks.from_other_processes.items():
            frames = [self._profile.frames[frame] for frame, _ in self._origins.frames_of(origin)]
            line_peaks[self._profile.functions[frames[1].function].file, frames[1].line] += function_peaks[marker]
            for number in {frame.function for frame in frames}:
                function_peaks[number] += function_peaks[marker]
        at_peak = {stack: size for stack, its_space, size in journal.held_at_peak if its_space == space}
        kinds = contents.by_stack(journal) if space == layout.SPACE_HOST else {}
        holdings = collections.defaultdict(list)
        for stack, held in levels[layout.METRIC_LIVE + space].items():
            placed, _ = stacks.place(stack)
            holdings[placed].append(Holding(placed, at_peak.get(stack, 0), held, kinds.get(stack, [])))
        return LiveMemory(
            holdings=[_as_one(process, parts) for parts in holdings.values()],
            line_peaks=[LinePeak(*line, peak) for line, peak in sorted(line_peaks.items()) if peak],
            function_peaks=[(number, peak) for number, peak in function_peaks.items() if peak],
            footprint=levels[layout.METRIC_FOOTPRINT + space][NO_STACK],
        )


def _as_one(process: Process, parts: list[Holding]) -> Holding:
    if len(parts) == 1:
        return parts[0]
    at_peak, kinds = sum(part.at_peak_bytes for part in parts), [each for part in parts for each in part.contents]
    return Holding(parts[0].stack, at_peak, memory.combine(process, parts).levels, kinds)
