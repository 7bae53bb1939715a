"""One module for each rule. `docs/traces.md` lists them with their thresholds."""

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


_OF_ANY_DEVICE = (host_bound, stalls, blocking_launches, slow_input, compilation, communication, layout_conversion)
_OF_ASCEND = (block_dim, no_bound, mte2_bound, aicpu)
_OF_TENSORFLOW = (costliest_operations, costliest_scopes, utilisation, data_layout, batch_norm)
RULES: tuple[RuleModule, ...] = (*_OF_ANY_DEVICE, *_OF_ASCEND, *_OF_TENSORFLOW)
