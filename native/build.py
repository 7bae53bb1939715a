"""Compile the recorder, and write the cffi module through which Heatline's own interpreter calls it.

Usage: build.py                                      into the package and this environment, for development
       build.py [--target TARGET] LIBRARY [FLAG...]  only the library, with more compiler flags

The targets are those of `TARGETS`. Zig compiles for Windows and macOS on any system, with no SDK.
"""

import contextlib
import io
import os
import platform
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

NATIVE = Path(__file__).resolve().parent
WARNINGS = ("-Wall", "-Wextra")

# The hooks call the real functions by name, so the compiler must not merge or replace those calls. CFLAGS is not read,
# because a distribution's defaults would undo this.
FLAGS = (
    *("-std=gnu11", "-O2", "-D_GNU_SOURCE", "-U_FORTIFY_SOURCE", f"-I{NATIVE}", f"-ffile-prefix-map={NATIVE}=native"),
    *("-fPIC", "-fvisibility=hidden", "-fasynchronous-unwind-tables"),
    *(f"-fno-builtin-{name}" for name in ("malloc", "calloc", "realloc", "free", "__memcpy_chk", "__memmove_chk")),
)


class Target(NamedTuple):
    library: str
    back_end: tuple[str, ...]  # patterns of files under os/
    flags: tuple[str, ...]
    triple: str | None = None  # for Zig; without one, the machine's own compiler builds it


# Those calls must also go through the PLT, and be bound at load time.
_ELF = ("-g", "-fplt", "-Wl,-z,now,-z,relro,-z,nodelete,-z,noexecstack", "-ldl", "-lpthread")
_WINDOWS = ("-s", "-lntdll", "-lapi-ms-win-core-synch-l1-2-0")
_LINUX = ("hooks/*.c", "posix/**/*.c", *(f"linux/{folder}*.c" for folder in ("", "detail/", "hooks/", "cupti/")))
_SIGNAL_FREE = ("hooks/malloc.c", "posix/**/*.c", "signal_free/*.c")
TARGETS = {
    "linux": Target("libheatline.so", _LINUX, (*_ELF, "-Wl,-e,trial_main")),
    "signal-free": Target("libheatline.so", (*_SIGNAL_FREE, "linux/*.c", "linux/like_darwin/*.c"), _ELF),
    "windows-x86_64": Target("libheatline.dll", ("hooks/*.c", "windows/**/*.c"), _WINDOWS, "x86_64-windows-gnu"),
    "macos-arm64": Target("libheatline.dylib", (*_SIGNAL_FREE, "darwin/*.c"), (), "aarch64-macos.11.0"),
    "macos-x86_64": Target("libheatline.dylib", (*_SIGNAL_FREE, "darwin/*.c"), (), "x86_64-macos.11.0"),
}


def compiler(target: str = "linux") -> list[str]:
    """ZIG names Zig's command, if that is not the `ziglang` package of this Python."""
    if not (triple := TARGETS[target].triple):
        return shlex.split(os.environ.get("CC", "cc"))
    zig = shlex.split(os.environ.get("ZIG", "")) or [sys.executable, "-m", "ziglang"]
    return [*zig, "cc", "-target", triple, "-fno-sanitize=undefined", "-UNDEBUG"]


def is_supported_platform() -> bool:
    machines = ("x86_64", "aarch64")
    return sys.platform == "linux" and platform.machine() in machines and platform.libc_ver()[0] == "glibc"


def sources(target: str = "linux") -> list[str]:
    portable = (
        path for path in NATIVE.rglob("*.c") if not {"layouts", "launcher", "os"} & {*path.relative_to(NATIVE).parts}
    )
    back_end = (path for pattern in TARGETS[target].back_end for path in (NATIVE / "os").glob(pattern))
    return sorted(map(str, (*portable, *back_end)))


def compile_library(output: Path, extra_flags: Sequence[str] = (), target: str = "linux") -> None:
    # A new file, not the old one rewritten: a running program may have that one mapped.
    with tempfile.TemporaryDirectory(dir=output.parent) as folder:
        draft = Path(folder, output.name)
        command = [*compiler(target), *FLAGS, *WARNINGS, *extra_flags, "-shared", *sources(target)]
        subprocess.run([*command, *TARGETS[target].flags, "-o", str(draft)], check=True)
        draft.replace(output)


def compile_launcher(output: Path, extra_flags: Sequence[str] = ()) -> None:
    flags = ("-std=gnu11", "-O2", "-D_GNU_SOURCE", *WARNINGS, *extra_flags)
    subprocess.run([*compiler(), *flags, str(NATIVE / "launcher" / "main.c"), "-o", str(output)], check=True)


def write_bindings(output: Path) -> None:
    import cffi

    declarations = re.split(r"/\* cffi: \w+ \*/", (NATIVE / "heatline.h").read_text())[1]
    ffi = cffi.FFI()
    ffi.cdef(declarations)
    ffi.set_source("heatline.record._native_ffi", None)
    with contextlib.redirect_stdout(io.StringIO()):
        ffi.emit_python_code(str(output))


def build_into(package: Path, extra_flags: Sequence[str] = (), target: str = "linux") -> None:
    compile_library(package / "record" / TARGETS[target].library, extra_flags, target)
    write_bindings(package / "record" / "_native_ffi.py")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--target"]:
        compile_library(Path(sys.argv[3]), ["-Werror", *sys.argv[4:]], sys.argv[2])
    elif sys.argv[1:]:
        compile_library(Path(sys.argv[1]), ["-Werror", *sys.argv[2:]])
    else:
        build_into(NATIVE.parent / "server" / "heatline", ["-Werror"])
        if (scripts := Path(sysconfig.get_path("scripts"))).joinpath("_heatline").exists():
            compile_launcher(scripts / "heatline", ["-Werror"])
