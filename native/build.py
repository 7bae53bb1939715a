"""Compile the recorder, and write the cffi module through which Heatline's own interpreter calls it.

Usage: build.py                    into the package and this environment, for development
       build.py LIBRARY [FLAG...]  only the library, with more compiler flags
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
from collections.abc import Sequence
from pathlib import Path

NATIVE = Path(__file__).resolve().parent
LIBRARY_NAME = "libheatline.so"
WARNINGS = ("-Wall", "-Wextra")

# The hooks call the real functions by name, so those calls must go through the PLT and be bound at load time, and the
# compiler must not merge or replace them. CFLAGS is not read, because a distribution's defaults would undo this.
FLAGS = (
    *("-std=gnu11", "-O2", "-g", "-D_GNU_SOURCE", "-U_FORTIFY_SOURCE", f"-I{NATIVE}"),
    *("-fPIC", "-fplt", "-fvisibility=hidden", "-fasynchronous-unwind-tables", f"-ffile-prefix-map={NATIVE}=native"),
    *(f"-fno-builtin-{name}" for name in ("malloc", "calloc", "realloc", "free", "__memcpy_chk", "__memmove_chk")),
)
LINK_FLAGS = ("-shared", "-Wl,-z,now,-z,relro,-z,nodelete,-z,noexecstack,-e,trial_main", "-ldl", "-lpthread")


def compiler() -> list[str]:
    return shlex.split(os.environ.get("CC", "cc"))


def is_supported_platform() -> bool:
    machines = ("x86_64", "aarch64")
    return sys.platform == "linux" and platform.machine() in machines and platform.libc_ver()[0] == "glibc"


def sources() -> list[str]:
    return sorted(str(path) for path in NATIVE.rglob("*.c") if path.parent.name not in ("layouts", "launcher"))


def compile_library(output: Path, extra_flags: Sequence[str] = ()) -> None:
    # A new file, not the old one rewritten: a running program may have that one mapped.
    draft = output.with_suffix(".tmp")
    command = [*compiler(), *FLAGS, *WARNINGS, *extra_flags, *sources(), *LINK_FLAGS, "-o", str(draft)]
    subprocess.run(command, check=True)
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


def build_into(package: Path, extra_flags: Sequence[str] = ()) -> None:
    compile_library(package / "record" / LIBRARY_NAME, extra_flags)
    write_bindings(package / "record" / "_native_ffi.py")


if __name__ == "__main__":
    if sys.argv[1:]:
        compile_library(Path(sys.argv[1]), ["-Werror", *sys.argv[2:]])
    else:
        build_into(NATIVE.parent / "server" / "heatline", ["-Werror"])
        if (scripts := Path(sysconfig.get_path("scripts"))).joinpath("_heatline").exists():
            compile_launcher(scripts / "heatline", ["-Werror"])
