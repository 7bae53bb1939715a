"""Join journals into the profile's model, where equal functions, frames and stacks of all processes are one."""

import collections
import functools
import os
import platform

from heatline.agent.journal import reader as journals
from heatline.agent.journal.reader import Journal, Problem, Role
from heatline.profiles.model import (
    GPU_FILE,
    NO_STACK,
    Frame,
    Function,
    GpuMemory,
    Holding,
    Level,
    LinePeak,
    Metric,
    Process,
    Profile,
    Sample,
    Thread,
)
from heatline.profiles.numbering import Tables
from heatline.profiles.paths import real_path
from heatline.record.journal import kernel_names
from heatline.record.journal.source_mapping import Homes

_THREAD_NAMES = {Role.MAIN: "main", Role.PYTHON: "thread", Role.LIBRARY: "library", Role.MANY: "later threads"}
_THREAD_MACHINERY = ("/threading.py", "/concurrent/futures/thread.py")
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

    def add(self, journal: Journal, homes: Homes) -> Process:
        files = [resolve_file(journal.description.folder, name) for name in journal.files]
        functions = []
        for name, file, first_line, _, _ in journal.functions:
            path = homes.get((files[file], name, first_line), files[file])
            if path == GPU_FILE:
                name = kernel_names.readable(name)
            is_library = first_line == journals.LIBRARY_LINE
            functions.append(self._tables.function(Function(name, path, max(first_line, 0), is_library)))
        frames = [self._tables.frame(Frame(functions[f], journal.lines[line][1])) for f, line in journal.frames]
        stacks = self._tables.stacks(journal.stacks[1:], frames)

        process = self._new_process(journal)
        levels: _Levels = collections.defaultdict(lambda: collections.defaultdict(list))
        for stack, thread, metric, flags, bucket, count, weight, most in journal.cells:
            if metric >= journals.LIVE_METRIC:
                levels[metric][stack].append(Level(bucket, weight, most, count & 0xFF, count >> 8 & 0xFF))
            else:
                inferred, exact = bool(flags & journals.INFERRED_FLAG), bool(flags & journals.EXACT_FLAG)
                process.samples.append(
                    Sample(stacks[stack], thread, _METRICS[metric], bucket, weight, count, inferred, exact)
                )
        if Metric.ALLOC_PYTHON in process.measured:
            host = self._ledger(journal, journals.HOST, levels, functions, stacks)
            process.holdings, process.footprint = host.holdings, host.footprint
            process.line_peaks, process.function_peaks = host.line_peaks, host.function_peaks
        if Metric.GPU_ALLOC in process.measured:
            process.gpu_memory = self._ledger(journal, journals.DEVICE, levels, functions, stacks)
            process.gpu_memory.torch_allocated = levels[journals.TORCH_ALLOCATED_METRIC][NO_STACK]
            process.gpu_memory.torch_reserved = levels[journals.TORCH_RESERVED_METRIC][NO_STACK]
        self._name_threads(process, journal)
        self._profile.processes.append(process)
        return process

    def _new_process(self, journal: Journal) -> Process:
        has_watcher = Problem.NO_WATCHER not in journal.problems
        started_s = max(journal.started_ns - self._started_ns, 0) / 1e9
        return Process(
            host=platform.node(),
            pid=journal.pid,
            parent_pid=journal.parent_pid,
            name=journal.description.program,
            python=journal.description.python,
            started_s=started_s,
            ended_s=started_s + (journal.latest_ns - journal.started_ns) / 1e9,
            bucket_s=journal.bucket_ns / 1e9,
            measured=[metric for metric in journal.measured if has_watcher or metric not in _WATCHER_METRICS],
            threads=[Thread(tid, _THREAD_NAMES[Role(role)]) for tid, role in journal.threads],
            samples=[],
        )

    def _ledger(
        self, journal: Journal, space: int, levels: _Levels, functions: list[int], stacks: list[int]
    ) -> GpuMemory:
        """Two spellings of one path become one file here, and the sum of their peaks is still an upper bound."""
        line_peaks: collections.Counter[tuple[str, int]] = collections.Counter()
        for file, line in {(self._profile.functions[functions[f]].file, line) for f, line in journal.frames}:
            _, number, *peaks = journal.lines[line]
            line_peaks[file, number] += peaks[space]
        function_peaks: collections.Counter[int] = collections.Counter()
        for number, (_, _, _, *peaks) in zip(functions, journal.functions, strict=True):
            function_peaks[number] += peaks[space]
        at_peak = {stack: size for stack, its_space, size in journal.held_at_peak if its_space == space}
        by_stack = levels[journals.LIVE_METRIC + space]
        return GpuMemory(
            holdings=[Holding(stacks[stack], at_peak.get(stack, 0), held) for stack, held in by_stack.items()],
            line_peaks=[LinePeak(*line, peak) for line, peak in sorted(line_peaks.items()) if peak],
            function_peaks=[(number, peak) for number, peak in function_peaks.items() if peak],
            footprint=levels[journals.FOOTPRINT_METRIC + space][NO_STACK],
        )

    def _name_threads(self, process: Process, journal: Journal) -> None:
        """The recorder cannot see `Thread.name`, so a Python thread is named after the function that it runs."""
        unnamed = {index for index, (_, role) in enumerate(journal.threads) if role == Role.PYTHON}
        entry_point = functools.cache(self._entry_point)
        for sample in process.samples:
            if not unnamed:
                return
            if sample.thread in unnamed and sample.metric != Metric.AWAIT and (name := entry_point(sample.stack)):
                process.threads[sample.thread].name = name
                unnamed.remove(sample.thread)

    def _entry_point(self, stack: int) -> str | None:
        profile, name = self._profile, None
        while stack != NO_STACK:
            function = profile.functions[profile.frames[profile.stacks[stack].frame].function]
            if not function.native and not function.file.endswith(_THREAD_MACHINERY):
                name = function.name
            stack = profile.stacks[stack].parent
        return name
