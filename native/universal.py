"""Join the macOS libraries of several architectures into one file, as Apple's `lipo` does."""

import struct
from collections.abc import Sequence

FAT_MAGIC = 0xCAFEBABE
ALIGNMENT_BITS = 14  # arm64 has pages of 16 KB


def join(libraries: Sequence[bytes]) -> bytes:
    """A signature covers only its own library, so each stays valid."""
    header, body, alignment = struct.pack(">II", FAT_MAGIC, len(libraries)), b"", 1 << ALIGNMENT_BITS
    for library in libraries:
        body += bytes(-len(body) % alignment)
        cpu_type, cpu_subtype = struct.unpack_from("<II", library, 4)
        header += struct.pack(">5I", cpu_type, cpu_subtype, alignment + len(body), len(library), ALIGNMENT_BITS)
        body += library
    return header.ljust(alignment, b"\0") + body
