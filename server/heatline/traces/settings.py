"""Which settings the traced program has already, by what ran and by its code."""

import collections
import re

from heatline.advice import settings
from heatline.advice.settings import Setting, Settings
from heatline.traces.callers import Callers
from heatline.traces.grouping import group
from heatline.traces.model import Events, Floats, Op, Trace

# Besides the types' names: those of cuBLAS, cuDNN and rocBLAS for matrix products in them.
_HALF = re.compile(r"(?<![a-z])(?:b?fp?16|b?float16|fp8|half|h(?:884|1688|16816)|hgemm|[bh]{2}s_)", re.IGNORECASE)
_LEAST_HALF_SHARE = 0.25
_LEAST_FUSED_OPERATIONS = 5  # JAX runs a single call outside `jax.jit` as a small module too


def in_use(callers: Callers, work: Events, times: Floats) -> Settings:
    trace = callers.trace
    found = set(settings.in_recording(op.name for op in trace.ops))
    if programs := callers.programs():
        each_programs = (frozenset().union(*map(settings.in_code, sources)) for sources in programs)
        found |= frozenset.intersection(*each_programs)
    if times[trace.where(work, is_in_half_precision)].sum() > _LEAST_HALF_SHARE * times.sum():
        found.add(Setting.HALF_PRECISION)
    pinned, pageable = (_copying_time(trace, memory) for memory in ("Pinned", "Pageable"))
    if pinned > pageable:
        found.add(Setting.PINNED_MEMORY)
    if _is_mostly_fused_by_xla(trace, work, times):
        found |= {Setting.XLA, Setting.COMPILED}
    if trace.format == "tf1-timeline":  # only a session's graph has one
        found.add(Setting.COMPILED)
    return frozenset(found)


def is_in_half_precision(op: Op) -> bool:
    """By the data types of its inputs on Ascend, and by its kernel's name elsewhere."""
    return bool(_HALF.search(op.tensors[1] if op.tensors else op.type))


def _copying_time(trace: Trace, memory: str) -> float:
    copies = trace.where(trace.device, lambda op: f"({memory} -> Device)" in op.name)
    return float(trace.device.duration[copies].sum())


def _is_mostly_fused_by_xla(trace: Trace, work: Events, times: Floats) -> bool:
    by_module: dict[str, list[float]] = collections.defaultdict(list)
    for (op,), (time,) in group((work.op,), (times,)):
        if module := trace.ops[op].module:
            by_module[module].append(time)
    fused = (sum(each) for each in by_module.values() if len(each) >= _LEAST_FUSED_OPERATIONS)
    return bool(2 * sum(fused) > times.sum())
