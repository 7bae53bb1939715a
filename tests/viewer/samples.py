"""What the browser tests show: invented, so that every figure is known."""

import json
import random

from heatline.errors import Notice
from heatline.profiles.model import (
    GPU_FILE,
    Device,
    GpuMemory,
    Holding,
    Level,
    Metric,
    Reading,
    Sample,
    Thread,
    Variable,
)
from support.invented import Invented

MB = 1 << 20
GPU_TIME = [metric for metric in Metric if Metric.GPU <= metric < Metric.GPU_ALLOC]  # measured together
MARKUP = "</script><img src=x onerror=alert(1)><!--"
SHOP = """
    def search(orders, stock):
        found = []
        for product in orders:
            if product in stock:
                found.append(product)

    def load():
        return parse(read())

    def send():
        time.sleep(2)

    def main():
        data = load()
        search(data, [str(n) for n in range(9000)])
        model(data)
"""
LIBRARY = "/env/site-packages/parser/core.py"


def shop(search_s=4.0, load_s=2.0, **labels):
    """The first half of ten seconds loads, and the second searches while another thread sleeps."""
    run = Invented({"shop.py": SHOP}, **labels)
    loading = [run.at("data = load()", "main"), run.at("return parse", "load")]
    parsing = [*loading, (LIBRARY, "parse", 10), (LIBRARY, "tokenise", 20)]
    searching = [run.at("search(data", "main"), run.at("if product in", "search")]
    run.process.threads.append(Thread(101, "sender"))
    for bucket in range(50):
        run.spend(parsing, load_s / 50, Metric.NATIVE, bucket=bucket)
        run.spend(searching, search_s / 50, bucket=50 + bucket)
        run.spend([run.at("time.sleep", "send")], 0.04, Metric.WAIT, bucket=50 + bucket, thread=1)
    run.hold(loading, 300 * MB)
    run.process.samples.append(Sample(run.stack(loading), 0, Metric.COPY, 0, 64 * MB, 64))
    run.profile.variables = [Variable("data", "list", 290 * MB, "/project/shop.py", 14)]
    run.process.resident = [(0.0, 20 * MB), (5.0, 340 * MB)]

    launching = [run.at("model(data)", "main")]
    run.process.measured += [*GPU_TIME, Metric.GPU_ALLOC]
    run.spend([*launching, (GPU_FILE, "gemm_kernel", 0)], 1.5, Metric.GPU, bucket=90)
    held = [Level(90, 128 * MB, 128 * MB)]
    run.process.gpu_memory = GpuMemory(holdings=[Holding(run.stack(launching), 128 * MB, held)], footprint=held)
    readings = [Reading(second, 0.75 * (second == 9), 500 * MB) for second in range(11)]
    run.profile.devices = [Device(host="here", index=0, name="Invented GPU", total_bytes=None, readings=readings)]
    return run.profile


def marked_up(seconds=3.0):
    name = f"{MARKUP}.py".replace("/", "")
    run = Invented({name: f"text = '{MARKUP}'"}, worker=MARKUP, node=MARKUP)
    run.profile.warn(Notice("markup", MARKUP))
    run.process.threads[0].name = MARKUP
    run.process.measured += GPU_TIME
    place = run.at("text", MARKUP)
    run.spend([place], seconds).spend([place, (GPU_FILE, MARKUP, 0)], 1, Metric.GPU).hold([place], 50 * MB)
    return run.profile


def estimated():
    """Three samples on one line, and time that is a tenth inferred on another."""
    run = Invented({"guess.py": "brief()\nthreaded()"}, wall_s=1)
    run.spend("brief", 0.012).spend("threaded", 0.9, Metric.NATIVE).spend("threaded", 0.1, Metric.NATIVE, inferred=True)
    return run.profile


AWKWARD = """
    def burn(n):
        return sum(i * i for i in range(n))
    def order(rows):
        return sorted(rows, key=lambda row: row[1])
    def nap():
        time.sleep(0.3)
    def deep(n):
        return deep(n - 1) if n else burn(9)
"""


