"""Pausing a run, and looking at one that is still going."""

import pytest

from support.running import MB, Run, assert_refused, cpu, eventually

pytestmark = pytest.mark.everywhere

# It does each stage when it reads a line, and answers with the CPU time that the stage took.
STAGES = """
    import os, sys, time
    def spin():
        start = time.thread_time()
        while time.thread_time() - start < 0.5: sum(range(2000))
        print(time.thread_time() - start, flush=True)
    print(os.getpid(), flush=True)
    input()
    early = bytearray(30 << 20); time.sleep(0.3); spin()  # @first
    input()
    late = bytearray(20 << 20); time.sleep(0.3); spin()  # @second
    input()
    del late; spin()  # @third
    input()
"""


class Staged:
    def __init__(self, heatline, *options):
        self._heatline, self._script = heatline, heatline.write(STAGES)
        self.owner = heatline.start(*options, self._script, stdin=-1)
        self.pid = int(self.owner.stdout.readline())

    def advance(self):
        print(file=self.owner.stdin, flush=True)
        return float(self.owner.stdout.readline())

    def switch(self, command, pid):
        done = self._heatline.call(command, pid)
        assert done.returncode == 0, done.stderr

    def look(self):
        return Run(0, "", "", self._heatline.report(), self._script)

    def finish(self):
        _, errors = self.owner.communicate("\n" * 4)
        assert self.owner.returncode == 0, errors
        return self.look()


def test_only_the_part_between_resume_and_pause_is_recorded(recorder):
    program = Staged(recorder, "--off")
    program.advance()
    program.switch("resume", program.owner.pid)
    spent = program.advance()
    program.switch("pause", program.pid)
    run = program.finish()
    assert run["second"]["total_s"] == pytest.approx(spent, rel=0.15)
    assert run["second"]["alloc_bytes"] == pytest.approx(20 * MB, rel=0.1)
    assert run["second"]["wait_s"] > 0.15
    for label in ("first", "third"):
        assert [run.figure(label, field) for field in ("total_s", "wait_s", "alloc_bytes")] == [0, 0, 0]
    assert cpu(run.report["totals"]) == pytest.approx(spent, rel=0.2)
    assert "paused" in run.warnings


def test_memory_that_is_freed_during_a_pause_is_not_held_at_the_end(heatline):
    program = Staged(heatline)
    program.advance()
    program.advance()
    program.switch("pause", program.pid)
    program.advance()
    program.switch("resume", program.pid)
    run = program.finish()
    assert run["first"]["at_end_bytes"] == pytest.approx(30 * MB, rel=0.05)
    assert run["second"]["at_end_bytes"] < MB


def test_a_run_that_was_never_resumed_says_why_it_is_empty(heatline):
    run = heatline.run("sum(range(5_000_000))", "--off")
    assert run.report["lines"] == []
    assert "paused" in run.warnings
    assert "too soon" not in run.warnings


@pytest.mark.parametrize("command", ["pause", "resume"])
def test_a_process_that_is_not_profiled_is_refused(heatline, command):
    assert_refused(heatline.call(command, 1), "process 1 is not")


def test_the_profile_is_rewritten_as_the_program_runs(heatline):
    program = Staged(heatline, "--profile-interval", 0.1)
    spent = program.advance()

    def first_stage_is_saved():
        return heatline.output.exists() and program.look().figure("first", "total_s") > 0.8 * spent

    eventually(first_stage_is_saved, "the first stage in the profile")
    assert program.look().report["exit_code"] is None
    assert program.look().find("second") is None
    run = program.finish()
    assert run.report["exit_code"] == 0
    assert run["third"]["total_s"] > 0.3


@pytest.mark.parametrize("interval", ["0", "-1", "soon", "nan"])
def test_an_interval_must_be_positive(heatline, interval):
    assert_refused(heatline.call("run", f"--profile-interval={interval}", "-c", "pass"), "above 0")
