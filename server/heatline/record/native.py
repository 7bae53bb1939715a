"""The native library, as Heatline's own interpreter sees it through cffi."""

import functools
import importlib
import itertools
import os
import platform
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec import Struct

from heatline.errors import HeatlineError

LIBRARY = Path(__file__).with_name("libheatline.so")


class Capabilities(Struct, frozen=True):
    """What this machine's kernel and sandbox allow."""

    thread_timers: bool
    fast_reads: bool
    proc_mem: bool
    thread_states: bool
    system_calls: bool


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


def capabilities() -> Capabilities:
    _, library = _load()
    bits = library.heatline_capabilities()
    return Capabilities(
        thread_timers=bool(bits & library.HEATLINE_CAN_TIME_THREADS),
        fast_reads=_survives(library.heatline_can_copy_memory),
        proc_mem=bool(bits & library.HEATLINE_CAN_READ_PROC_MEM),
        thread_states=bool(bits & library.HEATLINE_CAN_SEE_THREAD_STATE),
        system_calls=bool(bits & library.HEATLINE_CAN_SEE_SYSTEM_CALLS),
    )


def _survives(check: Callable[[], int]) -> bool:
    """Whether `check` returns true in a throwaway process, which a sandbox may kill for trying."""
    if not (child := os.fork()):
        os._exit(not check())
    return os.waitpid(child, 0)[1] == 0


@functools.cache
def _load() -> tuple[Any, Any]:
    if sys.platform != "linux" or not LIBRARY.exists():
        raise HeatlineError("no-native-recorder", *_why_missing())
    try:
        ffi = importlib.import_module("heatline.record._native_ffi").ffi
        return ffi, ffi.dlopen(str(LIBRARY))
    except (ImportError, OSError) as error:
        raise HeatlineError(
            "no-native-recorder", f"the native recorder does not load ({error})", "reinstall Heatline from source"
        ) from error


def _why_missing() -> tuple[str, str]:
    if sys.platform == "linux" and platform.machine() in ("x86_64", "aarch64") and platform.libc_ver()[0] == "glibc":
        return (
            "Heatline was installed without its native recorder",
            "install its manylinux wheel, or install a C compiler and then reinstall it from source",
        )
    return (
        f"the native recorder does not run on this system ({platform.system()} {platform.machine()})",
        "it needs Linux with glibc on x86-64 or aarch64, which can be WSL, a container or a remote machine",
    )
