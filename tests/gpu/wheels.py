"""NVIDIA's own headers and libraries, from its wheels. Run this file to fetch them ahead of the tests."""

import importlib.metadata
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

CACHE = Path(__file__).resolve().parents[2] / ".tools" / "cuda"
# Before CUDA 13 the compiler's few headers came only in its own, large wheel; the later ones serve as well.
_COMMON = ("nvidia-cuda-crt==13.5.79", "nvidia-nvml-dev==13.5.79")
_WHEELS = {
    11: ("nvidia-cuda-cupti-cu11==11.8.87", "nvidia-cuda-runtime-cu11==11.8.89"),
    12: ("nvidia-cuda-cupti-cu12==12.9.79", "nvidia-cuda-runtime-cu12==12.9.79"),
    13: ("nvidia-cuda-cupti==13.5.76", "nvidia-cuda-runtime==13.5.76"),
}
VERSIONS = tuple(_WHEELS)
_KEPT = re.compile(r"/(include/.+\.h(pp)?|lib/lib(cupti|cudart)\.so.*)$")
_KEPT_DLL = re.compile(r"/((cupti64_|cudart64_)[\d.]+dll|c10\.dll)$")
_FOR_WINDOWS = ("--platform", "win_amd64", "--python-version", "3.13", "--only-binary", ":all:")


def fetch(major, *, for_windows=False):
    """Returns a folder with `include` and `lib`. Raises CalledProcessError if the wheels cannot be had."""
    folder = CACHE / (f"{major}-windows" if for_windows else str(major))
    return _fetch((*_WHEELS[major], *_COMMON), folder, _FOR_WINDOWS if for_windows else ())


def fetch_c10_for_windows():
    """That of the PyTorch which the tests have on Linux."""
    wanted = f"torch=={importlib.metadata.version('torch').partition('+')[0]}"
    return _fetch([wanted], CACHE / "torch-windows", _FOR_WINDOWS, with_headers=False) / "lib" / "c10.dll"


def _fetch(wanted, folder, options, *, with_headers=True):
    import fcntl

    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "installed").open("a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if stamp.read() != " ".join(wanted):
            _unpack([*options, *wanted], folder, with_headers)
            stamp.truncate(0)
            stamp.write(" ".join(wanted))
    return folder


def _unpack(requirements, folder, with_headers):
    with tempfile.TemporaryDirectory() as downloads:
        command = [sys.executable, "-m", "pip", "download", "--no-deps", "--dest", downloads, *requirements]
        subprocess.run(command, check=True, capture_output=True)
        for wheel in Path(downloads).glob("*.whl"):
            with zipfile.ZipFile(wheel) as archive:
                for name in archive.namelist():
                    if dll := _KEPT_DLL.search(name):
                        path = folder / "lib" / dll[1]
                    elif with_headers and (kept := _KEPT.search(name)):
                        path = folder / kept[1]
                    else:
                        continue
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(archive.read(name))


if __name__ == "__main__":
    for version in VERSIONS:
        fetch(version)
