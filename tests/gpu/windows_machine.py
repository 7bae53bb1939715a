"""The doubles as DLLs, beside the real ones of NVIDIA's and PyTorch's wheels for Windows.

They are built on Linux, by `python -m gpu.windows_machine FOLDER` with `tests` on PYTHONPATH. The tests on Windows
find that folder in HEATLINE_TEST_GPU_DOUBLES.
"""

import os
import shutil
import sys
from pathlib import Path

from gpu import wheels
from gpu.machine import DOUBLES, Cuda

CUPTI_NAME = "cupti64_2025.2.1.dll"


class WindowsMachine:
    def __init__(self, built, scratch):
        self.folder, self._cache = built, scratch / "cache"
        self.system, self.packages = built / "System32", built / "site-packages"
        self.driver = self.system / "nvcuda.dll"
        self.runtime = self.packages / "nvidia/cuda_runtime/bin/cudart64_12.dll"
        self.cupti = self.packages / "nvidia/cuda_cupti/bin" / CUPTI_NAME

    @property
    def environment(self):
        # pynvml looks below WINDIR, which Windows itself does not use.
        folders = {"WINDIR": self.folder, "PYTHONPATH": self.packages, "XDG_CACHE_HOME": self._cache}
        path = f"{self.system}{os.pathsep}{os.environ['PATH']}"
        return {"PATH": path, **{name: str(folder) for name, folder in folders.items()}}

    def real(self, name, major):
        (path,) = (self.folder / "real" / str(major)).glob(f"{name}64_*.dll")
        return path

    def build(self):
        cuda = Cuda(12, for_windows=True)

        def build(source, output, *flags):
            output.parent.mkdir(parents=True, exist_ok=True)
            cuda.compile(source, "-shared", "-s", "-Wl,--export-all-symbols", "-o", output, *flags, "-lpthread")

        build("driver.c", self.driver)
        build("nvml.c", self.system / "nvml.dll")
        build("runtime.c", self.runtime)
        build("cupti.c", self.cupti, *cuda.cupti_flags(self.folder))
        c10 = shutil.copy(wheels.fetch_c10_for_windows(), self.packages)
        build("framework.c", self.packages / "framework.dll", self.runtime, c10)
        build("profiler.c", self.packages / "profiler.dll", self.cupti)
        build("direct.c", self.packages / "direct.dll", self.driver)
        shutil.copy(DOUBLES / "toy.py", self.packages)
        for major in wheels.VERSIONS:
            libraries = Cuda(major, for_windows=True).folder / "lib"
            shutil.copytree(libraries, self.folder / "real" / str(major), dirs_exist_ok=True)


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    WindowsMachine(folder, folder).build()
