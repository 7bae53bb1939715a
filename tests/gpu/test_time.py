"""Device time lands on the line that queued the work. The doubles' kernels take exactly the time that is asked for."""

import subprocess

import pytest
from pytest import approx

from gpu.machine import Cuda, Machine
from heatline.agent import recorder as agent
from heatline.agent.journal import reader
from heatline.agent.journal.enums import Metric
from heatline.record import live, native
from heatline.record.runfolder import RunFolder
from support.running import IS_WINDOWS, MB, REPOSITORY, eventually
from support.systems import KILL_SELF, LIBC, linux_only, needs_posix

MANGLED = "_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_11FillFunctorIfEEEEviT0_"
PROGRAM = f"""
import toy
def layer():
    toy.launch("gemm", 0.001, 120)  # @many
def hook():
    toy.launch("custom", 0.003)  # @hook
toy.set_device()
layer()  # @caller
toy.launch({MANGLED!r}, 0.02)  # @mangled
toy.launch_through_driver("triton_add", 0.03)  # @driver
toy.launch_graph(first=0.01, second=0.005)  # @graph
toy.memset(10_000_000)  # @memset
toy.synchronize()
toy.launch("long", 0.5)  # @launch
toy.synchronize()  # @wait
toy.to_device(30 << 20)  # @upload
toy.cpu(20 << 20)  # @download
toy.driver().cuMemcpyPeer(None, None, None, None, 50_000_000)  # @peer
toy.backward("gemm_backward", 0.001, 60, hook)  # @backward
toy.backward("other", 0.001, 1, toy.library_hook)  # @compiled
toy.synchronize()
toy.launch("left", 0.1, stream=1); toy.launch("right", 0.05, stream=2)  # @unawaited
"""
SECONDS = {
    "many": 0.12,
    "caller": 0,
    "mangled": 0.02,
    "driver": 0.03,
    "graph": 0.015,
    "memset": 0.001,
    "launch": 0.5,
    "wait": 0,
    "upload": 30 * MB / 1e10,
    "download": 20 * MB / 1e10,
    "peer": 0.005,
    "backward": 0.06,
    "hook": 0.003,
    "compiled": 0.005,
    "unawaited": 0.15,
}


def assert_each_line_has_its_time(run):
    assert (run.status, run.stderr) == (0, "")
    assert {label: run[label]["gpu_s"] for label in SECONDS} == approx(SECONDS)
    assert run.report["totals"]["gpu_s"] == approx(sum(SECONDS.values()))
    assert not any(words in run.warnings for words in ("GPU time", "GPU work", "kernels"))


def test_each_kind_of_work(on_gpu):
    run = on_gpu.run(PROGRAM)
    assert_each_line_has_its_time(run)
    launches = {"many": 120, "driver": 1, "graph": 1, "memset": 0, "upload": 0, "backward": 60}
    assert {label: run[label]["gpu_launches"] for label in launches} == launches
    assert (run["caller"]["gpu_total_s"], run.function("layer")["gpu_s"]) == approx((0.12, 0.12))

    def kernels(label):
        return [(each["name"], each["count"]) for each in run[label]["gpu_kernels"]]

    assert kernels("graph") == [("first", 1), ("second", 1)]
    functor = "FillFunctor" if IS_WINDOWS else "FillFunctor<float> "
    assert kernels("mangled") == [(f"vectorized_elementwise_kernel<4, {functor}>", 1)]
    assert kernels("peer") == [("copy between devices", 1)]
    assert run.report["gpu"]["kernels"][0] == {"name": "long", "count": 1, "gpu_s": 0.5}

    assert run["wait"]["gpu_syncs"] == 1 and run["wait"]["gpu_sync_s"] > 0.1
    assert (run["launch"]["gpu_syncs"], run["launch"]["gpu_sync_s"]) == (0, 0)
    assert run["download"]["gpu_syncs"] == 1
    ways = "gpu_to_device_bytes", "gpu_to_host_bytes", "gpu_copy_bytes", "gpu_copies"
    assert [run["upload"][way] for way in ways] == [30 * MB, 0, 30 * MB, 1]
    assert [run["download"][way] for way in ways] == [0, 20 * MB, 20 * MB, 1]
    assert [run["peer"][way] for way in ways] == [0, 0, 0, 0]

    inferred = {"many": 0, "backward": 0.06, "compiled": 0.005}
    assert {label: run[label]["gpu_inferred_s"] for label in inferred} == approx(inferred)
    assert run["backward"]["gpu_total_s"] == approx(0.063)

    shown = on_gpu.call("report", on_gpu.output).stdout
    (waiting,) = (line for line in shown.splitlines() if "@wait" in line)
    assert "500 ms" in next(line for line in shown.splitlines() if "@launch" in line) and "long" not in waiting
    for words in ("GPU sync", "60 ms*", "30 MB copied to the device, 20 MB back", "gemm_backward"):
        assert words in shown


