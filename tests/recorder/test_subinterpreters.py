"""A sub-interpreter is recorded once, on its own lines, below the line that called it."""

import subprocess

import pytest

from support.running import cpu

pytestmark = pytest.mark.everywhere

WORKER = """
    import time
    def work():
        end = time.thread_time() + 0.3
        while time.thread_time() < end: sum(range(1000))  # @busy
        time.sleep(0.4)  # @wait
        return len(bytes(30 << 20))  # @memory
"""
START = """
    import os, sys, threading, time
    interpreters = __import__("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
    other = interpreters.create()
    code = f"import sys; sys.path.append({os.getcwd()!r}); import worker; print(worker.work(), flush=True)"
    def call():
        interpreters.run_string(other, code)  # @call
"""


@pytest.fixture(autouse=True)
def with_subinterpreters(python):
    if subprocess.call([python, "-c", "import sys; sys.exit(sys.version_info < (3, 12))"]):
        pytest.skip("before Python 3.12, a sub-interpreter's time goes to the line that called it")


@pytest.mark.smoke
@pytest.mark.parametrize("call", ["call()", "thread = threading.Thread(target=call); thread.start(); thread.join()"])
def test_its_costs_are_on_its_own_lines(recorder, call):
    worker = recorder.write(WORKER, "worker.py")
    run = recorder.assert_unchanged(
        f"{START}    {call}\n    interpreters.destroy(other)\n    time.sleep(0.4)  # @after"
    )
    assert (run.status, len(run.report["processes"])) == (0, 1)
    assert cpu(run.find("busy", worker)) == pytest.approx(0.3, rel=0.25)
    assert run.find("wait", worker)["wait_s"] == pytest.approx(0.4, rel=0.3)
    assert run.find("memory", worker)["peak_bytes"] == pytest.approx(30 << 20, rel=0.05)
    assert run["call"]["total_s"] > 0.25
    assert run["after"]["wait_s"] == pytest.approx(0.4, rel=0.3)


def test_the_portable_recorder_does_not_look_while_one_exists(recorder, with_gil):
    recorder.write(WORKER, "worker.py")
    run = recorder.run(
        f"{START}    call(); interpreters.destroy(other); time.sleep(0.4)  # @after", "--recorder=portable"
    )
    assert (run.status, run.stderr, len(run.report["processes"])) == (0, "", 1)
    assert "while a sub-interpreter existed" in run.warnings
    assert run["after"]["wait_s"] == pytest.approx(0.4, rel=0.3)
