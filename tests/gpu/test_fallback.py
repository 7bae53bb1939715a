"""Whatever CUPTI does, the program runs as it would, and the report says what was not measured."""

import shutil
import signal

import pytest
from pytest import approx

from gpu.machine import Cuda
from gpu.wheels import VERSIONS
from support.systems import linux_only

PROGRAM = """
import toy
toy.launch("gemm", 0.01)
toy.synchronize()
print("done")
"""


def assert_not_timed(run, *words):
    assert (run.status, run.stdout, run.stderr) == (0, "done\n", "")
    assert run.report["totals"]["gpu_s"] is None
    (warning,) = (each for each in run.report["warnings"] if each.startswith("GPU time per line was not measured"))
    for word in words:
        assert word in warning


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("cuptiSubscribe", "39", "such as Nsight"),
        ("cuptiActivityEnable", "43", "MIG"),
        ("CUPTI_VERSION", "140000", "version 140000"),
        *(
            pytest.param(*each, marks=pytest.mark.long)
            for each in [
                ("cuptiGetVersion", "999", "error 999"),
                ("cuptiSubscribe", "15", "driver"),
                ("cuptiSubscribe", "35", "administrators"),
                ("cuptiEnableCallback", "33", "virtual"),
                ("cuptiActivityRegisterCallbacks", "41", "confidential"),
            ]
        ),
    ],
)
def test_refusals(on_gpu, variable, value, words):
    on_gpu.environment[f"DOUBLE_{variable}"] = value
    assert_not_timed(on_gpu.run(PROGRAM), words)


@linux_only
def test_a_missing_symbol(on_gpu, machine):
    library = machine.build_cupti(on_gpu.folder / "libcupti.so.12", "-DcuptiActivityFlushAll=renamed")
    run = on_gpu.run(f"import ctypes; ctypes.CDLL({str(library)!r})" + PROGRAM)
    assert_not_timed(run, "has no `cuptiActivityFlushAll`")


@linux_only
@pytest.mark.parametrize("place", ["extras/CUPTI/lib64", "on_loaders_path", "site-packages/nvidia/cuda_cupti/lib"])
def test_without_cupti_the_report_names_its_package_and_it_is_found_in_each_place(on_gpu, machine, place):
    on_gpu.environment |= {
        "DOUBLE_DRIVER_VERSION": "11080",
        "CUDA_HOME": str(on_gpu.folder),
        "LD_LIBRARY_PATH": f"{machine.system}:{on_gpu.folder / 'on_loaders_path'}",
        "PYTHONPATH": str(on_gpu.folder / "site-packages"),
    }
    program = """
        import ctypes
        driver = ctypes.CDLL("libcuda.so.1")
        driver.cuInit(0)
        driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0)
        driver.cuMemsetD8Async(None, 0, 1_000_000, None)  # @memset
        print("done")
    """
    assert_not_timed(on_gpu.run(program), "pip install nvidia-cuda-cupti-cu11")
    (folder := on_gpu.folder / place).mkdir(parents=True)
    shutil.copy(machine.cupti, folder / "libcupti.so.11.8")
    assert on_gpu.run(program)["memset"]["gpu_s"] == approx(1e-4)


@linux_only
@pytest.mark.parametrize("major", VERSIONS)
def test_the_real_cupti_without_a_real_driver(on_gpu, major):
    run = on_gpu.run(f"import ctypes; ctypes.CDLL({str(Cuda(major).library('cupti'))!r})" + PROGRAM)
    assert_not_timed(run, "CUPTI error")


