"""What the model is told: code, its profile, and the types that were observed. Never a data value."""

import ast
import textwrap
from collections.abc import Iterator, Mapping

from heatline.agent.probe import syntax
from heatline.present.units import format_bytes, format_seconds
from heatline.profiles.rows import LineRow
from heatline.rewrite.observed import Captured, Observed
from heatline.rewrite.regions import CodeRegion
from heatline.source.syntax import last_line

INSTRUCTIONS = """\
You make Python code faster, or make it use less memory. You are given a region of a program. Answer with one fenced \
python block that replaces exactly that region, and nothing else.
Keep its behaviour exactly: the same values, types and dtypes, the same changes to its inputs, the same output and \
errors. Floats stay equal to the last bit, so do not reorder a sum. Keep calling the program's own functions; do not \
copy their bodies. A list stays a list. Python's integers do not overflow. Do no I/O, start no process, and use no \
eval or exec."""

_FOR_GPU = """\
Each tensor operation launches a kernel, at a fixed cost. Use few operations on whole tensors. Make new tensors on the \
device of the inputs, and do not read values back inside a loop."""

_CONTEXT_LINES = 25


def question(region: CodeRegion, captured: Captured, figures: Mapping[int, LineRow]) -> str:
    scope, lines = region.scope, region.source.lines
    first, last = (1, len(lines)) if isinstance(scope, ast.Module) else (scope.lineno, last_line(scope))
    before = lines[max(first - 1, region.first_line - 1 - _CONTEXT_LINES) : region.first_line - 1]
    after = lines[region.last_line : min(last, region.last_line + _CONTEXT_LINES)]
    context = [*before, f"{region.source.indentation(region.main)}# <the region>", *after]
    imports = [ast.unparse(node) for node in region.source.tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    outputs = sorted(filter(region.is_read_later, syntax.bound(region.statements)))
    parts = {
        "The file's imports": _fenced(imports) if imports else "",
        "Functions that the region calls": "\n".join(
            _fenced(lines[f.lineno - 1 : last_line(f)]) for f in region.helpers.values()
        ),
        "Around the region": _fenced(context),
        "Its variables": "\n".join(
            f"- {path}: {_in_words(seen)}" for path, seen in captured.observed.items() if _is_data(seen)
        ),
        "Variables that are used after it": ", ".join(outputs),
        "Installed libraries": ", ".join(captured.installed) or "only the standard library",
        "Its profile": "\n".join(_costs(region, figures)),
        "It runs on a GPU": _FOR_GPU if any(row.gpu_total_s for row in region.rows(figures).values()) else "",
        "The region to replace": _fenced(region.lines),
    }
    return "\n\n".join(f"{title}:\n{text}" for title, text in parts.items() if text)


def objection(reason: str) -> str:
    return f"That was refused: {reason}. Answer with a corrected replacement for the same region."


def _fenced(lines: list[str]) -> str:
    return "```python\n" + textwrap.dedent("\n".join(lines)) + "\n```"


def _is_data(seen: Observed) -> bool:
    return seen.name is None and seen.type not in ("function", "type", "module", "builtin_function_or_method")


def _in_words(seen: Observed) -> str:
    words = [seen.type]
    words += [f"shape {seen.shape}"] if seen.shape else []
    words += [f"of {' and '.join(kinds)}" for kinds in (seen.rows, seen.items) if kinds]
    # The names of columns and keys may themselves be data, so only their types are given.
    dtypes = sorted({column.dtype or column.type for column in seen.columns.values()})
    words += [f"with columns of {', '.join(dtypes)}"] if dtypes else [f"dtype {seen.dtype}"] if seen.dtype else []
    words += [f"on {seen.device}"] if seen.device else []
    return ", ".join(words)


def _costs(region: CodeRegion, figures: Mapping[int, LineRow]) -> Iterator[str]:
    for number, row in region.rows(figures).items():
        times = ((row.python_s, "in Python"), (row.native_s, "in native code"), (row.system_s, "in the kernel"))
        on_gpu = ((row.gpu_s, "on the GPU"), (row.gpu_sync_s, "waiting for the GPU"))
        sizes = ((row.peak_bytes, "at its peak"), (row.copy_bytes, "copied"))
        costs = [f"{format_seconds(time)} {what}" for time, what in (*times, *on_gpu) if time]
        costs += [f"{row.gpu_launches:,} kernel launches"] if row.gpu_launches else []
        costs += [f"{format_bytes(size)} {what}" for size, what in sizes if size]
        yield from [f"- `{region.source.lines[number - 1].strip()}`: {', '.join(costs)}"] if costs else []