def test_with_one_buffer_for_all_threads_and_ids_of_their_own_for_the_drivers_calls(on_gpu):
    on_gpu.environment |= {"DOUBLE_ONE_BUFFER": "1", "DOUBLE_NESTED_IDS": "1"}
    run = on_gpu.run(PROGRAM, "--cpu-only")
    assert_each_line_has_its_time(run)
    assert run["many"]["gpu_launches"] == 120


@linux_only
@pytest.mark.long
@pytest.mark.parametrize("major", [11, 13])
def test_with_the_records_of_other_versions(heatline, tmp_path_factory, major):
    heatline.environment |= Machine(Cuda(major), tmp_path_factory.mktemp("machine")).environment
    assert_each_line_has_its_time(heatline.run(PROGRAM))


@pytest.mark.long
def test_in_each_python(recorder, machine):
    recorder.environment |= machine.environment
    assert_each_line_has_its_time(recorder.run(PROGRAM))


@needs_posix
def test_threads_processes_and_overlap(on_gpu):
    run = on_gpu.run("""
        import multiprocessing, threading, toy
        def in_worker():
            toy.launch("first_call", 0.011)  # @worker
        worker = multiprocessing.get_context("fork").Process(target=in_worker)  # it ends with os._exit
        worker.start()
        worker.join()
        toy.set_device()
        def in_thread():
            for _ in range(500):
                toy.launch("b", 1e-5, stream=1)  # @thread
        thread = threading.Thread(target=in_thread)
        thread.start()
        for _ in range(500):
            toy.launch("a", 2e-5)  # @main
        thread.join()
        toy.synchronize()
        toy.launch("slow", 1.0, stream=1); toy.launch("beside", 0.4, stream=2)
        loader = multiprocessing.get_context("fork").Process(target=sum, args=([],))
        loader.start()
        loader.join()
        toy.synchronize()
    """)
    assert [run[label]["gpu_s"] for label in ("worker", "thread", "main")] == approx([0.011, 0.005, 0.01])
    assert run["thread"]["gpu_inferred_s"] == 0
    assert run.report["totals"]["gpu_s"] == approx(1.426)
    assert 1.01 < run.report["gpu"]["busy_s"] < 1.2
    assert "GPU work" not in run.warnings


@linux_only
def test_inferred_work_does_not_go_to_an_earlier_wait_where_other_stacks_cannot_be_read(on_gpu):
    sandbox = on_gpu.folder / "sandbox"
    subprocess.run(["cc", "-o", sandbox, REPOSITORY / "tests/native/sandbox.c"], check=True)
    script = on_gpu.write("""
        import time, toy
        toy.set_device()
        for _ in range(10):
            time.sleep(0.05)
            toy.launch("fill", 0.001); toy.backward("gemm_backward", 0.002)
    """)
    subprocess.run([sandbox, "refuse", *on_gpu.run_command(script)], env=on_gpu.environment, check=True)
    assert {row["line"]: row["gpu_s"] for row in on_gpu.report()["lines"] if row["gpu_s"]} == approx({5: 0.03})


@pytest.mark.parametrize("loading", ["toy.load('profiler')", ""], ids=["by the program", "by the recorder"])
def test_what_cupti_costs_is_not_the_programs(on_gpu, loading):
    """It takes 512 MB on each thread, and 0.2 s on the collector and on its worker, which hands back no buffer."""
    on_gpu.environment["DOUBLE_COSTLY"] = "1"
    run = on_gpu.run(f"""
        import time, toy
        {loading}
        toy.set_device()
        toy.launch("small", 1e-6, 20)  # @launch
        time.sleep(1.2)
    """)
    totals = run.report["totals"]
    assert run["launch"]["gpu_launches"] == 20
    assert totals["inferred_s"] < 0.1 and totals["alloc_bytes"] < 100 * MB and totals["copy_bytes"] < 10 * MB