@pytest.mark.parametrize("subscribes", [True, False])
def test_the_programs_own_profiler_takes_over(on_gpu, subscribes):
    run = on_gpu.assert_unchanged(f"""
        import toy
        profiler = toy.load("profiler")
        toy.launch("warm_up", 0.02, 3)  # @before
        print(profiler.start_profiler({subscribes}))
        toy.launch("measured", 0.001, 70)
        toy.synchronize()
        print(profiler.count_kernels())
    """)
    assert run.stdout == "0\n70\n"
    assert (run["before"]["gpu_s"], run.report["totals"]["gpu_s"]) == approx((0.06, 0.06))
    assert "measured only for the first" in run.warnings and "--no-gpu" in run.warnings


@pytest.mark.parametrize(
    ("version", "meanwhile"),
    [("23", ""), ("28", "threading.Thread(target=toy.native.keep_busy, daemon=True).start(); time.sleep(0.3)")],
    ids=["before CUDA 12.6", "while a thread launches"],
)
def test_cupti_is_not_finalised_where_that_may_crash(on_gpu, version, meanwhile):
    on_gpu.environment |= {"DOUBLE_CUPTI_VERSION": version, "DOUBLE_cuptiFinalize": str(-signal.SIGSEGV)}
    run = on_gpu.run(f"""
        import threading, time, toy
        toy.launch("warm_up", 0.02)
        {meanwhile}
        print(toy.load("profiler").start_profiler(True))
    """)
    assert (run.status, run.stdout) == (0, "0\n")
    assert "If kernels are missing from that profiler's trace" in run.warnings


def test_a_profiler_that_starts_after_a_recording_has_ended_loses_no_kernel(on_gpu):
    script = on_gpu.write("""
        import heatline, toy
        profiler = toy.load("profiler")
        with heatline.profile(quiet=True) as result:
            toy.launch("recorded", 0.02)
        profiler.start_profiler(True)
        toy.launch("measured", 0.001, 70)
        toy.synchronize()
        print(result.as_dict()["totals"]["gpu_launches"], profiler.count_kernels())
    """)
    assert on_gpu.run_plainly(script).stdout == "1 70\n"


def test_a_profiler_that_came_first_keeps_its_buffers(on_gpu):
    run = on_gpu.run("""
        import toy
        profiler = toy.load("profiler")
        profiler.start_profiler(False)
        toy.launch("measured", 0.001, 7)
        toy.synchronize()
        assert profiler.count_kernels() == 7
        print("done")
    """)
    assert_not_timed(run, "a profiler of its own")


def test_a_context_that_was_made_out_of_sight(on_gpu):
    on_gpu.environment["DOUBLE_STARTS_WHILE_LOADING"] = "1"
    assert_not_timed(on_gpu.run("import toy; toy.load('direct'); print('done')"), "while it was being loaded")


@pytest.mark.long
def test_a_cupti_that_hangs_does_not_keep_the_program_from_ending(on_gpu):
    on_gpu.environment["DOUBLE_cuptiActivityFlushAll"] = "-1"
    run = on_gpu.run(PROGRAM)
    assert (run.status, run.stdout) == (0, "done\n")
    assert "may be missing" in run.warnings


@pytest.mark.parametrize("init_error", ["0", "100"], ids=["busy device", "no device"])
def test_a_program_that_only_asks_for_a_gpu_pays_nothing(on_gpu, init_error):
    log = on_gpu.folder / "nvml.log"
    on_gpu.environment |= {"DOUBLE_INIT_ERROR": init_error, "DOUBLE_NVML_LOG": str(log)}
    run = on_gpu.run("""
        import json, toy
        toy.is_available()  # @line
        toy.report_host_tensor(1 << 20)
        kept = bytearray(8 << 20)  # @kept
        print(json.dumps(toy.has_cupti()))
    """)
    assert run.truth is False and not log.exists()
    assert run.report["gpu"] is None and "GPU" not in run.warnings
    assert {value for name, value in run["kept"].items() if name.startswith("gpu")} == {None}


def test_the_switch(on_gpu):
    run = on_gpu.run(PROGRAM + "assert not toy.has_cupti()", "--no-gpu")
    assert (run.status, run.report["gpu"]) == (0, None)
