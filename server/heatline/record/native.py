"""The native library, as Heatline's own interpreter sees it through cffi."""

import functools
import importlib
import itertools
import os
import platform
import sys
from pathlib import Path
from typing import Any, Literal

from heatline.agent import recorder
from heatline.errors import HeatlineError

LIBRARY = Path(__file__).with_name("libheatline" + {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so"))
_MACHINES = {"linux": ("x86_64", "aarch64"), "darwin": ("x86_64", "arm64"), "win32": ("x86_64",)}


def library_for_programs() -> Path:
    """HEATLINE_LIBRARY names another build for the profiled programs, such as one with sanitizers."""
    return Path(os.environ.get("HEATLINE_LIBRARY", LIBRARY)).absolute()


def supported_pythons() -> list[str]:
    """Layout names, such as "3.12" and "3.14t"."""
    ffi, library = _load()
    names = itertools.takewhile(bool, map(library.heatline_layout_name, itertools.count()))
    return [ffi.string(name).decode() for name in names]


def is_sandboxed() -> bool:
    """Whether a seccomp filter applies, as in most containers."""
    if sys.platform != "linux":
        return False
    try:
        return "\nSeccomp:\t2" in Path("/proc/self/status").read_text("latin-1")
    except OSError:
        return True


def can(action: Literal["TIME_THREADS", "READ_PROC_MEM", "SEE_THREAD_STATE", "SEE_SYSTEM_CALLS"]) -> bool:
    """Whether this machine's kernel and sandbox allow it. The names are those of the library's `HEATLINE_CAN_` bits."""
    _, library = _load()
    return bool(library.heatline_capabilities() & getattr(library, f"HEATLINE_CAN_{action}"))


def can_copy_memory() -> bool:
    """It is tried in a throwaway process, which a sandbox may kill for trying."""
    _, library = _load()
    if sys.platform != "linux":
        return bool(library.heatline_can_copy_memory())
    if not (child := os.fork()):
        os._exit(not library.heatline_can_copy_memory())
    return os.waitpid(child, 0)[1] == 0


def check_installed() -> None:
    """Raises HeatlineError if there is no library. It does not load one."""
    if LIBRARY.exists():
        return
    problem, remedy = "Heatline was installed without its native recorder", "install its wheel for this system"
    has_other_libc = sys.platform == "linux" and platform.libc_ver()[0] != "glibc"
    if has_other_libc or recorder.machine() not in _MACHINES.get(sys.platform, ()):
        problem = f"the native recorder does not run on this system ({platform.system()} {recorder.machine()})"
        remedy = "it needs Windows on x86-64, macOS, or Linux with glibc on x86-64 or aarch64"
    elif sys.platform == "linux":
        remedy = "install its manylinux wheel, or install a C compiler and then reinstall it from source"
    raise HeatlineError("no-native-recorder", problem, remedy)


@functools.cache
def _load() -> tuple[Any, Any]:
    check_installed()
    try:
        ffi = importlib.import_module("heatline.record._native_ffi").ffi
        return ffi, ffi.dlopen(str(LIBRARY))
    except (ImportError, OSError) as error:
        raise HeatlineError(
            "no-native-recorder", f"the native recorder does not load ({error})", "reinstall Heatline"
        ) from error
