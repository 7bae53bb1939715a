"""Profiles and a trace with known figures. `python -m lsp.samples FOLDER` writes them for the tests in VS Code."""

import copy
import json
import sys
from pathlib import Path

import msgspec

from heatline.profiles.model import Metric
from heatline.profiles.paths import real_path
from lsp.profiles import BUCKETS, MB, SOURCE, ProfileBuilder, in_main

MODEL = """\
import functools

@functools.cache
def forward(x):
    for _ in range(300):
        x = x + 1
    return x

def loss(x):
    return x @ x
"""


def kineto_trace(file):
    """`forward` launches 300 kernels of 1 µs, 100 µs apart, and `loss` one of 900 µs."""

    def event(category, name, start, duration, pid=1, **args):
        span = {"ph": "X", "ts": start, "dur": duration}
        return span | {"cat": category, "name": name, "pid": pid, "tid": 7, "args": args}

    events = [
        event("python_function", f"{file}(3): forward", 0, 30_000),
        event("python_function", f"{file}(9): loss", 30_010, 1_000),
    ]
    launches = [("add", 10 + 100 * number, 1) for number in range(300)] + [("mm", 30_020, 900)]
    for number, (name, start, duration) in enumerate(launches, 1):
        ids = {"correlation": number, "External id": number}
        events += [
            event("cpu_op", f"aten::{name}", start, 20, **{"External id": number}),
            event("cuda_runtime", "cudaLaunchKernel", start + 5, 5, **ids),
            event("kernel", f"{name}_kernel", start + 15, duration, pid=0, device=0, stream=7, **ids),
        ]
    return json.dumps({"schemaVersion": 1, "deviceProperties": [{"id": 0, "name": "H100"}], "traceEvents": events})


def cluster_job(file):
    """Node a is in `crunch` for the first half of the run, and launches a kernel there. Node b sorts in the second."""
    builder, crunching = ProfileBuilder(file), (*in_main(11), ("crunch", 6))
    first = builder.process
    first.node, first.worker = "a", "rank 0"
    second = msgspec.structs.replace(copy.deepcopy(first), pid=2, node="b", worker="rank 1")
    builder.profile.processes.append(second)
    builder.hold(92 * MB, *in_main(10)).hold_on_gpu(2048 * MB, *in_main(10))
    for builder.bucket in range(BUCKETS // 2):
        builder.spend(Metric.PYTHON, 0.25, *crunching).launch("gemm", 0.2, *crunching, count=20)
    builder.process = second
    for builder.bucket in range(BUCKETS // 2, BUCKETS):
        builder.spend(Metric.NATIVE, 0.25, *in_main(12))
    return builder


def speedscope_file(file):
    """As py-spy writes one: 750 ms on line 11, and 250 ms on line 12."""
    frames = [{"name": "main", "file": real_path(file), "line": line} for line in (11, 12)]
    track = {"type": "sampled", "name": "MainThread", "unit": "seconds", "startValue": 0, "endValue": 1}
    document = {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": "py-spy@0.4.1",
        "shared": {"frames": frames},
        "profiles": [track | {"samples": [[0]] * 75 + [[1]] * 25, "weights": [0.01] * 100}],
    }
    return json.dumps(document)


def write_samples(folder):
    (folder / "job.py").write_text(SOURCE)
    (folder / "spy.json").write_text(speedscope_file(folder / "job.py"))
    cluster_job("/home/cluster/checkout/job.py").save(folder / "job.heatline")
    (folder / "model.py").write_text(MODEL)
    (folder / "capture.json").write_text(kineto_trace("model.py"))


if __name__ == "__main__":
    write_samples(Path(sys.argv[1]))