def test_threads_empty_buffers_are_not_waited_for(on_gpu):
    """Waiting would flush a thousand times, and stop only at its time limit."""
    run = on_gpu.run("""
        import ctypes, json, threading, toy
        threads = [threading.Thread(target=toy.launch, args=("small", 1e-6)) for _ in range(3)]
        toy.set_device()
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        toy.synchronize()
        profiler = toy.load("profiler")
        before = toy.count_flushes()
        profiler.start_profiler(True)
        print(toy.count_flushes() - before)
    """)
    assert run.report["totals"]["gpu_launches"] == 3 and run.truth < 10


def test_a_launch_is_remembered_while_its_threads_buffer_is_held(on_gpu):
    """The slow kernel's record comes back after those of 450,000 later launches."""
    on_gpu.environment["DOUBLE_FILLS_BUFFERS"] = "1"
    run = on_gpu.run("""
        import threading, toy
        def rarely():
            toy.launch("early", 0.01, stream=1)  # @rare
            toy.launch("endless", 1e6, stream=1)
        toy.set_device(1)
        thread = threading.Thread(target=rarely)
        thread.start()
        thread.join()
        toy.set_device(0)
        for _ in range(45):
            toy.launch("small", 1e-7, 10_000)  # @many
            toy.synchronize()
    """)
    assert (run["rare"]["gpu_s"], run["many"]["gpu_launches"]) == (0.01, 450_000)
    assert "not seen" not in run.warnings


def test_a_thread_that_goes_on_launching_does_not_hold_up_the_end(on_gpu):
    """Waiting in vain would end in a forced flush, of records that have no time yet."""
    run = on_gpu.run("""
        import threading, toy
        threading.Thread(target=toy.native.keep_busy, daemon=True).start()
        toy.wait_until(toy.native.is_kept_busy)
    """)
    assert run.status == 0 and run.report["totals"]["gpu_s"] > 0
    assert "no GPU time for" not in run.warnings


def test_a_library_that_is_linked_to_the_driver(on_gpu):
    run = on_gpu.run("""
        import toy
        direct = toy.load("direct")
        direct.start()
        direct.launch(toy.kernel("add", 0.01))  # @launch
    """)
    assert run["launch"]["gpu_s"] == approx(0.01)


def test_work_counts_if_recording_was_on_when_it_was_launched(on_gpu):
    run = on_gpu.run("""
        import glob, os, toy
        (path,) = glob.glob(os.environ["TMPDIR"] + "/*/pause")
        def pause(is_paused):
            with open(path, "r+b") as switch:
                switch.write(bytes([is_paused]))
        toy.set_device()
        toy.launch("before", 0.02, 3)  # @before
        kept = toy.malloc(1 << 20)
        pause(True)
        toy.launch("during", 0.001, 120); toy.cpu(100); toy.Tensor(5 << 20); toy.malloc(7 << 20); toy.free(kept)
        toy.launch("ends_after", 0.05)
        pause(False)
        toy.launch("after", 0.01)  # @after
    """)
    totals = run.report["totals"]
    assert (run["before"]["gpu_s"], run["after"]["gpu_s"], totals["gpu_s"]) == approx((0.06, 0.01, 0.07))
    assert (totals["gpu_launches"], totals["gpu_syncs"], totals["gpu_copy_bytes"]) == (4, 0, 0)
    assert (totals["gpu_alloc_bytes"], totals["gpu_peak_bytes"]) == (MB, MB)
    assert "not seen" not in run.warnings


def test_capturing_a_graph_launches_nothing(on_gpu):
    run = on_gpu.run("""
        import toy
        toy.set_device()
        toy.driver().cuStreamBeginCapture_v2(None, 0)
        toy.launch("step", 1e-5, 2000)  # @capture
        toy.driver().cuStreamEndCapture(None, None)
        toy.launch_graph(first=0.01, second=0.01)  # @replay
    """)
    assert (run["replay"]["gpu_launches"], run.report["totals"]["gpu_launches"]) == (1, 1)


