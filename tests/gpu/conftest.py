import os
import shutil
from pathlib import Path

import pytest

from gpu.machine import Cuda, Machine, pass_trial
from gpu.windows_machine import WindowsMachine
from support.running import IS_WINDOWS

# These need a compiler, or check what is the same on every system.
ON_LINUX = ["test_findings.py", "test_interface.py", "test_real_device.py"]
collect_ignore = ON_LINUX if IS_WINDOWS else ["test_windows.py"]


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    if not IS_WINDOWS:
        return Machine(Cuda(12), tmp_path_factory.mktemp("machine"))
    if not (built := os.environ.get("HEATLINE_TEST_GPU_DOUBLES")):
        pytest.skip("HEATLINE_TEST_GPU_DOUBLES does not name a folder that gpu/windows_machine.py has filled")
    scratch = tmp_path_factory.mktemp("machine")
    machine = WindowsMachine(Path(built).resolve(), scratch)
    pass_trial(machine.environment, scratch)
    return machine


@pytest.fixture
def on_gpu(heatline, machine):
    """Runs programs that can `import toy`, on the machine of doubles."""
    heatline.environment.pop("CUDA_VISIBLE_DEVICES", None)
    heatline.environment |= machine.environment
    return heatline


@pytest.fixture
def first_use(on_gpu):
    cache = on_gpu.folder / "new" / "cache"
    if IS_WINDOWS:  # the recorder's self-test need not run again
        shutil.copytree(on_gpu.environment["XDG_CACHE_HOME"], cache, ignore=shutil.ignore_patterns("gpu-trial-*"))
    on_gpu.environment |= {
        "XDG_CACHE_HOME": str(cache),
        "DOUBLE_CONTEXTS": str(on_gpu.folder / "contexts"),
    }
    return on_gpu
