"""What a process pool did while some lines were using it: its tasks, and the overhead around them."""

import enum
from dataclasses import dataclass

from msgspec.structs import replace

from heatline.profiles.costs import CPU, Costs
from heatline.profiles.handover import HANDOVER
from heatline.profiles.model import Function, Process, Profile, Sample

POOL_FILES = (
    "/multiprocessing/",
    "/concurrent/futures/process.py",
    "/concurrent/futures/_base.py",
    "/joblib/",
    "/loky/",
)
_TRANSPORT_FILES = ("/queues.py", "/connection.py", "/reduction.py", "/synchronize.py")
_LAUNCH_FILES = ("/popen_", "/spawn.py", "/forkserver.py", "/resource_tracker.py")
_WORKER_STARTS = ("_bootstrap", "spawn_main")
_TASK_LOOPS = ("worker", "_process_worker")


class _On(enum.IntFlag):
    """What a stack has on it."""

    LINES = enum.auto()
    POOL = enum.auto()
    WORKER_START = enum.auto()
    TASK_LOOP = enum.auto()
    TRANSPORT = enum.auto()
    HANDOVER = enum.auto()
    LAUNCH = enum.auto()


_MARKS_BY_NAME = dict.fromkeys(_WORKER_STARTS, _On.WORKER_START) | dict.fromkeys(_TASK_LOOPS, _On.TASK_LOOP)


@dataclass(frozen=True)
class PoolUse:
    elapsed_s: float  # that the lines spent in the pool's calls
    tasks_s: float  # elapsed in the tasks, summed over workers: about what one process would need
    overhead_s: float  # CPU time for pickling and passing data, and for starting workers if no other tasks repay that


def is_in_pool(function: Function) -> bool:
    return any(part in function.file for part in POOL_FILES)


def starts_process(function: Function) -> bool:
    """A forked worker keeps its parent's frames, so what lies on top of this one happened in another process."""
    return bool(_mark(function) & _On.WORKER_START)


def starts_worker(function: Function) -> bool:
    """What lies on top of this frame happened in another process or thread."""
    return function == HANDOVER or starts_process(function)


def measure_pool(profile: Profile, file: str, first_line: int, last_line: int) -> PoolUse | None:
    """None unless these lines used a pool whose workers were recorded."""
    marks = _mark_stacks(profile, file, range(first_line, last_line + 1))
    calling, tasks, other_tasks, starting, passing = (Costs() for _ in range(5))
    busy: set[tuple[float, float]] = set()
    for process in profile.processes:
        for sample in process.samples:
            if marks[sample.stack] & (_On.LINES | _On.POOL | _On.WORKER_START | _On.HANDOVER) == _On.LINES | _On.POOL:
                calling.add_sample(sample)
                busy.add(_period(process, sample))
    has_workers = False
    for process in profile.processes:
        is_worker = any(marks[sample.stack] & _On.WORKER_START for sample in process.samples)
        periods = {_period(process, sample) for sample in process.samples}
        meanwhile = {(start, end) for start, end in periods if any(start < to and since < end for since, to in busy)}
        has_workers |= is_worker and bool(meanwhile)
        for sample in process.samples if meanwhile else ():
            mark, is_meanwhile = marks[sample.stack], _period(process, sample) in meanwhile
            if is_worker and mark & (_On.TASK_LOOP | _On.TRANSPORT) == _On.TASK_LOOP:
                # A task that was put on the line that submitted it is inferred, yet took its time on this thread.
                measured = replace(sample, inferred=False) if mark & _On.HANDOVER else sample
                (tasks if is_meanwhile else other_tasks).add_sample(measured)
            elif is_meanwhile and mark & _On.POOL and sample.metric in CPU:
                is_starting = mark & (_On.LAUNCH | _On.TASK_LOOP) == _On.LAUNCH
                (starting if is_starting else passing).add_sample(sample)
    # The first line to use a pool starts its workers, but for the tasks of all the lines that follow.
    overhead_s = passing.cpu_s + max(starting.cpu_s - other_tasks.wall_s, 0)
    return PoolUse(calling.wall_s, tasks.wall_s, overhead_s) if has_workers else None


def _period(process: Process, sample: Sample) -> tuple[float, float]:
    start = process.started_s + sample.bucket * process.bucket_s
    return start, start + process.bucket_s


def _mark_stacks(profile: Profile, file: str, lines: range) -> list[int]:
    by_function = [_mark(function) for function in profile.functions]
    marks = [0]
    for stack in profile.stacks[1:]:
        frame = profile.frames[stack.frame]
        mark = marks[stack.parent] | by_function[frame.function]
        if frame.line in lines and profile.functions[frame.function].file == file:
            mark |= _On.LINES
        marks.append(mark)
    return marks


def _mark(function: Function) -> int:
    if not is_in_pool(function):
        return _On.HANDOVER if function == HANDOVER else 0
    mark = _On.POOL | _MARKS_BY_NAME.get(function.name.rpartition(".")[2], 0)
    if function.file.endswith("/multiprocessing/process.py") and function.name.rpartition(".")[2] == "run":
        mark |= _On.TASK_LOOP  # the target of a plain `Process` is its one task
    if any(part in function.file for part in _LAUNCH_FILES):
        mark |= _On.LAUNCH
    return mark | _On.TRANSPORT if function.file.endswith(_TRANSPORT_FILES) else mark
