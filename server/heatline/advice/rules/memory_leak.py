"""Memory that kept growing. `heatline.profiles.leaks` finds it; this says what it is, and what holds it."""

import os
from collections.abc import Iterator

from heatline.advice.evidence import Evidence
from heatline.present.units import format_bytes
from heatline.profiles.findings import Finding, Rule
from heatline.source.syntax import Span

RULE = Rule("memory-leak", "Possible memory leak")


def find(evidence: Evidence) -> Iterator[Finding]:
    for leak in evidence.summary.leaks.found:
        total, (file, line) = leak.total, leak.line
        held, rate = format_bytes(total.bytes), format_bytes(total.bytes_per_s)
        subject = "Memory from this line" if leak.is_made_there else "Memory that a library allocated"
        problem = f"{subject} kept growing, by {rate}/s to {held} ({total.confidence} confidence)."
        if leak.origin and leak.origin != leak.line and not leak.is_made_there:
            problem += f" The largest part came from {os.path.basename(leak.origin[0])}:{leak.origin[1]}."
        if leak.keeper:
            problem += f" `{leak.keeper.container}` {'keeps' if leak.is_made_there else 'may be what keeps'} it."
        yield RULE.at(
            Span(file, line, evidence.source(file).span_at(line).last),
            evidence.memory_cost(total.bytes, rough=leak.is_rough),
            problem,
            "Find what still refers to these objects, and release them or put a bound on their number.",
        ).replace(confidence=total.confidence)
