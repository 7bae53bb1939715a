"""A line whose GPU memory kept growing. `heatline.profiles.leaks` judges that."""

from collections.abc import Iterator

from heatline.advice.evidence import Evidence
from heatline.advice.settings import Setting
from heatline.present.units import format_bytes
from heatline.profiles.findings import Cost, Finding, Rule
from heatline.source.syntax import Span

RULE = Rule("gpu-memory-growth", "GPU memory keeps growing")

_WITH_GRAPH = (
    "Find what keeps these tensors. A loss or output that is stored or summed keeps its whole graph too: "
    "use `.detach()`, and evaluate under `torch.no_grad()`."
)
_WITHOUT_GRAPH = "Find what keeps these tensors, and release them, bound their number or move them to the host."


def find(evidence: Evidence) -> Iterator[Finding]:
    for row in evidence.summary.lines:
        if size := row.gpu_leak_bytes:
            held, rate = format_bytes(size), format_bytes(row.gpu_leak_bytes_per_s or 0)
            share = min(size / (evidence.summary.totals.gpu_peak_bytes or size), 1)
            statement = evidence.source(row.file).span_at(row.line)
            has_no_graph = evidence.settings_at(statement) & {Setting.DETACHED, Setting.NO_GRADIENTS}
            yield RULE.at(
                Span(row.file, row.line, statement.last),
                Cost(f"{held} of GPU memory held", share, bytes=size),
                f"GPU memory from this line kept growing, by {rate}/s to {held}.",
                _WITHOUT_GRAPH if has_no_graph else _WITH_GRAPH,
            )
