"""Ascend: a kernel that spends its time loading data from global memory."""

from heatline.profiles.findings import Finding, Rule
from heatline.traces.evidence import TraceEvidence
from heatline.traces.rules.ascend import SATURATED, Flagged, highest, on_engines, pipe_ratios
from heatline.traces.settings import is_in_half_precision

RULE = Rule("mte2-bound", "MTE2 bound")

_SHARE_OF_ONE, _SHARE_OF_ALL = 0.1, 0.3


def check(evidence: TraceEvidence) -> Finding | None:
    loading = highest(pipe_ratios(evidence, ["mte2"]))
    found = Flagged(evidence, (loading >= SATURATED) & ~on_engines(evidence, "AI_CPU"), {"MTE2 ratio": loading})
    if not found.events:
        return None
    is_half = found.is_mostly(is_in_half_precision)
    return found.as_finding(
        RULE,
        minor=found.longest < _SHARE_OF_ONE * evidence.compute_time and found.share < _SHARE_OF_ALL,
        problem=f"Loading data (MTE2) is the bound of {found.extent}.",
        evidence=f"Their MTE2 ratio is 80% or more. The costliest are {found.costliest()}.",
        advice=(
            "Move less data: tune the subgraphs with AOE (`--job_type=1`) so that tensors stay in the L2 cache, fuse "
            f"neighbouring operators, or {'quantise the weights' if is_half else 'use float16 or bfloat16'}."
        ),
    )
