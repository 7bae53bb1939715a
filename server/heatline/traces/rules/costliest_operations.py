"""TensorFlow and JAX: the types of operation that take the most time."""

from heatline.advice.settings import Setting, not_in_use, sentence
from heatline.present.units import format_share
from heatline.profiles.findings import Finding, Rule
from heatline.traces.evidence import TraceEvidence
from heatline.traces.wording import BY_TYPE_COLUMNS, costliest

RULE = Rule("costliest-operations", "Costliest operations")

SHOWN = 3
_HALVING = {Setting.HALF_PRECISION: "mixed precision speeds up matrix products and convolutions"}
_STAYING = "copies go when the data stays on the device"


def check(evidence: TraceEvidence) -> Finding | None:
    events, times = evidence.work
    if not times.any():
        return None
    rows = evidence.by_type(events, times)[:SHOWN]
    time = sum(time for _, _, time in rows)
    side = "device" if evidence.devices else "host operations'"
    switch = "`jax.jit`" if evidence.trace.framework == "jax" else "`jit_compile=True`"
    fusing = {Setting.XLA: f"XLA ({switch}) fuses elementwise operations"}
    ways = not_in_use(evidence.settings, _HALVING | fusing) + ([_STAYING] if evidence.devices else [])
    return RULE.finding(
        count=sum(count for _, count, _ in rows),
        time_us=time,
        problem=f"The costliest types of operation take {format_share(time / times.sum())} of the {side} time.",
        evidence=f"They are {costliest(rows)}.",
        advice=f"Start with these. {sentence('', ways)}".strip(),
        columns=BY_TYPE_COLUMNS,
        rows=rows,
    )
