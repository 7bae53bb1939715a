"""Unpack a profile's zlib stream, after making sure that the result can be held."""

import contextlib
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

from heatline.errors import HeatlineError
from heatline.present.units import format_bytes

MAX_UNPACKED_BYTES = 1 << 30
MAX_EXPANSION = 10  # beyond that size; a large cluster's profile unpacks to about five times its file

_HARMLESS_BYTES = 32 << 20
_PIECE_BYTES = 4 << 20
_PACKED_PIECE_BYTES = 1 << 16
# The least that Python needs for each array or object of the JSON, and for each item in one.
_BYTES_PER_RECORD, _BYTES_PER_ITEM = 32, 8
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def unpack(path: Path, packed: bytes) -> bytearray:
    """Raises zlib.error, and EOFError if the stream is cut short. A large one is measured before any of it is kept."""
    text = bytearray()
    for piece in _pieces(packed):
        text += piece
        if len(text) > _HARMLESS_BYTES:
            break
    else:
        return text
    text, start = bytearray(_checked_size(path, packed)), 0
    for piece in _pieces(packed):
        text[start : (start := start + len(piece))] = piece
    return text


def _pieces(packed: bytes) -> Iterator[bytes]:
    unpacker = zlib.decompressobj()
    for start in range(0, len(packed), _PACKED_PIECE_BYTES):
        rest = packed[start : start + _PACKED_PIECE_BYTES]
        while piece := unpacker.decompress(rest, _PIECE_BYTES):
            yield piece
            rest = unpacker.unconsumed_tail
        if unpacker.eof:
            return
    raise EOFError


def _checked_size(path: Path, packed: bytes) -> int:
    """A container's limit kills without a MemoryError, so the need is estimated."""
    most_bytes = max(MAX_UNPACKED_BYTES, MAX_EXPANSION * len(packed))
    size = objects = 0
    for piece in _pieces(packed):
        size += len(piece)
        if size >= most_bytes:
            raise HeatlineError(
                "too-large", f"{path} unpacks to over 1 GB and ten times its size, the limit for a profile"
            )
        objects += _BYTES_PER_RECORD * (piece.count(b"[") + piece.count(b"{")) + _BYTES_PER_ITEM * piece.count(b",")
    if size + objects > (limit := _memory_limit()):
        raise HeatlineError(
            "out-of-memory",
            f"{path} needs at least {format_bytes(size + objects)} of memory to open, and this process may use "
            f"{format_bytes(limit)}",
            "open it where there is more",
        )
    return size


def _memory_limit() -> float:
    import psutil  # slow to import, and needed only for large profiles

    limits: list[float] = [psutil.virtual_memory().total + psutil.swap_memory().total]
    if sys.platform == "linux":
        import resource

        soft = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
        limits += [each for each in soft if each != resource.RLIM_INFINITY]
        for file in _CGROUP_LIMITS:
            with contextlib.suppress(OSError, ValueError):  # without a limit, it holds "max"
                limits.append(int(Path(file).read_text()))
    return min(limits)
