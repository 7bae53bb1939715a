"""Finding and trying CUPTI on Windows. The other files' tests of time, memory and gauges run there too."""

import os
import shutil
import subprocess

import psutil
import pytest
from pytest import approx

from gpu.test_fallback import PROGRAM, assert_not_timed
from gpu.test_trial import trials
from gpu.wheels import VERSIONS
from support.running import eventually

DRIVER_ONLY = """
import ctypes
driver = ctypes.CDLL("nvcuda.dll", winmode=0)
driver.cuInit(0)
driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0)
driver.cuMemsetD8Async(None, 0, 1_000_000, None)  # @memset
print("done")
"""


def install(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy(source, path)


@pytest.fixture
def bare(on_gpu):
    """No CUPTI is within reach, and the places for one have spaces and letters outside any code page."""
    on_gpu.root = on_gpu.folder / "Zoë 用户"
    on_gpu.environment |= {
        "PYTHONPATH": str(on_gpu.root / "env/Lib/site-packages"),
        "CUDA_PATH": str(on_gpu.root / "CUDA"),
        "PATH": f'{on_gpu.environment["PATH"]};"{on_gpu.root / "on_path"}";.',
    }
    return on_gpu


@pytest.mark.parametrize(
    ("driver", "place"),
    [
        (12080, "env/Lib/site-packages/torch/lib/cupti64_2025.1.1.dll"),
        (11080, "env/Lib/site-packages/nvidia/cuda_cupti/bin/cupti64_2022.3.0.dll"),
        (13050, "env/Lib/site-packages/nvidia/cu13/bin/x86_64/cupti64_13.dll"),
        (13000, "env/Library/bin/cupti64_2022.4.1.dll"),
        (13000, "CUDA/extras/CUPTI/lib64/cupti64_2025.3.0.dll"),
        (12040, "on_path/CUPTI64_2024.1.1.DLL"),
    ],
)
def test_cupti_is_found_in_each_place(bare, machine, driver, place):
    bare.environment["DOUBLE_DRIVER_VERSION"] = str(driver)
    install(machine.cupti, bare.root / place)
    assert bare.run(DRIVER_ONLY)["memset"]["gpu_s"] == approx(1e-4)


def test_one_that_is_newer_than_the_driver_or_in_the_working_folder_is_not_taken(bare, machine):
    bare.environment["DOUBLE_DRIVER_VERSION"] = "11080"
    install(machine.cupti, bare.root / "on_path/cupti64_2022.4.1.dll")
    install(machine.cupti, bare.folder / "cupti64_2022.3.0.dll")
    assert_not_timed(bare.run(DRIVER_ONLY), "pip install nvidia-cuda-cupti-cu11")


def test_the_loaded_runtime_decides_the_version(bare, machine):
    runtime = install(machine.runtime, bare.root / "own/cudart64_110.dll")
    install(machine.cupti, bare.root / "own/cupti64_2022.3.0.dll")
    install(machine.real("cupti", 12), bare.root / "own/cupti64_2025.2.1.dll")
    run = bare.run(f"import ctypes; ctypes.CDLL({str(runtime)!r})" + DRIVER_ONLY)
    assert run["memset"]["gpu_s"] == approx(1e-4)


def test_the_copy_that_pytorch_has_loaded_comes_first(on_gpu, machine):
    cupti = install(machine.cupti, on_gpu.folder / "torch/lib/cupti64_2024.3.2.dll")
    run = on_gpu.run(f"import ctypes; ctypes.CDLL({str(cupti)!r})" + PROGRAM + "assert not toy.has_cupti()")
    assert (run.status, run.report["totals"]["gpu_s"]) == (0, approx(0.01))


@pytest.mark.parametrize("major", VERSIONS)
def test_the_real_cupti_without_a_real_driver(on_gpu, machine, major):
    run = on_gpu.run(f"import ctypes; ctypes.CDLL({str(machine.real('cupti', major))!r})" + PROGRAM)
    assert_not_timed(run, "CUPTI error")


@pytest.mark.parametrize("major", VERSIONS)
def test_the_real_runtime_looks_up_the_driver_through_the_recorder(on_gpu, machine, major):
    on_gpu.environment |= {"DOUBLE_TELLS_LOOKUPS": "1", "DOUBLE_DRIVER_VERSION": "13050"}
    runtime = machine.real("cudart", major)
    run = on_gpu.run(f"import ctypes, toy; toy.driver(); ctypes.CDLL({str(runtime)!r}).cudaFree(None)")
    # That of CUDA 13 only asks the driver for the runtime that comes with it, which the double lacks.
    names = ["cuGetExportTable"] if major >= 13 else ["cuDevicePrimaryCtxRetain", "cuMemAlloc"]
    assert {f"{name} libheatline.dll" for name in names} <= set(run.stdout.splitlines())


def test_a_cupti_that_was_not_downloaded_whole(bare, machine):
    path = bare.root / "on_path" / machine.cupti.name
    install(machine.cupti, path)
    os.truncate(path, 10)
    assert_not_timed(bare.run(DRIVER_ONLY), "does not load")


def test_the_program_does_not_notice_the_trial(first_use):
    run = first_use.assert_unchanged("""
        import ctypes, os, psutil, toy
        def state():
            return dict(os.environ), os.getcwd(), ctypes.windll.kernel32.GetErrorMode(), psutil.Process().children()
        before = state()
        toy.launch("gemm", 0.01)
        print(before == state(), os.open(os.devnull, os.O_RDONLY))
    """)
    assert trials(first_use) == [0] and len(run.report["processes"]) == 1


def test_the_trial_ends_with_a_killed_program(first_use):
    first_use.environment["DOUBLE_cuptiActivityFlushAll"] = "-1"
    script = first_use.write("""
        import os, sys, threading, toy
        threading.Thread(target=toy.set_device).start()
        sys.stdin.read()
        os.kill(os.getpid(), 9)
    """)
    with first_use.start(script, stdin=subprocess.PIPE) as owner:
        eventually((first_use.folder / "contexts").exists, "the trial's context")
        (note,) = first_use.temporary.glob("*/*.apart")
        trial = int(note.stem)
        assert trial in psutil.pids()
        owner.communicate("")
    assert any("had not finished when the program was" in each for each in first_use.report()["warnings"])
    eventually(lambda: trial not in psutil.pids(), "its end")


def test_ctrl_c_ends_the_trial(first_use):
    first_use.environment["DOUBLE_cuptiActivityFlushAll"] = "-1"
    script = first_use.write("""
        import ctypes, os, threading, toy
        def interrupt():
            toy.wait_until(lambda: os.path.exists("contexts"))
            ctypes.windll.kernel32.GenerateConsoleCtrlEvent(0, 0)
        threading.Thread(target=interrupt).start()
        toy.set_device()
    """)
    # In a console of its own, so that the event reaches nothing else.
    with first_use.start(script, stdin=subprocess.DEVNULL, creationflags=subprocess.CREATE_NO_WINDOW) as owner:
        assert "KeyboardInterrupt" in owner.communicate()[1]
    assert any("had not finished when the program was" in each for each in first_use.report()["warnings"])
