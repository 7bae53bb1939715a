"""Findings do not suggest what the code has already."""

import pytest

from heatline import advice
from heatline.advice.evidence import Evidence
from heatline.advice.rules import gpu_memory_growth
from heatline.advice.settings import Setting
from heatline.profiles.model import Metric
from heatline.profiles.summary import Summary
from heatline.source.syntax import Span
from support.invented import Invented

OPTIONS = ("num_workers", "persistent_workers", "pin_memory")
LOOP = "def train(loader):\n    for n, batch in enumerate(loader):\n        step(batch)\n"


class OnGpu(Invented):
    def __init__(self, **files):
        super().__init__({f"{name}.py": text for name, text in files.items()})
        self.process.measured += [metric for metric in Metric if metric.name.startswith("GPU")]

    def add(self, where, metric, weight, count):
        return self.spend(where, weight / 1e9, metric, step=weight / 1e9 / count)

    def launch(self, count, each_s, host_s):
        self.add("step(", Metric.GPU_LAUNCH, count, count).add("step(", Metric.GPU, count * each_s * 1e9, count)
        return self.spend("step(", host_s, Metric.NATIVE)

    def advice(self, rule):
        (text,) = (each.advice for each in advice.find(Summary(self.profile)) if each.rule == rule)
        return text


def named(words, text):
    return [word for word in words if word in text]


def starved(set_up, *library):
    run = OnGpu(train=LOOP, main=set_up).launch(100, 0.02, host_s=1)
    return run.spend([run.at("for n,"), *library], 8, Metric.WAIT).advice("starved-gpu")


@pytest.mark.parametrize(
    ("set_up", "suggested"),
    [
        ("train(DataLoader(data))", OPTIONS),
        ("train(DataLoader(data, num_workers=0))", OPTIONS),
        ("train(DataLoader(data, num_workers=4))", OPTIONS[1:]),
        ("slow = DataLoader(a)\nfast = DataLoader(b, num_workers=4, pin_memory=True)\ntrain(slow)", OPTIONS),
        ("slow = DataLoader(a)\nfast = DataLoader(b, num_workers=4, pin_memory=True)\ntrain(fast)", OPTIONS[1:2]),
        ("more = dict(num_workers=4, persistent_workers=True)\ntrain(DataLoader(data, **more))", OPTIONS[2:]),
        ("train(make(num_workers=4, pin_memory=True, persistent_workers=True))", []),
    ],
)
def test_a_loader_is_told_only_of_the_options_that_it_lacks(set_up, suggested):
    assert named(OPTIONS, starved(set_up)) == list(suggested)


@pytest.mark.parametrize(
    ("set_up", "iterator", "is_suggested"),
    [
        ("train(library.loader())", "_MultiProcessingDataLoaderIter", False),
        ("train(DataLoader(data, num_workers=args.workers))", "_SingleProcessDataLoaderIter", True),
    ],
)
def test_the_stack_says_whether_it_had_workers(set_up, iterator, is_suggested):
    frame = ("/site-packages/torch/utils/data/dataloader.py", f"{iterator}._next_data", 9)
    assert ("num_workers" in starved(set_up, frame)) == is_suggested


def test_tensorflow_is_told_of_its_own_pipeline():
    words = ["DataLoader", "num_parallel_calls", "prefetch"]
    assert named(words, starved("import tensorflow\ntrain(data.map(f))")) == words[1:]
    assert named(words, starved("import tensorflow\ntrain(data.map(f).prefetch(2))")) == words[1:2]


@pytest.mark.parametrize(
    ("copy", "set_up", "suggested"),
    [
        ("x.cuda()", "y.cuda(non_blocking=True)", ["pinned", "non_blocking"]),
        ("x.cuda(non_blocking=True)", "", ["pinned"]),
        ("x.cuda(non_blocking=True)", "DataLoader(data, pin_memory=True)", []),
    ],
)
def test_copies(copy, set_up, suggested):
    run = OnGpu(train=f"for x in batches:\n    {copy}\n", main=set_up).spend("x.cuda", 8, Metric.NATIVE)
    run.add("x.cuda", Metric.GPU_TRANSFER, 6e9, 100).add("x.cuda", Metric.GPU_TO_DEVICE, 1e10, 100)
    assert named(["pinned", "non_blocking"], run.advice("repeated-transfers")) == suggested


@pytest.mark.parametrize(
    ("set_up", "suggested"),
    [
        ("import torch", ["torch.compile", "CUDA graph"]),
        ("import torch\nmodel = torch.compile(model)", ["CUDA graph"]),
        ("from torch.cuda import CUDAGraph\ngraph = CUDAGraph()", ["torch.compile"]),
    ],
)
def test_tiny_kernels(set_up, suggested):
    run = OnGpu(train=LOOP, main=set_up).launch(200_000, 3e-6, host_s=8)
    assert named(["torch.compile", "CUDA graph"], run.advice("tiny-kernels")) == suggested


@pytest.mark.parametrize(
    ("code", "has_graph"),
    [
        ("kept.append(model(x))", True),
        ("kept.append(model(x).detach())", False),
        ("with torch.no_grad():\n    kept.append(model(x))", False),
        ("@torch.inference_mode()\ndef run():\n    kept.append(model(x))", False),
        ("with torch.no_grad():\n    pass\nkept.append(model(x))", True),
    ],
)
def test_growing_memory(code, has_graph):
    summary = Summary(OnGpu(train=f"import torch\n{code}\n").spend("kept", 1).profile)
    (row,) = summary.lines
    row.gpu_leak_bytes = 1 << 30
    (finding,) = gpu_memory_growth.find(Evidence(summary))
    assert named(["detach", "no_grad"], finding.advice) == ["detach", "no_grad"] * has_graph


@pytest.mark.parametrize(("size", "is_set"), [("1", False), ("50", True), ("len(tasks) // 8", True)])
def test_chunks_of_one_task_are_no_chunks(size, is_set):
    run = Invented({"job.py": f"with Pool() as pool:\n    pool.map(f, tasks, chunksize={size})\n"})
    assert (Setting.CHUNKS in Evidence(Summary(run.profile)).settings_at(Span("/project/job.py", 1, 2))) == is_set
