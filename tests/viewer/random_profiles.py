"""Seeded random profiles that have every figure, and random selections of any profile."""

import itertools
import random

from heatline.analysis.hosts import NodeNames
from heatline.analysis.selection import FramePath, Lane, Selection
from heatline.profiles import memory
from heatline.profiles import scope as scopes
from heatline.profiles.model import GPU_FILE, GpuMemory, Holding, Level, LinePeak, LiveMemory, Metric, Sample, Thread
from support.invented import Invented
from viewer.samples import LIBRARY, MB

_SOURCES = {name: "\n".join(f"{name[0]}_{number:02}()" for number in range(12)) for name in ("a.py", "b.py")}
_TIME = [Metric.PYTHON, Metric.NATIVE, Metric.SYSTEM, Metric.WAIT, Metric.GIL_WAIT, Metric.PREEMPTED, Metric.GC]
_BYTES = [Metric.ALLOC_NATIVE, Metric.ALLOC_PYTHON, Metric.COPY]
_GPU = [metric for metric in Metric if metric >= Metric.GPU]
_OPTIONAL_FIGURES = ["total_s", "total_wall_s", "peak_bytes", "gpu_peak_bytes", "inferred_s", "gc_s", "copy_bytes"]


def random_profile(seed):
    """With recursion and callbacks from a library, in up to three workers whose time buckets differ."""
    chance = random.Random(seed)
    run = Invented(_SOURCES)
    frames = [run.at(f"{file}_{n:02}", f"function_{n // 3}") for file in "ab" for n in range(8)]
    frames += [(LIBRARY, f"helper_{number}", 5) for number in range(4)]
    run.profile.processes.clear()
    for number in range(1 + seed % 3):
        labels = {"node": f"node-{number % 2}", "worker": f"rank {number}"} if seed % 2 else {}
        run.process = process = Invented(_SOURCES, pid=100 * (number + 1), **labels).process
        run.profile.processes.append(process)
        process.started_s, process.bucket_s = (0, 0.1) if number == 0 else (1.03717 * number, 0.0713)
        process.ended_s = process.started_s + 100 * process.bucket_s
        process.threads = [Thread(process.pid + index, name) for index, name in enumerate(("main", "helper"))]
        optional = [metrics for metrics in ([Metric.AWAIT], _BYTES, _GPU) if chance.random() < 0.7]
        process.measured = list(itertools.chain(_TIME, *optional))
        paths = list({tuple(chance.choices(frames, k=chance.randint(1, 5))): None for _ in range(80)})
        for path in paths * 3:
            _add_sample(run, chance, path)
        _add_lines_with_notes(run, chance)
        process.holdings = None
        if _BYTES in optional:
            _add_holdings(run, chance, paths[:25], process, Metric.ALLOC_NATIVE)
        if _GPU in optional:
            process.gpu_memory = GpuMemory()
            _add_holdings(run, chance, paths[25:40], process.gpu_memory, Metric.GPU_ALLOC)
    for process in run.profile.processes[: seed % 2 + 1]:
        process.resident_growth = _resident_growth(process)
    run.profile.wall_s *= 3 if seed % 3 == 2 else 1  # so that some idle time is left for waiting in the background
    run.profile.paused_s = chance.choice([0, 0, 1.5])
    run.profile.unmeasured = chance.sample(_OPTIONAL_FIGURES, 3) if seed % 4 == 3 else []
    return run.profile


def _add_sample(run, chance, path):
    metric = chance.choice(run.process.measured)
    weight = int(10 ** chance.uniform(5, 8.8))
    stack = run.stack([*path, (GPU_FILE, "kernel", 0)] if metric == Metric.GPU else path)
    inferred, exact = metric in (Metric.NATIVE, Metric.GPU) and chance.random() < 0.4, chance.random() < 0.3
    thread, bucket, count = chance.randrange(2), chance.randrange(100), chance.randint(1, 9)
    run.process.samples.append(Sample(stack, thread, metric, bucket, weight, count, inferred, exact))


