"""Ascend: operators that fall back to the slow AI CPU while the AI cores wait."""

from heatline.advice.settings import Setting
from heatline.present.units import format_share
from heatline.present.words import counted
from heatline.profiles.findings import Finding, Rule
from heatline.traces.devices import carries_a_collective
from heatline.traces.evidence import NotMeasured, TraceEvidence
from heatline.traces.intervals import Union
from heatline.traces.model import Kind
from heatline.traces.rules.ascend import WORTH_TUNING_US, Flagged, on_engines

RULE = Rule("aicpu", "AI CPU operators")

_LARGE_SHARE = 0.2
_ROUNDING_US = 0.01
_FOR_OPERATORS = (
    "Use data types that the AI cores support (int32 for int64, float32 for float64), replace the operators with ones "
    "that run there, or move them into the preprocessing."
)
_FOR_COLLECTIVES = "Most of this is communication, which the AI CPU drives. Overlap it with computation"
_ON_VECTOR_CORES = " or, for small messages, try `HCCL_OP_EXPANSION_MODE=AIV`"


def check(evidence: TraceEvidence) -> Finding | None:
    trace = evidence.trace
    is_compute = trace.of_kind(trace.device, Kind.COMPUTE)
    on_cpu = on_engines(evidence, "AI_CPU") & is_compute
    if not on_cpu.any():
        if trace.format == "ascend-csv" and on_engines(evidence, "")[is_compute].all():
            raise NotMeasured("the capture does not say which engine ran each operator; record at profiler level 1")
        return None
    blocking = on_cpu.copy()
    on_cores = is_compute & ~on_cpu & ~on_engines(evidence, "DSA_SQE")
    for device in evidence.devices if trace.has_times else ():
        beside = Union.of(device.events[on_cores[device.rows]]).within(device.events.start, device.events.end)
        blocking[device.rows] &= beside < _ROUNDING_US
    found = Flagged(evidence, blocking, {})
    if not found.events:
        return None
    count, total = (len(found.events), on_cpu.sum()) if trace.repeats is None else [trace.repeats[on_cpu].sum()] * 2
    overlap = (
        f"No AI core kernel runs beside {count:,} of the {counted(total, 'AI CPU operator')}."
        if trace.has_times
        else "Without start times, whether AI core kernels run beside them is not measured."
    )
    advice = _FOR_OPERATORS
    if found.is_mostly(carries_a_collective):
        advice = f"{_FOR_COLLECTIVES}{'' if Setting.VECTOR_COLLECTIVES in evidence.settings else _ON_VECTOR_CORES}."
    return found.as_finding(
        RULE,
        count=int(count),
        minor=found.longest < WORTH_TUNING_US and found.share <= _LARGE_SHARE,
        problem=f"The AI CPU runs {counted(count, 'operator')}, for {format_share(found.share)} of the computing time.",
        evidence=f"{overlap} The costliest are {found.costliest()}.",
        advice=advice,
    )
