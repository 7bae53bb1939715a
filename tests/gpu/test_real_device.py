"""The checks for a real device cannot run here, but the command around them can, and it must not pass by skipping."""

import contextlib
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from gpu.real import checks, kit
from support.running import REPOSITORY

COMMAND = REPOSITORY / "tests/gpu/real_device.py"
FRAMEWORK = """
from unittest.mock import Mock
cuda = Mock(**{"is_available.return_value": %s, "runtime.getDeviceCount.return_value": 0})
__version__ = "1.0"
"""


def call(heatline, *arguments, python=(sys.executable,)):
    done = subprocess.run([*python, COMMAND, *arguments], env=heatline.environment, capture_output=True, text=True)
    assert done.stderr == ""
    return done.returncode, done.stdout


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    try:
        kit.pack(folder, f"{sys.version_info[0]}.{sys.version_info[1]}")
    except kit.Unready as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    return folder


@pytest.fixture
def offline(on_gpu):
    """With no compiler and no network. `python -S` then has no packages either."""
    on_gpu.environment |= {"CC": "no-such-compiler", "PIP_NO_INDEX": "1"}
    on_gpu.environment["PYTHONPATH"] += os.pathsep + str(on_gpu.folder)
    return on_gpu


def test_it_fails_without_a_working_device(on_gpu):
    on_gpu.environment["DOUBLE_INIT_ERROR"] = "100"
    assert call(on_gpu) == (1, "FAILED: the NVIDIA driver has no working device (CUDA error 100)\n")


def test_it_refuses_to_run_without_assertions(on_gpu):
    status, output = call(on_gpu, python=(sys.executable, "-O"))
    assert status == 1 and "assertions" in output


def test_it_says_how_to_bring_what_is_missing(offline):
    status, output = call(offline, "--kit", offline.folder, python=(sys.executable, "-S"))
    assert status == 1 and "could not be downloaded" in output and "--pack 3." in output


@pytest.mark.xdist_group("kit")
def test_with_a_kit_it_needs_nothing_else_and_lists_each_skip(offline, packed):
    offline.write(FRAMEWORK % True, "torch.py")
    offline.write(FRAMEWORK % True, "cupy.py")
    status, output = call(offline, "--kit", packed, "only_asking", "cupy", "jax", python=(sys.executable, "-S"))
    assert (status, output.splitlines()[-1].partition(", in ")[0]) == (0, "OK: 1 passed, 0 failed, 2 skipped")
    assert "skipped cupy: cupy cannot be used (AssertionError: it sees no device)" in output
    assert "skipped jax: jax cannot be used (ModuleNotFoundError" in output


@pytest.mark.xdist_group("kit")
@pytest.mark.parametrize(
    ("is_available", "check", "words"),
    [
        (False, "pytorch", "FAILED: torch cannot be used"),
        (True, "jax", "FAILED: 0 passed, 0 failed, 1 skipped"),
        (True, "memory", "FAILED: 0 passed, 1 failed, 0 skipped"),
    ],
)
def test_it_fails_without_pytorch_with_only_skips_and_with_a_check(offline, packed, is_available, check, words):
    offline.write(FRAMEWORK % is_available, "torch.py")
    status, output = call(offline, "--kit", packed, check)
    assert status == 1 and output.splitlines()[-1].startswith(words)


@pytest.mark.parametrize(("truth_s", "agrees"), [(0.052, True), (0.053, False)])
def test_a_line_must_be_within_five_per_cent(on_gpu, truth_s, agrees):
    run = on_gpu.run(f"""
        import json, toy
        toy.launch("gemm", 0.01, 5)  # @launch
        toy.synchronize()  # @wait
        print(json.dumps(dict(launch={truth_s})))
    """)
    bench = SimpleNamespace(name="toy", errors=[])
    with contextlib.nullcontext() if agrees else pytest.raises(AssertionError):
        checks.compare_with_events(bench, run)
    assert bench.errors == [("toy: launch", truth_s, 0.05)]
