"""Tell which version of a file ran, if it was edited during the run."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from heatline.profiles.model import Function
from heatline.source.outline import outline

_STAMP_IN_BYTECODE = slice(8, 16)  # the source's time and size, as PEP 552 has them


def fits(text: str, frames: Iterable[tuple[Function, int]]) -> bool:
    """Whether each of these functions begins where it did, and has code on the line that was sampled."""
    lines = text.split("\n")
    last_lines = {(block.short_name, block.first_line): block.last_line for block in outline(text)}
    for function, line in frames:
        name = function.name.rpartition(".")[2]
        is_named = not name.startswith("<")
        if is_named and line > last_lines.get((name, function.first_line), -1):
            return False
        if line > len(lines) or (line > 1 and lines[line - 1].lstrip()[:1] in ("", "#")):
            return False
    return True


def was_imported(file: str) -> bool:
    """Whether some Python has compiled the file as it is now."""
    with contextlib.suppress(OSError):
        path, facts = Path(file), os.stat(file)
        stamp = b"".join((int(each) & 0xFFFFFFFF).to_bytes(4, "little") for each in (facts.st_mtime, facts.st_size))
        cached = (each for each in (path.parent / "__pycache__").iterdir() if each.name.startswith(f"{path.stem}."))
        return any(each.read_bytes()[_STAMP_IN_BYTECODE] == stamp for each in cached)
    return False
