"""What a capture does not say about an operation, and how people are told so.

`op_types` sums operations without a type under `N/A`, as Ascend's tools do and as programs that read the JSON expect.
Reports for people never show that.
"""

from msgspec.structs import replace

from heatline.profiles.findings import Cell, Finding
from heatline.profiles.trace_analysis import OpRow, SourceRow, TraceAnalysis

NO_TYPE = "N/A"
# The viewer's `trace/search.js` knows these two.
UNNAMED = "(no name recorded)"
UNTYPED = "(no type recorded)"

_PLACEHOLDERS = {"", "n/a", "unknown", "<unknown>", "none", "null", "(null)"}


def is_blank(cell: Cell) -> bool:
    """Whether it is what a profiler writes where it has nothing to write."""
    return isinstance(cell, str) and len(cell) < 16 and cell.strip().lower() in _PLACEHOLDERS


def for_people(analysis: TraceAnalysis) -> TraceAnalysis:
    """With no table by type if the capture has no types. It also serves the analyses that earlier releases stored."""
    has_types = not all(is_blank(row.name) for row in analysis.op_types)
    return replace(
        analysis,
        op_types=_labelled(analysis.op_types, UNTYPED) if has_types else [],
        op_names=_labelled(analysis.op_names, UNNAMED),
        host_ops=_labelled(analysis.host_ops, UNNAMED),
        frames=list(map(_with_known_operations, analysis.frames)),
        sources=list(map(_with_known_operations, analysis.sources)),
        findings=list(map(_with_empty_cells, analysis.findings)),
        xla_modules=[module if module.name else replace(module, name=UNNAMED) for module in analysis.xla_modules],
    )


def _labelled(rows: list[OpRow], label: str) -> list[OpRow]:
    return [replace(row, name=label) if is_blank(row.name) else row for row in rows]


def _with_known_operations(row: SourceRow) -> SourceRow:
    return replace(row, top_ops=[name for name in row.top_ops if not is_blank(name)])


def _with_empty_cells(finding: Finding) -> Finding:
    return finding.replace(rows=[[None if is_blank(cell) else cell for cell in row] for row in finding.rows])
