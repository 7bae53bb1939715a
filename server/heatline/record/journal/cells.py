"""Make a notebook's cells the user's code. IPython compiles each under a made-up file name, and keeps its text."""

import linecache
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from heatline.profiles.model import Profile
from heatline.profiles.paths import real_path

_CELL_MAGIC = "get_ipython().run_cell_magic("  # all that is left of such a cell; the magic compiles its body anew


class Cell(NamedTuple):
    label: str  # such as "Cell 3"
    text: str


def with_cells(profile: Profile, cells: Mapping[str, Cell]) -> Profile:
    """`cells` is by the file names of the profile's functions."""
    if not cells:
        return profile

    def label(file: str) -> str:
        return cells[file].label if file in cells else file

    profile.functions = [msgspec.structs.replace(each, file=label(each.file)) for each in profile.functions]
    for process in profile.processes:
        for peak in (*process.line_peaks, *(process.gpu_memory.line_peaks if process.gpu_memory else ())):
            peak.file = label(peak.file)
    profile.sources.update(cells.values())
    profile.scope = msgspec.structs.replace(profile.scope, roots=(*profile.scope.roots, *map(label, cells)))
    return profile


def running_shell() -> Any:
    """IPython's, or None."""
    return getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()


def with_cells_of_this_process(profile: Profile, *also: str) -> tuple[Profile, dict[str, Cell]]:
    """Also returns the cells, by file. `also` are files that count even if no sample landed in them."""
    shell, files = running_shell(), {*also, *(function.file for function in profile.functions)}
    cells: dict[str, Cell] = {}
    for name in list(linecache.cache) if shell else ():
        described = shell.compile.format_code_name(name)
        file = name if not described or name.startswith("<") else real_path(name)
        if described and file in files:
            profile.program = "notebook"
            profile.warnings = [warning for warning in profile.warnings if file not in warning]
            if not linecache.getline(name, 1).startswith(_CELL_MAGIC):
                label = f"Cell {described[1].strip('In[]')}"
                while any(label == cell.label for cell in cells.values()):
                    label += "'"  # the code of a magic, beside the cell that holds it
                cells[file] = Cell(label, "".join(linecache.getlines(name)))
    return with_cells(profile, cells), cells
