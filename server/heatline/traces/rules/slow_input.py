"""The step waits for its next batch."""

import re

from heatline.advice.loading import advice_on_loading
from heatline.advice.settings import Setting, as_the_loader_ran
from heatline.present.units import format_microseconds, format_share
from heatline.present.words import counted
from heatline.profiles.findings import Finding, Rule
from heatline.traces.evidence import TraceEvidence
from heatline.traces.intervals import Union
from heatline.traces.model import Events, Kind, Op, Role
from heatline.traces.nesting import outermost
from heatline.traces.wording import BY_TYPE_COLUMNS, costliest

RULE = Rule("slow-input", "Slow input")

_SLOW_US = 10_000
_LARGE_SHARE, _MINOR_SHARE = 0.2, 0.02
_FETCH = re.compile(r"(?:Iterator)?GetNext(?:Sync|AsOptional)?|QueueDequeue\w*|infeed(?:\.\d+)*")


def check(evidence: TraceEvidence) -> Finding | None:
    trace, fetches = evidence.trace, waits(evidence)
    if not fetches:
        evidence.require_host()
        return None
    if fetches.duration.sum() < _LARGE_SHARE * evidence.span:
        fetches = fetches[fetches.duration >= _SLOW_US]
    if not fetches or not evidence.span:
        return None
    waited = Union.of(fetches)
    is_on_host = trace.tracks[fetches.track[0]].role is Role.HOST
    lost = evidence.idle_during(waited) if is_on_host else waited.length
    rows = evidence.by_type(fetches)
    return RULE.finding(
        count=len(fetches),
        time_us=lost,
        minor=lost < _MINOR_SHARE * evidence.span,
        problem=(
            f"{format_microseconds(lost)}, {format_share(lost / evidence.span)} of the capture, goes to waiting for "
            f"input in {counted(len(fetches), 'call')}."
        ),
        evidence=f"The longest wait is {format_microseconds(fetches.duration.max())}. They are in {costliest(rows)}.",
        advice=_advice(evidence, fetches),
        place=evidence.place_of_host_events(fetches),
        columns=BY_TYPE_COLUMNS,
        rows=rows,
    )


def waits(evidence: TraceEvidence) -> Events:
    """In a TPU's infeed, else on the host or, without that side, in the operation that takes from the host's queue."""
    trace = evidence.trace
    events = trace.host or (trace.device if trace.has_times else Events.none())
    return outermost(trace.aside[trace.where(trace.aside, _is_fetch)] or events[trace.where(events, _is_fetch)])


def _advice(evidence: TraceEvidence, fetches: Events) -> str:
    trace, waited = evidence.trace, Union.of(fetches)
    loading = evidence.host_events(lambda op: "dataloader" in op.name.lower())
    loading = loading[waited.within(loading.start, loading.end) > 0]
    # Of a program's loaders, the advice is for the one that it waits for the longest.
    names = [name for name, _, _ in evidence.by_type(loading) if "DataLoaderIter" in name][:1]
    settings = as_the_loader_ran(evidence.settings, names)
    if any(op.type == "GetNext" and op.kind is Kind.COMPUTE for op in trace.ops):
        settings |= {Setting.DATA_SINK}  # only then does the device fetch
    has_device = bool(trace.device) or Kind.RUNTIME in trace.kinds
    return advice_on_loading(trace.framework, settings, has_device=has_device)


def _is_fetch(op: Op) -> bool:
    if op.kind is Kind.FRAME:  # any function may have the word in its name or its file's
        return op.type == "__next__" and op.path.endswith(("dataloader.py", "dataset/engine/iterators.py"))
    return bool(_FETCH.fullmatch(op.type)) or (op.kind is not Kind.BUILTIN and "dataloader" in op.name.lower())
