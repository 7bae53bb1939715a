"""The native recorder runs only in an interpreter in which it has passed its self-test."""

import json
import os
import sys
import time

import psutil
import pytest

from heatline.record import interpreter, native, self_test
from heatline.record.self_test import trial, verdicts
from support.running import cpu
from support.systems import linux_only, needs_posix

HOT = """
import time
while time.thread_time() < 0.3: data = bytes(range(256)) * 10_000  # @hot
print("ran")
"""
BLOCK = """
import heatline, json, sys
with heatline.profile(quiet=True) as result:
    sum(range(3_000_000))
print(json.dumps(result.as_dict()["warning_codes"]))
"""
# It passes each call on to the real library, but for its FAULT.
FAULTY = """
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
enum { NONE, CRASHES_ON_LOAD, CRASHES, CRASHES_AT_EXIT, HANGS, REFUSES, NO_MEMORY, NO_TIME, NO_END, WRONG_ONCE };
static void *real(const char *name) { return dlsym(dlopen(REAL, RTLD_NOW), name); }
int *volatile nowhere;
static void crash(void) { *nowhere = 0; }
__attribute__((constructor)) static void load(void) { if (FAULT == CRASHES_ON_LOAD) crash(); }
__attribute__((destructor)) static void unload(void) { if (FAULT == CRASHES_AT_EXIT) crash(); }
int heatline_start(const char *folder, const char *python, const char *description, uint32_t *options) {
    FILE *starts = fopen(STARTS, "a");
    int is_first = !ftell(starts);
    fputc('.', starts), fclose(starts);
    if (FAULT == CRASHES) crash();
    while (FAULT == HANGS) pause();
    if (FAULT == REFUSES) python = "2.7";
    uint32_t changed[] = {8, FAULT == NO_MEMORY || (FAULT == WRONG_ONCE && is_first) ? 0 : options[1]};
    if (FAULT == NO_TIME) {
        char path[4096];
        snprintf(path, sizeof path, "%s/pause", folder);
        FILE *pause = fopen(path, "r+");
        fputc(1, pause), fclose(pause);
    }
    return ((int (*)(const char *, const char *, const char *, void *))real("heatline_start"))(
        folder, python, description, changed[1] ? options : changed);
}
void heatline_stop(const char *outcome) {
    if (FAULT != NO_END) ((void (*)(const char *))real("heatline_stop"))(outcome);
}
void *heatline_fork_callbacks(void) { return ((void *(*)(void))real("heatline_fork_callbacks"))(); }
const char *heatline_explain(int result) { return ((const char *(*)(int))real("heatline_explain"))(result); }
"""


@pytest.fixture
def cache(heatline, monkeypatch):
    """An empty one, for the commands and for this process."""
    folder = heatline.folder.parent / "cache"
    for name, value in {"XDG_CACHE_HOME": str(folder), "HEATLINE_SELF_TEST": "1"}.items():
        heatline.environment[name] = value
        monkeypatch.setenv(name, value)
    return folder


@pytest.fixture
def faulty(heatline, cache, monkeypatch):
    """Returns a function that counts how often the library was started."""

    def build(fault):
        starts = heatline.write("", "starts")
        flags = f"-DFAULT={fault}", f'-DREAL="{native.library_for_programs()}"', f'-DSTARTS="{starts}"'
        heatline.environment["HEATLINE_LIBRARY"] = str(heatline.compile_library("faulty.so", FAULTY, *flags))
        monkeypatch.setenv("HEATLINE_LIBRARY", heatline.environment["HEATLINE_LIBRARY"])
        return lambda: len(starts.read_text())

    return build


def kept(cache):
    return list(cache.glob("heatline/self-tests/*/*"))


def test_a_pass_is_kept_and_leaves_nothing_else(heatline, cache):
    assert heatline.run(HOT)["hot"]["alloc_bytes"] > 0
    (verdict,) = kept(cache)
    first = verdict.read_bytes()
    assert json.loads(first)["failure"] is None
    assert self_test.failure_in(interpreter.own()) is None
    assert verdict.read_bytes() == first
    assert not list(heatline.temporary.iterdir())


@needs_posix
def test_a_library_that_crashes_never_reaches_the_program(heatline, faulty):
    faulty("CRASHES_ON_LOAD")
    run = heatline.run(HOT, "--retainers")
    assert (run.status, run.stdout, run.stderr) == (0, "ran\n", "")
    assert cpu(run["hot"]) > 0.1
    assert run["hot"]["alloc_bytes"] is None
    assert "failed its self-test" in run.warnings
    assert "crashed with SIGSEGV" in run.warnings
    assert {"self-test-failed", "portable"} <= set(heatline.run_plainly(heatline.write(BLOCK)).stdout.split('"'))


@needs_posix
@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("CRASHES", "crashed with SIGSEGV"),
        ("REFUSES", "did not start (this version of Python is not supported)"),
        pytest.param("CRASHES_AT_EXIT", "crashed with SIGSEGV", marks=pytest.mark.long),
        pytest.param("NO_MEMORY", "measured 0 B for a large allocation of 24 MB", marks=pytest.mark.long),
        pytest.param("NO_TIME", "measured 0 s for a line's CPU time", marks=pytest.mark.long),
        pytest.param("NO_END", "did not finish its journal", marks=pytest.mark.long),
    ],
)
def test_each_fault_is_named_and_kept(faulty, fault, reason):
    starts = faulty(fault)
    assert reason in self_test.failure_in(interpreter.own())
    tried = starts()
    assert reason in self_test.failure_in(interpreter.own())
    assert starts() == tried
    assert self_test.passed_builds() == []