def test_a_cupti_before_cuda_12_9_is_never_refused_a_buffer(on_gpu):
    on_gpu.environment["DOUBLE_CUPTI_VERSION"] = "26"
    run = on_gpu.run("""
        import toy
        toy.launch("holds_up_the_rest", 1.0)
        toy.launch("small", 1e-6, 27_000)  # @queued
        toy.synchronize()
    """)
    assert (run.status, run["queued"]["gpu_s"]) == (0, approx(0.027))


def test_dropped_records_are_reported(on_gpu):
    on_gpu.environment["DOUBLE_DROP_EVERY"] = "10"
    run = on_gpu.run("""
        import toy
        toy.launch("small", 1e-4, 100)  # @launch
    """)
    assert run["launch"]["gpu_s"] == approx(90e-4)
    assert "CUPTI dropped 10 records" in run.warnings


def test_records_after_an_invalid_one_are_counted(on_gpu):
    """The first kernel keeps all of them in one buffer, into which the double writes the newest record first."""
    run = on_gpu.run("""
        import toy
        toy.launch("lost", 0.5); toy.launch("lost", 1e-4, 13); toy.launch("invalid", 1e-4)
        toy.launch("read", 1e-4, 30)  # @read
    """)
    assert run["read"]["gpu_launches"] == run.report["totals"]["gpu_launches"] == 30
    assert "at least 15 of the kernels and copies were lost" in run.warnings


@pytest.mark.long
def test_work_that_never_ends_is_reported_and_not_waited_for(on_gpu):
    run = on_gpu.run("import toy; toy.launch('small', 0.01); toy.launch('endless', 1e6)")
    assert run.report["totals"]["gpu_s"] == 0.01
    assert "no GPU time for 1 of the kernels and copies" in run.warnings


def test_a_killed_program_keeps_what_had_been_collected(on_gpu):
    script = on_gpu.write(f"""
        import os, sys, toy
        toy.launch("early", 0.01, 3)
        sys.stdin.read()
        {KILL_SELF}
    """)

    def collected_kernel():
        profiles = (live.snapshot(RunFolder(folder)) for folder in on_gpu.temporary.iterdir())
        return any(function.name == "early" for each in profiles if each for function in each.functions)

    with on_gpu.start(script, stdin=subprocess.PIPE) as owner:
        eventually(collected_kernel, "a flush")
        owner.communicate("")
    report = on_gpu.report()
    assert report["totals"]["gpu_s"] == approx(0.03)
    assert any("GPU work may be missing" in warning for warning in report["warnings"])


def test_a_program_that_ends_in_c(on_gpu):
    run = on_gpu.run(f"import ctypes, toy; toy.launch('last', 0.01); {LIBC}.exit(3)")
    assert (run.status, run.report["totals"]["gpu_s"]) == (3, 0.01)


@pytest.mark.long
def test_a_million_launches(on_gpu):
    on_gpu.environment["DOUBLE_FILLS_BUFFERS"] = "1"
    run = on_gpu.run("""
        import toy
        toy.set_device()
        for _ in range(1000):
            toy.launch("a", 1e-6, 600)  # @first
            toy.launch("b", 2e-6, 400)  # @second
            toy.synchronize()
    """)
    assert (run["first"]["gpu_s"], run["second"]["gpu_s"]) == approx((0.6, 0.8))


def test_recording_can_start_in_a_program_that_uses_the_gpu_already_and_start_again(on_gpu):
    script = on_gpu.write(f"""
        import runpy, toy
        recorder = runpy.run_path({agent.__file__!r})["Recorder"]({str(native.LIBRARY)!r})
        for seconds in (0.01, 0.02):
            toy.launch("unrecorded", 0.001)
            recorder.start(".", dict(with_gpu=1))
            toy.launch("recorded", seconds)
            recorder.stop()
    """)
    assert on_gpu.run_plainly(script).stderr == ""
    journals = map(reader.read, RunFolder(on_gpu.folder).journals())
    times = [[weight for _, _, metric, *_, weight, _ in each.cells if metric == Metric.GPU] for each in journals]
    assert sorted(times) == [[10_000_000], [20_000_000]]
