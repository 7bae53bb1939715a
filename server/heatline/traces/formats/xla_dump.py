"""The folder that `--xla_dump_to` fills. Its files are listed by module, not read."""

import re
from collections.abc import Iterable
from pathlib import Path

from heatline.present.units import printable
from heatline.profiles.trace_analysis import XlaModule
from heatline.traces.inputs import decode

_FILE_NAME = re.compile(r"(?:\d+\.)?module_(\d{1,9})\.(?:([^.]+)\.)?")
_HEADER = re.compile(r"\s*HloModule\s+([^\s,]+)")
_STAGE = re.compile(r"(?:before|after)_optimizations|ir-")


def module_name(head: bytes) -> str | None:
    return found[1] if (found := _HEADER.match(decode(head[:1024]))) else None


def is_named_as_dump(path: Path) -> bool:
    return bool(_FILE_NAME.match(path.name))


def list_modules(files: Iterable[tuple[Path, str | None]]) -> list[XlaModule]:
    """Takes each file with the name of its module, if it is HLO text."""
    modules: dict[tuple[Path, int | None, str], XlaModule] = {}
    for path, name in files:
        found = _FILE_NAME.match(path.name)
        number = int(found[1]) if found else None
        in_file_name = found[2] if found and found[2] and not _STAGE.search(found[2]) else ""
        key = (path.parent, number, "" if found else name or "")
        module = modules.setdefault(key, XlaModule(name="", number=number, hlo_files=[], other_files=[]))
        module.name = module.name or name or printable(in_file_name)
        is_hlo = name is not None or ".hlo." in path.name
        (module.hlo_files if is_hlo else module.other_files).append(printable(path.name))
    return sorted(modules.values(), key=lambda module: module.number or 0)