@needs_posix
def test_one_that_hangs_is_killed(faulty, monkeypatch):
    faulty("HANGS")
    monkeypatch.setattr(trial, "PATIENCE_S", 0.5)
    assert "did not end within 0.5 seconds" in self_test.failure_in(interpreter.own())
    assert not [child for child in psutil.Process().children() if "known_answers" in " ".join(child.cmdline())]


@needs_posix
@pytest.mark.long
def test_figures_that_are_wrong_once_get_a_longer_try(faulty):
    starts = faulty("WRONG_ONCE")
    assert self_test.failure_in(interpreter.own()) is None
    assert starts() == 2


@needs_posix
def test_a_failure_is_tried_again_ever_more_seldom(faulty, monkeypatch):
    starts, began = faulty("CRASHES"), time.time()
    tries = []
    for later_s in (0, 30, 100, 500, 800, -1000):  # in the end the clock is set back
        monkeypatch.setattr(verdicts.time, "time", lambda later_s=later_s: began + later_s)
        self_test.failure_in(interpreter.own())
        tries.append(starts())
    assert tries == [1, 1, 2, 2, 3, 4]


@needs_posix
@pytest.mark.long
def test_doctor_tests_afresh_and_the_native_recorder_can_be_insisted_on(heatline, faulty):
    starts = faulty("CRASHES")
    for count in (1, 2):
        done = heatline.call("doctor")
        assert done.returncode == 0
        assert "limited  Recorder" in done.stdout
        assert "the test program crashed with SIGSEGV" in done.stdout
        assert starts() == count
    assert heatline.run(HOT, "--recorder", "native").report["signal"] == "SIGSEGV"


@pytest.mark.long
def test_doctor_clears_a_failure_and_speaks_of_this_system(heatline, cache):
    verdicts.Verdicts(native.library_for_programs()).keep(interpreter.own().build, "the machine was busy")
    assert "the machine was busy" in heatline.run(HOT).warnings
    done = heatline.call("doctor")
    assert done.returncode == 0
    assert "ok       Self-test" in done.stdout
    assert ("/proc" in done.stdout) == (sys.platform == "linux")
    assert heatline.run(HOT)["hot"]["alloc_bytes"] > 0


def test_a_result_holds_only_for_its_interpreter_and_library(heatline, cache):
    library = heatline.write("one build", "library")
    verdicts.Verdicts(library).keep("this Python", None)
    assert verdicts.Verdicts(library).passed() == ["this Python"]
    assert verdicts.Verdicts(library).current("another Python") is None
    library.write_text("another build")
    assert verdicts.Verdicts(library).current("this Python") is None


@pytest.mark.parametrize("damage", [b"", b'{"build": 3}', b"\xff" * 99, b'{"build": "\xff"}', b"[" * 100_000])
def test_a_damaged_result_is_no_result(heatline, cache, damage):
    results = verdicts.Verdicts(heatline.write("a build", "library"))
    results.keep("this Python", None)
    (file,) = kept(cache)
    file.write_bytes(damage)
    assert (results.current("this Python"), results.passed()) == (None, [])
    results.keep("this Python", None)
    assert results.passed() == ["this Python"]


@pytest.mark.long
def test_a_cache_that_cannot_be_written(heatline, cache):
    cache.write_text("not a folder")
    assert heatline.run(HOT)["hot"]["alloc_bytes"] > 0


@pytest.mark.long
def test_several_first_runs_at_once(heatline, cache):
    owners = [heatline.start("-o", f"{number}.heatline", heatline.write(HOT)) for number in range(4)]
    assert [owner.communicate() for owner in owners] == [("ran\n", "")] * 4
    for number in range(4):
        heatline.output = heatline.folder / f"{number}.heatline"
        assert "portable" not in heatline.report()["warning_codes"]
    assert len(kept(cache)) == 1


@pytest.mark.long
def test_a_child_in_another_python_waits_for_the_next_run(heatline, cache):
    others = os.environ.get("HEATLINE_TEST_PYTHONS", "").split(os.pathsep)
    others = [path for path in others if path and interpreter.inspect(path).build != interpreter.own().build]
    if not others:
        pytest.skip("HEATLINE_TEST_PYTHONS names no other Python")
    child = heatline.write(HOT, "child.py")
    source = f"import subprocess; subprocess.run({[others[0], str(child)]!r})"
    first = heatline.run(source)
    assert not first.find("hot", child)["alloc_bytes"]
    assert {"portable", "self-test-pending"} <= set(first.report["warning_codes"])
    second = heatline.run(source)
    assert second.find("hot", child)["alloc_bytes"] > 0
    assert not {"portable", "self-test-pending"} & set(second.report["warning_codes"])


def test_an_application_with_python_inside_is_not_started_again(heatline, cache):
    done = heatline.run_plainly(heatline.write(f"import sys; sys.frozen = True\n{BLOCK}"))
    assert {"portable", "no-native-recorder"} <= set(json.loads(done.stdout))
    assert not kept(cache)


@linux_only
def test_linux_has_no_self_test_unasked(heatline, cache):
    del heatline.environment["HEATLINE_SELF_TEST"]
    assert heatline.run("data = bytearray(9 << 20)  # @hot")["hot"]["alloc_bytes"] > 0
    assert not kept(cache)
