"""Ascend: a kernel that saturates none of the core's pipelines could run faster on the same hardware."""

from heatline.profiles.findings import Finding, Rule
from heatline.traces.evidence import TraceEvidence
from heatline.traces.formats.ascend_csv import PIPES
from heatline.traces.rules.ascend import SATURATED, Flagged, highest, pipe_ratios

RULE = Rule("no-bound", "No pipeline reaches 80%")


def check(evidence: TraceEvidence) -> Finding | None:
    ratios = pipe_ratios(evidence, PIPES)
    busiest = highest(ratios)
    found = Flagged(evidence, (busiest > 0) & (busiest <= SATURATED), {"Highest ratio": busiest, **ratios})
    if not found.events:
        return None
    return found.as_finding(
        RULE,
        minor=found.is_too_short_to_tune,
        problem=(
            f"No pipeline is busy for over 80% of the time in {found.extent}: "
            "neither arithmetic nor data movement is their bound."
        ),
        evidence=f"The costliest are {found.costliest()}.",
        advice=(
            "Tune their tiling with AOE (`--job_type=2`). `heatline analyze --tune-ops FILE` lists them for it. Small "
            "kernels cannot fill a pipeline: fuse them, or use larger batches."
        ),
    )