def awkward():
    """Lines that hold two functions, a stack that is deeper than a screen, and a sleep that is all in one bucket."""
    run = Invented({"awkward.py": AWKWARD})
    for name, inner, around, seconds in (("burn", "<genexpr>", "sum(", 3), ("order", "<lambda>", "sorted(", 1)):
        outer, inside = run.at(around, name), run.at(around, f"{name}.<locals>.{inner}")
        run.stack([inside])  # a recorder may meet the inner frame first
        nested = [inside] * (name == "burn")  # as with one generator expression in another
        run.spend([*[run.at("deep(n - 1)", "deep")] * 40 * (name == "burn"), outer, inside, *nested], seconds)
    run.spend([run.at("time.sleep", "nap")], 0.3, Metric.WAIT, bucket=30)
    return run.profile


def lumpy():
    """A file with a long path, and a thread that waits all along but is looked at only in every fourth bucket."""
    run = Invented({"a_package/with_a/rather/long_module_name.py": "start()\n" * 999 + "wait()"})
    for bucket in range(0, 100, 4):
        run.spend("wait()", 0.4 if bucket else 0.1, Metric.WAIT, bucket=bucket)
    return run.profile


def tangled():
    """Random stacks, with recursion and callbacks from a library, in two processes whose buckets differ."""
    chance = random.Random(3)
    sources = {"tangle.py": "\n".join(f"line_{number:02}()" for number in range(12))}
    run = Invented(sources)
    frames = [run.at(f"line_{number:02}", f"function_{number // 3}") for number in range(12)]
    frames += [(LIBRARY, f"helper_{number}", 5) for number in range(4)]
    first, second = run.process, Invented(sources, pid=200).process
    second.started_s, second.bucket_s = 2.03, 0.07
    run.profile.processes.append(second)
    for run.process in (first, second):
        run.process.threads.append(Thread(run.process.pid + 1, "helper"))
        paths = {tuple(chance.choices(frames, k=chance.randint(1, 6))): None for _ in range(300)}
        for path in paths:
            metric = chance.choice([Metric.PYTHON, Metric.NATIVE, Metric.SYSTEM, Metric.WAIT])
            run.spend(path, chance.uniform(0.01, 0.1), metric, bucket=chance.randrange(100), thread=chance.randrange(2))
        live = [0] * 100
        for path in list(paths)[:60]:
            stack, size, (start, end) = (
                run.stack(path),
                chance.randint(3, 30) * MB,
                sorted(chance.sample(range(100), 2)),
            )
            run.process.samples.append(Sample(stack, 0, Metric.ALLOC_NATIVE, start, size, 1, exact=True))
            run.process.holdings.append(Holding(stack, 0, [Level(start, size, size), Level(end, 0, size)]))
            live[start : end + 1] = [held + size for held in live[start : end + 1]]
        run.process.footprint = [Level(bucket, held, held) for bucket, held in enumerate(live)]
    return run.profile


TRAINING = "def step():\n    pass\n"


def kineto(kernel="gemm_kernel", operation="aten::mm", last="relu"):
    """`step` launches kernels over 1,000 µs. From 300 to 700 the device waits for the host."""

    def event(category, name, start, duration, thread=1, **arguments):
        process = 0 if category == "kernel" else 9
        times = {"ts": 5000 + start, "dur": duration}
        return {"ph": "X", "cat": category, "name": name, "pid": process, "tid": thread, **times, "args": arguments}

    events = [
        event("python_function", "train.py(1): step", 0, 1000),
        event("python_function", "nn.Module: Encoder_0", 1, 900),
    ]
    work = [
        (kernel, operation, 10, 100, 200),
        (kernel, operation, 650, 700, 200),
        (last, f"aten::{last}", 800, 900, 100),
    ]
    for link, (name, caller, launch, start, duration) in enumerate(work, 1):
        events += [
            event("cpu_op", caller, launch, 30),
            event("cuda_runtime", "cudaLaunchKernel", launch + 5, 10, correlation=link),
            event("kernel", name, start, duration, 7, correlation=link, device=0, stream=7),
        ]
    return json.dumps({"schemaVersion": 1, "traceEvents": events})


def graph():
    nodes = [
        ("input", "Placeholder", []),
        ("encoder/dense/MatMul", "MatMul", ["input"]),
        ("encoder/dense/Relu", "Relu", ["encoder/dense/MatMul"]),
        ("encoder/<b>norm", "Mul", ["encoder/dense/Relu"]),
        ("head/Softmax", "Softmax", ["encoder/<b>norm"]),
    ]
    fields = ((name, kind, "".join(f'  input: "{each}"\n' for each in inputs)) for name, kind, inputs in nodes)
    return "".join(f'node {{\n  name: "{name}"\n  op: "{kind}"\n{inputs}}}\n' for name, kind, inputs in fields)