def _add_lines_with_notes(run, chance):
    """One line imports, one waits for workers, one runs an event loop, and two wait in the background."""
    callees = [
        ("a_08", "<frozen importlib._bootstrap>", Metric.PYTHON),
        ("a_09", "/lib/python3.12/multiprocessing/pool.py", Metric.WAIT),
        ("a_10", "/lib/python3.12/asyncio/runners.py", Metric.WAIT),
        ("b_08", "/lib/python3.12/queue.py", Metric.WAIT),
    ]
    for text, file, metric in callees:
        for bucket in chance.sample(range(100), 4):
            run.spend(
                [run.at(text), (file, "_find_and_load" if "importlib" in file else "call", 7)],
                chance.uniform(0.01, 9 if text == "b_08" else 0.5),
                metric,
                bucket=bucket,
            )
    for bucket in range(100) if Metric.AWAIT in run.process.measured else ():
        run.spend([run.at("b_09")], run.process.bucket_s, Metric.AWAIT, bucket=bucket)


def _add_holdings(run, chance, paths, owner, metric):
    """Blocks that come and go, and one line that leaks."""
    step = chance.choice([MB // 2, 4 * MB])
    holdings = [Holding(run.stack("a_11"), 0, [Level(n, (n + 1) * step, (n + 1) * step) for n in range(100)])]
    for path in paths:
        size, (start, end) = int(10 ** chance.uniform(5, 8.3)), sorted(chance.sample(range(100), 2))
        lead, tail = chance.randrange(128), chance.randrange(128)
        levels = [Level(start, size, size + size // 4, lead, tail), Level(end, 0, size, tail, lead)]
        holdings.append(Holding(run.stack(path), 0, levels[: chance.randint(1, 2)]))
    for holding in holdings:
        first = holding.levels[0]
        run.process.samples.append(Sample(holding.stack, 0, metric, first.bucket, first.max_bytes, 1, exact=True))
    owner.holdings, owner.footprint = holdings, memory.combine(run.process, holdings).levels
    peak = max(owner.footprint, key=lambda level: level.max_bytes).bucket
    for holding in holdings:
        holding.at_peak_bytes = next((each.end_bytes for each in holding.levels[::-1] if each.bucket <= peak), 0)
    owner.line_peaks = [LinePeak("/project/a.py", line, chance.randint(20, 200) * MB) for line in range(1, 7)]
    owner.function_peaks = [(index, 500 * MB) for index in range(len(run.profile.functions))]


def _resident_growth(process):
    """Every other block was touched, and one stack with no allocation has pages too."""
    if not process.holdings:
        return None
    unallocated = {sample.stack for sample in process.samples} - {holding.stack for holding in process.holdings}
    holdings = [*process.holdings[::2], Holding(max(unallocated), 90 * MB, [Level(30, 90 * MB, 90 * MB)])]
    return LiveMemory(holdings=holdings, footprint=memory.combine(process, holdings).levels)


def random_selections(profile, seed):
    """The whole run, then a range, a thread, a process and a box of the flame graph, alone and together."""
    chance, nodes = random.Random(seed), NodeNames(profile)

    def a_range():
        start = chance.uniform(0, 0.6 * profile.wall_s)
        return start, start + chance.uniform(0.1, 0.4) * profile.wall_s

    def a_lane(whole):
        process = chance.choice(profile.processes)
        return Lane(nodes.of(process), process.pid, None if whole else chance.choice(process.threads).id)

    def a_box(**options):
        box = FramePath(path=(), **options)
        stack = chance.choice([each.stack for process in profile.processes for each in process.samples if each.stack])
        names, was_library = [], False
        for frame in _frames_of(profile, stack):
            function = profile.functions[frame.function]
            is_library = not scopes.includes_function(profile.scope, function)
            if not (box.folded and is_library and was_library):
                names.append((function.file, function.name, frame.line if box.by_line else function.first_line))
            was_library = is_library
        return FramePath(path=tuple((names[::-1] if box.inverted else names)[: chance.randint(1, 3)]), **options)

    return [
        Selection(),
        Selection(range=a_range()),
        Selection(lanes=(a_lane(whole=False),)),
        Selection(lanes=(a_lane(whole=True),)),
        Selection(range=a_range(), lanes=(a_lane(whole=True), a_lane(whole=False))),
        Selection(frame=a_box()),
        Selection(frame=a_box(inverted=True, folded=True)),
        Selection(range=a_range(), frame=a_box(by_line=True, folded=True)),
    ]


def _frames_of(profile, stack):
    """The outermost first."""
    frames = []
    while stack:
        frames.append(profile.frames[profile.stacks[stack].frame])
        stack = profile.stacks[stack].parent
    return frames[::-1]
