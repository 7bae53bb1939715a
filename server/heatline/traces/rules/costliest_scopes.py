"""TensorFlow and JAX: the top-level name scopes that take the most time, with all that is inside them."""

from heatline.present.units import format_share
from heatline.profiles.findings import Finding, Rule
from heatline.traces.evidence import TraceEvidence
from heatline.traces.rules.costliest_operations import SHOWN
from heatline.traces.wording import costliest

RULE = Rule("costliest-scopes", "Costliest name scopes")

_LEAST_US = 100


def check(evidence: TraceEvidence) -> Finding | None:
    events, times = evidence.work
    every = evidence.sum_by(lambda op: op.scope.partition("/")[0], events, times)
    rows = [[scope, count, time] for scope, count, time in every if scope and time >= _LEAST_US][:SHOWN]
    if not rows:
        return None
    time = sum(time for _, _, time in rows)
    return RULE.finding(
        count=sum(count for _, count, _ in rows),
        time_us=time,
        problem=f"The costliest name scopes take {format_share(time / times.sum())} of the operations' time.",
        evidence=f"They are {costliest(rows)}.",
        advice="Look for the layer to shrink or replace inside them: the table of name scopes splits them further.",
        columns=["Name scope", "Count", "Time (µs)"],
        rows=rows,
    )
