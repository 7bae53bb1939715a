"""Make Heatline run from this checkout in a bare environment, which may have no network, pip or compiler.

A kit is a folder with the wheels of the packages that the checks need, and a recorder that is built already.
"""

import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]
FOLDER = REPOSITORY / "build" / "gpu-kit"
_PACKAGES = {"cffi": "cffi", "msgspec": "msgspec", "nvidia-ml-py": "pynvml", "rich": "rich"}  # and their modules
_RECORDER = "libheatline.so"


class Unready(Exception):
    """The checks cannot start. The message says why."""


def pack(kit, python_version):
    platforms = (f"--platform=manylinux{glibc}_{platform.machine()}" for glibc in ("2014", "_2_17", "_2_28"))
    with tempfile.TemporaryDirectory() as fresh:
        _download(Path(fresh), f"--python-version={python_version}", *platforms)
        _compile(Path(fresh, _RECORDER))
        kit.mkdir(parents=True, exist_ok=True)
        for wheel in kit.glob("*.whl"):
            wheel.unlink()
        for file in Path(fresh).iterdir():
            shutil.copy(file, kit)


def install(kit, scratch):
    """Returns the folder for PYTHONPATH."""
    site = scratch / "site"
    built_here = shutil.ignore_patterns("__pycache__", "*.so", "_native_ffi.py")
    shutil.copytree(REPOSITORY / "server" / "heatline", site / "heatline", ignore=built_here)
    if not all(map(importlib.util.find_spec, _PACKAGES.values())):
        for wheel in list(kit.glob("*.whl")) or _download(scratch / "wheels"):
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(site)
    record = site / "heatline" / "record"
    if shutil.which(os.environ.get("CC", "cc").split()[0]):
        _compile(record / _RECORDER)
    elif (kit / _RECORDER).exists():
        shutil.copy(kit / _RECORDER, record)
    else:
        raise Unready(f"there is no C compiler, and no recorder in {kit}. {_how_to_pack()}")
    bindings = f"import build, msgspec, pathlib; build.write_bindings(pathlib.Path({str(record)!r}, '_native_ffi.py'))"
    path = os.pathsep.join(map(str, (REPOSITORY / "native", site)))
    problem = f"the packages do not suit this Python. {_how_to_pack()}"
    _python("-B", "-c", bindings, problem=problem, env={**os.environ, "PYTHONPATH": path})
    return site


def _how_to_pack():
    version = f"{sys.version_info[0]}.{sys.version_info[1]}"
    return f"On a machine with a network and a compiler, run this with `--pack {version}`, and bring its folder"


def _download(folder, *options):
    import tomllib  # not before the version of Python has been checked

    declared = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["dependencies"]
    wanted = [each for each in declared if re.match(r"[\w-]+", each)[0] in _PACKAGES]
    pip = "-m", "pip", "download", "--only-binary=:all:", "--retries=1", "--timeout=10", "--dest", folder
    _python(*pip, *options, *wanted, problem=f"{', '.join(_PACKAGES)} could not be downloaded. {_how_to_pack()}")
    return list(folder.glob("*.whl"))


def _compile(library):
    # Another compiler has other warnings.
    _python(REPOSITORY / "native" / "build.py", library, "-Wno-error", problem="the recorder did not compile")


def _python(*arguments, problem, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    if done.returncode:
        raise Unready(f"{problem}.\n{done.stderr[-2000:]}")
