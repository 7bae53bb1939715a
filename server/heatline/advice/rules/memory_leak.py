"""A line whose memory kept growing. `heatline.profiles.leaks` judges that."""

from collections.abc import Iterator

from heatline.advice.evidence import Evidence
from heatline.present.units import format_bytes
from heatline.profiles.findings import Finding, Rule
from heatline.source.syntax import Span

RULE = Rule("memory-leak", "Possible memory leak")


def find(evidence: Evidence) -> Iterator[Finding]:
    for row in evidence.summary.lines:
        if row.leak_bytes:
            held, rate = format_bytes(row.leak_bytes), format_bytes(row.leak_bytes_per_s or 0)
            yield RULE.at(
                Span(row.file, row.line, evidence.source(row.file).span_at(row.line).last),
                evidence.memory_cost(row.leak_bytes, rough="alloc" in row.rough),
                f"Memory from this line kept growing, by {rate}/s to {held} ({row.leak_confidence} confidence).",
                "Find what still refers to these objects, and release them or put a bound on their number.",
            )
