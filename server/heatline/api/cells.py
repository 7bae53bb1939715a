"""Make a notebook's cells the user's code. IPython compiles each under a made-up file name, and keeps its text."""

import linecache
import sys
from collections.abc import Iterator
from typing import Any

import msgspec

from heatline.profiles.model import Profile
from heatline.profiles.paths import real_path

_CELL_MAGIC = "get_ipython().run_cell_magic("  # all that is left of such a cell; the magic compiles its body anew


def running_shell() -> Any:
    """IPython's, or None."""
    return getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()


def known() -> Iterator[tuple[str, str, str]]:
    """Each cell's file as a profile names it, IPython's name for that, and its label, such as "Cell 3"."""
    shell = running_shell()
    for name in list(linecache.cache) if shell else ():
        if number := _number_of(name, shell):
            yield name if name.startswith("<") else real_path(name), name, f"Cell {number}"


def _number_of(name: str, shell: Any) -> str | None:
    """None unless the file is a cell."""
    if hasattr(shell.compile, "format_code_name"):
        described = shell.compile.format_code_name(name)
        return str(described[1]).strip("In[]") if described else None
    if name not in getattr(linecache, "_ipython_cache", getattr(shell.compile, "_filename_map", ())):
        return None
    # Before IPython 8.7, which includes Colab's, only the history tells. The code of a magic is a part of its cell.
    text, history = "".join(linecache.getlines(name)).strip(), shell.history_manager
    inputs = zip(history.input_hist_parsed, history.input_hist_raw, strict=False)
    found = [(parsed.strip() == text, number) for number, (parsed, raw) in enumerate(inputs) if text in parsed + raw]
    return str(max(found)[1] if found else shell.execution_count)


def add_to(profile: Profile, *also: str) -> dict[str, str]:
    """Returns the cells' labels, by file. `also` are files that count even if no sample landed in them."""
    files = {*also, *(function.file for function in profile.functions)}
    labels: dict[str, str] = {}
    for file, name, label in known():
        if file in files:
            profile.program = "notebook"
            if not linecache.getline(name, 1).startswith(_CELL_MAGIC):
                while label in labels.values():
                    label += "'"  # the code of a magic, beside the cell that holds it
                labels[file], profile.sources[label] = label, "".join(linecache.getlines(name))
    if labels:
        profile.functions = [msgspec.structs.replace(f, file=labels.get(f.file, f.file)) for f in profile.functions]
        for process in profile.processes:
            for peak in (peak for memory in process.memories() for peak in memory.line_peaks):
                peak.file = labels.get(peak.file, peak.file)
        profile.scope = msgspec.structs.replace(profile.scope, roots=(*profile.scope.roots, *labels.values()))
    return labels
