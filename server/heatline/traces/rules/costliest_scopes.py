"""TensorFlow and JAX: the top-level name scopes that take the most time, with all that is inside them."""

import collections

from heatline.present.units import format_share
from heatline.profiles.findings import Cell, Finding, Rule
from heatline.traces.evidence import TraceEvidence
from heatline.traces.grouping import group
from heatline.traces.rules.costliest_operations import SHOWN
from heatline.traces.wording import costliest

RULE = Rule("costliest-scopes", "Costliest name scopes")

_LEAST_US = 100


def check(evidence: TraceEvidence) -> Finding | None:
    if evidence.trace.framework not in ("tensorflow", "jax"):
        return None
    events, times = evidence.work
    counts: collections.Counter[str] = collections.Counter()
    totals: dict[str, float] = collections.defaultdict(float)
    for (op,), (count, time) in group((events.op,), (None, times)):
        if scope := evidence.trace.ops[op].scope.partition("/")[0]:
            counts[scope] += int(count)
            totals[scope] += time
    scopes = [scope for scope in sorted(totals, key=lambda scope: -totals[scope]) if totals[scope] >= _LEAST_US][:SHOWN]
    if not scopes:
        return None
    time = sum(totals[scope] for scope in scopes)
    rows: list[list[Cell]] = [[scope, counts[scope], totals[scope]] for scope in scopes]
    return RULE.finding(
        count=sum(counts[scope] for scope in scopes),
        time_us=time,
        problem=f"The costliest name scopes take {format_share(time / times.sum())} of the operations' time.",
        evidence=f"They are {costliest(rows)}.",
        advice="Look for the layer to shrink or replace inside them: the table of name scopes splits them further.",
        columns=["Name scope", "Count", "Time (µs)"],
        rows=rows,
    )
