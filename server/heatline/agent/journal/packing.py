"""Find fields in the journal's structs by name. Python 3.8 must be able to run this."""

from __future__ import annotations

from struct import Struct, calcsize

from .layout import STRUCTS


def locate(struct: str, path: str) -> tuple[int, str]:
    """The offset and the format of a field, such as "pid", "gpu.status" or "tables.2.count"."""
    offset, kind = 0, struct
    for step in path.split("."):
        if step.isdigit():
            offset += int(step) * (STRUCTS[kind][0] if kind in STRUCTS else calcsize(kind))
        else:
            start, kind = STRUCTS[kind][1][step]
            offset += start
    return offset, kind


def packer(struct: str, *paths: str) -> Struct:
    """Packs those fields of a whole struct, in that order, and zeros for the others."""
    text, end = "<", 0
    for path in paths:
        offset, kind = locate(struct, path)
        if offset < end:
            raise ValueError(f"{path} is out of order in struct {struct}")
        text, end = f"{text}{offset - end}x{kind}", offset + calcsize(kind)
    return Struct(f"{text}{STRUCTS[struct][0] - end}x")
