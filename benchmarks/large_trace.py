"""Analyse PyTorch traces of 100 MB to 1 GB, against the time that `json.load` takes merely to load them.

Fails unless the largest takes no longer than that and stays within 1 GB of memory, and time grows linearly.
`json.load` needs about 5 GB for the largest; `--baseline-up-to MB` scales its time up from a smaller file instead.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from harness.timing import measure

MB = 1 << 20
MOST_MEMORY_MB = 1024
MOST_GROWTH = 1.25  # of the time for each MB, from the smallest file to the largest
LAYERS = 200
STEP_US = 100
KERNEL_US = 7.25

# One launch as Kineto writes it with stacks and shapes: frames, an operation, the runtime's call, a kernel, a flow.
EVENTS = """
  {
    "ph": "X", "cat": "python_function", "name": "model/layers.py(%(line)d): forward", "pid": 4121, "tid": 4121,
    "ts": %(start)d.125, "dur": 80.5,
    "args": {
      "Python parent id": 1, "Python id": %(id)d, "Ev Idx": %(id)d
    }
  },
  {
    "ph": "X", "cat": "python_function", "name": "<built-in method linear of type object at 0x7f%(id)010x>",
    "pid": 4121, "tid": 4121, "ts": %(start)d.625, "dur": 70.25,
    "args": {
      "Python parent id": %(id)d, "Python id": %(id)d, "Ev Idx": %(id)d
    }
  },
  {
    "ph": "X", "cat": "cpu_op", "name": "%(operation)s", "pid": 4121, "tid": 4121,
    "ts": %(called)d.375, "dur": 40.125,
    "args": {
      "External id": %(id)d,"Record function id": 0, "Concrete Inputs": ["", ""], "Input type": ["float", "float"],
      "Input Strides": [[512, 1], [1, 512]], "Input Dims": [[64, 512], [512, %(line)d]], "Ev Idx": %(id)d
    }
  },
  {
    "ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 4121, "tid": 4121,
    "ts": %(launched)d.5, "dur": 6.75,
    "args": {
      "External id": %(id)d, "cbid": 211, "correlation": %(id)d
    }
  },
  {
    "ph": "s", "id": %(id)d, "pid": 4121, "tid": 4121, "ts": %(launched)d.5,
    "cat": "ac2g", "name": "ac2g"
  },
  {
    "ph": "X", "cat": "kernel", "name": "void at::native::elementwise_kernel<%(line)d, float>(int, float*)",
    "pid": 0, "tid": 7, "ts": %(ran)d.875, "dur": %(kernel_us)s,
    "args": {
      "External id": %(id)d, "queued": 0, "device": 0, "context": 1, "stream": 7, "correlation": %(id)d,
      "registers per thread": 16, "shared memory": 0, "blocks per SM": 0.96, "grid": [128, 1, 1], "block": [128, 1, 1]
    }
  },
  {
    "ph": "f", "id": %(id)d, "pid": 0, "tid": 7, "ts": %(ran)d.875,
    "cat": "ac2g", "name": "ac2g", "bp": "e"
  },"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 300, 1024], metavar="MB")
    parser.add_argument("--baseline-up-to", type=int, default=sys.maxsize, metavar="MB")
    options = parser.parse_args()
    failures, rates, baseline_rate = [], [], 0.0
    print("    MB  kernels  analyze: CPU s  wall s  peak MB  json.load: CPU s")
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.json")
        for size in sorted(options.sizes):
            kernels = write_trace(trace, size * MB)
            cost = measure(sys.executable, "-m", "heatline", "analyze", trace, "--json", "--root", folder)
            report = json.loads(cost.output)
            if is_measured := size <= options.baseline_up_to or not baseline_rate:
                # It leaves at once, so that freeing the objects does not count.
                load = "import json, os, sys; kept = json.load(open(sys.argv[1])); os._exit(0)"
                baseline_rate = measure(sys.executable, "-c", load, trace).cpu_s / size
            print(
                f"{size:6} {kernels:8} {cost.cpu_s:15.1f} {cost.elapsed_s:7.1f} {cost.peak_mb:8.0f}"
                f" {baseline_rate * size:17.1f}{'' if is_measured else ' (scaled)'}"
            )
            if (report["op_count"], report["device_time_us"]) != (kernels, kernels * KERNEL_US):
                failures.append(f"{size} MB: the figures are wrong")
            if cost.peak_mb > MOST_MEMORY_MB:
                failures.append(f"{size} MB: more than {MOST_MEMORY_MB} MB of memory")
            rates.append(cost.cpu_s / size)
    if rates[-1] > baseline_rate:
        failures.append("slower than json.load on the largest")
    if rates[-1] > MOST_GROWTH * rates[0]:
        failures.append("time grows faster than size")
    print(*failures or ["All targets are met."], sep="\n")
    return bool(failures)


def write_trace(path: Path, size: int) -> int:
    """Returns the number of kernels."""
    number = 0
    with path.open("w") as file:
        size -= file.write('{"schemaVersion": 1, "deviceProperties": [{"id": 0, "name": "GPU"}], "traceEvents": [')
        while size > 0:
            number += 1
            start = 5_000_000_000_000 + number * STEP_US
            times = {"start": start, "called": start + 5, "launched": start + 20, "ran": start + 30}
            operation = ("aten::mm", "aten::add", "aten::relu", "aten::mul")[number % 4]
            facts = {"id": number, "line": number % LAYERS + 1, "operation": operation, "kernel_us": KERNEL_US}
            size -= file.write(EVENTS % (times | facts))
        file.write('{"name": "Record Window End", "ph": "i", "s": "g", "pid": "", "tid": "", "ts": 0}]}')
    return number


if __name__ == "__main__":
    sys.exit(main())
