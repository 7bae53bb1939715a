"""Each GPU finding is on its line, and the healthy form of the same code gets none."""

import json
import os
import sys

import pytest

from advice.programs import assert_findings
from heatline import advice
from heatline.profiles.model import Metric
from heatline.profiles.summary import Summary
from heatline.rewrite.interface import Launch, Supervisor
from heatline.rewrite.optimizer import optimize
from heatline.rewrite.spots import hot_spots
from rewrite.endpoint import ScriptedEndpoint, code
from rewrite.harness import running
from support.invented import Invented

MB = 1 << 20


def test_in_a_recorded_program(on_gpu):
    sync, copies, starved = assert_findings(
        on_gpu,
        """
        import time, toy
        def batches(count, seconds):
            for _ in range(count):
                time.sleep(seconds)
                yield
        toy.set_device()
        for _ in range(40):
            toy.launch("step", 0.015)
            toy.item()  # expect: hidden-sync
        for _ in range(40):
            toy.to_device(150_000_000)  # expect: repeated-transfers
        for _ in batches(40, 0.015):  # expect: starved-gpu
            toy.launch("step", 0.002)
        """,
    )
    assert sync["problem"].startswith("`.item()` waited for the GPU 40 times")
    assert "5.6 GB to the GPU, in 40 copies" in copies["problem"]
    assert starved["cost"]["text"].endswith("loading data")


def test_growing_memory(on_gpu):
    (growth,) = assert_findings(
        on_gpu,
        """
        import time, toy
        def train():
            weights, losses = toy.Tensor(300 << 20), []
            for _ in range(100):
                scratch = toy.Tensor(50 << 20)
                losses.append(toy.Tensor(4 << 20))  # expect: gpu-memory-growth
                time.sleep(0.008)
        train()
        """,
    )
    assert growth["cost"]["bytes"] > 300 * MB


SOURCE = """
def forward(x):
    for column in x.T:
        column.mul_(2)
def train(loader):
    for batch in loader:
        loss = forward(batch)
        scale = torch.tensor(2.0, device="cuda")
        total += loss.item()
        torch.cuda.synchronize()
        image = read_image(path)
        think()
rows = [row.sum() for row in table]
"""
TRAIN = "loss = forward"


class Training(Invented):
    def __init__(self, source=SOURCE, **options):
        super().__init__({"a.py": source}, **options)
        self.process.measured += [metric for metric in Metric if metric.name.startswith("GPU")]

    def path(self, text):
        if text == "column.mul_":
            return [self.at(TRAIN, "train"), self.at(text, "forward")]
        return [self.at(text, "train")] if isinstance(text, str) else text

    def host(self, where, seconds, metric=Metric.NATIVE):
        return self.spend(self.path(where), seconds, metric)

    def add(self, where, metric, weight, count):
        return self.spend(self.path(where), weight / 1e9, metric, step=weight / 1e9 / count)

    def launch(self, where, count, each_s, host_s):
        self.add(where, Metric.GPU_LAUNCH, count, count).add(where, Metric.GPU, count * each_s * 1e9, count)
        return self.host(where, host_s)

    def wait(self, where, count, seconds):
        return self.add(where, Metric.GPU_SYNC, seconds * 1e9, count).host(where, seconds)

    def findings(self):
        return advice.find(Summary(self.profile))

    def found(self):
        lines = SOURCE.lstrip("\n").split("\n")
        return [(each.rule, lines[each.line - 1].strip()) for each in self.findings()]


def test_tiny_kernels():
    inner = Training().launch("column.mul_", 500_000, 3e-6, host_s=8)
    assert inner.found() == [("tiny-kernels", "for column in x.T:")]
    (finding,) = inner.findings()
    assert finding.needs_model and finding.rewritable
    assert "500,000 kernels of 3.0 µs" in finding.problem and "19%" in finding.problem
    assert Training().launch(TRAIN, 500_000, 3e-6, host_s=8).found() == [("tiny-kernels", "for batch in loader:")]
    assert Training().launch("rows =", 500_000, 3e-6, host_s=8).findings()[0].line == 12
    assert Training().launch("column.mul_", 500_000, 15e-6, host_s=8).found() == []  # the device keeps busy
    assert Training().launch("column.mul_", 50_000, 50e-6, host_s=8).found() == []
    assert Training().launch(TRAIN, 5000, 3e-6, host_s=0.1).host("think", 8).found() == []
    assert Training().launch(TRAIN, 5000, 3e-6, host_s=8).found() == []
    assert Training().launch(TRAIN, 100_000, 3e-6, host_s=2).host("think", 6).findings()[0].cost.seconds == 2


@pytest.mark.long
def test_the_model_is_told_of_the_launches_and_its_answer_is_checked(heatline):
    script = heatline.write(
        """
        import torch
        def scale(rows):
            for row in rows:
                row.mul_(2)
            return rows
        print(scale(torch.rand(20_000, 4)).sum())
        """,
        "a.py",
    )
    profile = Training(script.read_text(), root=str(heatline.folder)).launch("row.mul_", 20_000, 3e-6, host_s=0.3)
    assert [each.rule for each in profile.findings()] == ["tiny-kernels"]
    spots = hot_spots(Summary(profile.profile), for_memory_too=False)
    launch = Launch(sys.executable, (str(script),), str(heatline.folder), dict(os.environ))
    with ScriptedEndpoint() as endpoint:
        answers = endpoint.answering(code("rows.mul_(3)"), code("rows.mul_(2)"))
        (outcome,) = optimize(spots, launch, running(launch), Supervisor(), **answers)
    assert outcome.rewrite.checked and outcome.rewrite.origin == "model" and len(outcome.refusals) == 1
    for told in ("20,000 kernel launches", "60 ms on the GPU", "device of the inputs"):
        assert told in json.dumps(endpoint.requests[0])


def test_hidden_sync():
    def waiting(where, count, kernel_s):
        return Training().launch(TRAIN, 100, kernel_s, host_s=0.2).wait(where, count, 8)

    assert "little to gain" in waiting("total +=", 100, 0.08).findings()[0].problem
    assert "idle for 50%" in waiting("total +=", 100, 0.08).host("think", 7.8).findings()[0].problem
    assert waiting("total +=", 3, 0.08).found() == waiting("synchronize", 100, 0.08).found() == []


def test_many_small_uploads():
    run = Training().host("scale =", 4).wait("scale =", 100_000, 1)
    run.add("scale =", Metric.GPU_TRANSFER, 1e8, 100_000).add("scale =", Metric.GPU_TO_DEVICE, 400_000, 100_000)
    assert [rule for rule, _ in run.found()] == ["repeated-transfers"]


def test_a_starved_device():
    def loading(where, kernel_s):
        return Training().launch(TRAIN, 100, kernel_s, host_s=1).host(where, 8, Metric.WAIT)

    assert loading("for batch", 0.02).found() == [("starved-gpu", "for batch in loader:")]
    assert loading("read_image", 0.02).found() == [("starved-gpu", "image = read_image(path)")]
    assert loading("for batch", 0.085).found() == []  # it loads while the device works
    assert loading("think", 0.02).found() == []
    worker = [Training().at("for batch", "train"), ("/lib/multiprocessing/process.py", "BaseProcess._bootstrap", 9)]
    assert Training().launch(TRAIN, 100, 0.02, host_s=2).host(worker, 16).found() == []
