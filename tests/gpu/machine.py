"""A machine with two GPUs, made of doubles that are compiled against NVIDIA's own headers."""

import functools
import importlib.util
import os
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

from gpu import wheels
from support.running import COMMAND, REPOSITORY

BUILD = runpy.run_path(str(REPOSITORY / "native/build.py"))
DOUBLES = Path(__file__).with_name("doubles")
# Each kind of record, and its first version that CUDA 11 writes.
_RECORDS = {"KERNEL": ("Kernel", 4), "COPY": ("Memcpy", 3), "MEMSET": ("Memset", 2), "PEER": ("MemcpyPtoP", 2)}


class Cuda:
    """One version's wheels."""

    def __init__(self, major, *, for_windows=False):
        self.for_windows = for_windows
        try:
            self.major, self.folder = major, wheels.fetch(major, for_windows=for_windows)
        except subprocess.CalledProcessError as error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"NVIDIA's wheels cannot be had: {error.stderr}")

    def library(self, name):
        (path,) = (self.folder / "lib").glob(f"{name}64_*.dll" if self.for_windows else f"lib{name}.so*")
        return path

    @functools.cached_property
    def records(self):
        """The types of each kind of record, the newest last."""
        text = self._read("cupti_activity*.h")
        return {
            f"{kind}_RECORD": [
                f"CUpti_Activity{name}{version}"
                for version in sorted(map(int, re.findall(rf"}} CUpti_Activity{name}(\d+);", text)))
                if version >= first
            ]
            for kind, (name, first) in _RECORDS.items()
        }

    @functools.cached_property
    def calls(self):
        """The API and name of each call that CUPTI can show."""
        return re.findall(r"CUPTI_(DRIVER|RUNTIME)_TRACE_CBID_(_*cu\w+) +=", self._read("cupti_*_cbid.h"))

    def compile(self, source, *flags):
        warnings = ["-Wall", "-Werror", "-Wno-deprecated-declarations", "-Wno-cpp"]
        # NVIDIA's headers lay out their records with MSVC's keywords.
        compiler = [*BUILD["compiler"]("windows-x86_64"), "-fms-extensions"] if self.for_windows else ["cc"]
        command = [*compiler, "-D_GNU_SOURCE", *warnings, "-isystem", self.folder / "include", DOUBLES / source, *flags]
        subprocess.run(command, check=True)

    def cupti_flags(self, folder):
        """What the double of CUPTI is compiled with."""
        (folder / "names.inc").write_text("".join(f"NAME({api}, {name})\n" for api, name in self.calls))
        return [f"-I{folder}", *(f"-D{kind}={types[-1]}" for kind, types in self.records.items())]

    def _read(self, pattern):
        return "".join(path.read_text(errors="replace") for path in (self.folder / "include").glob(pattern))


class Machine:
    def __init__(self, cuda, folder):
        self.cuda, self.folder = cuda, folder
        self.system, self.packages = folder / "system", folder / "site-packages"
        nvidia = self.packages / "nvidia"
        runtime = nvidia / ("cu13" if cuda.major == 13 else "cuda_runtime") / "lib" / f"libcudart.so.{cuda.major}"
        self.cupti = nvidia / ("cu13" if cuda.major == 13 else "cuda_cupti") / "lib" / cuda.library("cupti").name
        c10 = Path(importlib.util.find_spec("torch").origin).with_name("lib") / "libc10.so"

        self.driver = self.build("driver.c", self.system / "libcuda.so.1", "-Wl,-Bsymbolic")
        self.build("nvml.c", self.system / "libnvidia-ml.so.1")
        self.build("runtime.c", runtime)
        self.build_cupti(self.cupti)
        self.build("framework.c", self.packages / "libframework.so", *_linked_to(runtime), *_linked_to(c10))
        self.build("profiler.c", self.packages / "libprofiler.so", *_linked_to(self.cupti))
        self.build("direct.c", self.packages / "libdirect.so", self.driver, "-Wl,-z,lazy")
        shutil.copy(DOUBLES / "toy.py", self.packages)
        pass_trial(self.environment, folder)

    @property
    def environment(self):
        folders = {"LD_LIBRARY_PATH": self.system, "PYTHONPATH": self.packages, "XDG_CACHE_HOME": self.folder / "cache"}
        return {name: str(folder) for name, folder in folders.items()}

    def build(self, source, output, *flags):
        output.parent.mkdir(parents=True, exist_ok=True)
        self.cuda.compile(source, "-shared", "-fPIC", f"-Wl,-soname,{output.name}", "-o", output, *flags)
        return output

    def build_cupti(self, output, *flags):
        return self.build("cupti.c", output, *self.cuda.cupti_flags(self.folder), *flags)


def pass_trial(environment, folder):
    """So that a test which makes CUPTI misbehave does so in the program."""
    first_use = [*COMMAND, "run", "-q", "-o", folder / "first.heatline", "-c", "import toy; toy.set_device()"]
    subprocess.run(first_use, env=os.environ | environment, stdin=subprocess.DEVNULL, check=True)


def _linked_to(library):
    return library, f"-Wl,-rpath,{library.parent}"
