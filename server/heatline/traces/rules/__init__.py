"""One module for each rule. `docs/traces.md` lists them with their thresholds."""

from collections.abc import Iterator
from typing import Protocol

from heatline.profiles.findings import Finding, Rule
from heatline.traces.evidence import TraceEvidence
from heatline.traces.rules import (
    aicpu,
    batch_norm,
    block_dim,
    blocking_launches,
    communication,
    compilation,
    costliest_operations,
    costliest_scopes,
    data_layout,
    host_bound,
    layout_conversion,
    mte2_bound,
    no_bound,
    slow_input,
    stalls,
    utilisation,
)


class RuleModule(Protocol):
    RULE: Rule

    def check(self, evidence: TraceEvidence) -> Finding | None:
        """None if the rule does not apply, or finds nothing. Raises NotMeasured if it applies but lacks its data."""


def rules_for(evidence: TraceEvidence) -> Iterator[RuleModule]:
    yield from (host_bound, stalls, blocking_launches, slow_input, compilation, communication, layout_conversion)
    if evidence.is_ascend:
        yield from (block_dim, no_bound, mte2_bound, aicpu)
    if evidence.trace.framework in ("tensorflow", "jax"):
        yield from (costliest_operations, costliest_scopes, utilisation)
    yield from (data_layout, batch_norm)  # a graph is enough for these
