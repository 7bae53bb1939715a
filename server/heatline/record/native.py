"""The native library, as Heatline's own interpreter sees it through cffi."""

import functools
import importlib
import itertools
import os
import platform
import sys
from pathlib import Path
from typing import Any, Literal

from heatline.errors import HeatlineError

LIBRARY = Path(__file__).with_name("libheatline.so")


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
    if not (child := os.fork()):
        os._exit(not library.heatline_can_copy_memory())
    return os.waitpid(child, 0)[1] == 0


@functools.cache
def _load() -> tuple[Any, Any]:
    if sys.platform != "linux" or not LIBRARY.exists():
        problem = f"the native recorder does not run on this system ({platform.system()} {platform.machine()})"
        remedy = "it needs Linux with glibc on x86-64 or aarch64, which can be WSL, a container or a remote machine"
        is_supported = sys.platform == "linux" and platform.machine() in ("x86_64", "aarch64")
        if is_supported and platform.libc_ver()[0] == "glibc":
            problem = "Heatline was installed without its native recorder"
            remedy = "install its manylinux wheel, or install a C compiler and then reinstall it from source"
        raise HeatlineError("no-native-recorder", problem, remedy)
    try:
        ffi = importlib.import_module("heatline.record._native_ffi").ffi
        return ffi, ffi.dlopen(str(LIBRARY))
    except (ImportError, OSError) as error:
        raise HeatlineError(
            "no-native-recorder", f"the native recorder does not load ({error})", "reinstall Heatline from source"
        ) from error
