"""Check what can be known of a wheel for Windows or macOS without running it.

Usage: check_wheel.py WHEEL
"""

import hashlib
import io
import re
import struct
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pefile
from macholib import mach_o
from macholib.MachO import MachO
from macholib.SymbolTable import SymbolTable

INTERFACE = Path(__file__).resolve().parent.parent / "native" / "heatline.h"
FUNCTIONS = set(re.findall(r"\b(heatline_\w+)\(", INTERFACE.read_text()))
ONLY_WITH_FORK = {"heatline_fork_callbacks"}
# What every Windows 10 has, the Universal C Runtime included.
WINDOWS_LIBRARY = re.compile(r"(kernel32|kernelbase|ntdll|advapi32|psapi|api-ms-win-[\w-]+)\.dll", re.IGNORECASE)
MAC_LIBRARIES = {"/usr/lib/libSystem.B.dylib"}
OLDEST_MAC = 11 << 16


def faults_of_dll(data: bytes) -> Iterator[str]:
    dll = pefile.PE(data=data)
    if not dll.is_dll() or dll.FILE_HEADER.Machine != pefile.MACHINE_TYPE["IMAGE_FILE_MACHINE_AMD64"]:
        yield "it is no DLL for x86-64"
    if not (
        dll.OPTIONAL_HEADER.IMAGE_DLLCHARACTERISTICS_DYNAMIC_BASE
        and dll.OPTIONAL_HEADER.IMAGE_DLLCHARACTERISTICS_NX_COMPAT
    ):
        yield "it lacks ASLR or DEP, without which a hardened process refuses it"
    needed = (entry.dll.decode() for entry in dll.DIRECTORY_ENTRY_IMPORT)
    yield from (f"it needs {name}" for name in needed if not WINDOWS_LIBRARY.fullmatch(name))
    exported = {symbol.name.decode() for symbol in dll.DIRECTORY_ENTRY_EXPORT.symbols}
    yield from (f"it lacks {name}" for name in sorted(FUNCTIONS - ONLY_WITH_FORK - exported))


def faults_of_dylib(data: bytes) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "library")).write_bytes(data)
        file = MachO(str(path))
        parts = {
            mach_o.CPU_TYPE_NAMES[each.header.cputype]: (each, SymbolTable(file, each).extdefsyms)
            for each in file.headers
        }
    if set(parts) != {"ARM64", "x86_64"}:
        yield f"its architectures are {', '.join(parts)}"
    for machine, (part, symbols) in parts.items():
        commands = {load.cmd: command for load, command, _ in part.commands}
        exported = {name.decode().removeprefix("_") for _, name in symbols}
        needed = {name for _, _, name in part.walkRelocatables()}
        faults = [f"lacks {name}" for name in sorted(FUNCTIONS - exported)]
        faults += [f"needs {name}" for name in sorted(needed - MAC_LIBRARIES)]
        if commands[mach_o.LC_BUILD_VERSION].minos > OLDEST_MAC:
            faults.append("needs a newer macOS than its tag says")
        signature = commands.get(mach_o.LC_CODE_SIGNATURE)
        if signature and not is_signed(data[part.offset : part.offset + part.size], signature.dataoff):
            faults.append("does not match its signature")
        elif not signature and machine == "ARM64":
            faults.append("has no signature")  # only there is one required
        yield from (f"the part for {machine} {fault}" for fault in faults)


def is_signed(library: bytes, signature_at: int) -> bool:
    """The kernel kills a process that touches a page whose hash differs. The layout is in XNU's `cs_blobs.h`."""
    signature = library[signature_at:]
    (directory_at,) = struct.unpack_from(">I", signature, 16)
    directory = signature[directory_at:]
    magic, hashes_at, pages, end, page_bits = struct.unpack_from(">I12xI8xII3xB", directory)
    code = io.BytesIO(library[:end])
    hashes = b"".join(hashlib.sha256(code.read(1 << page_bits)).digest() for _ in range(pages))
    return (magic, end, code.read()) == (0xFADE0C02, signature_at, b"") and directory[hashes_at:].startswith(hashes)


def faults(wheel: Path) -> Iterator[str]:
    tag = wheel.stem.rpartition("-")[2]
    suffix, faults_of_library = (".dll", faults_of_dll) if tag.startswith("win") else (".dylib", faults_of_dylib)
    library = f"heatline/record/libheatline{suffix}"
    with zipfile.ZipFile(wheel) as archive:
        files = {re.sub(r".*\.dist-info/", "", name): archive.read(name) for name in archive.namelist()}
    if f"Tag: py3-none-{tag}" not in files["WHEEL"].decode().splitlines():
        yield "its name and its metadata have different tags"
    if "heatline = heatline.__main__:main" not in files["entry_points.txt"].decode().splitlines():
        yield "it has no heatline command"
    if "heatline/record/_native_ffi.py" not in files:
        yield "it has no bindings"
    binaries = [name for name in files if name.endswith((".so", ".dll", ".dylib")) or ".data/" in name]
    if binaries != [library]:
        yield f"its binaries are {binaries}"
    else:
        yield from (f"{library}: {fault}" for fault in faults_of_library(files[library]))


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
