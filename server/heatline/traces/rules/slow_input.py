"""The step waits for its next batch."""

import re

from heatline.profiles.trace_analysis import TraceFinding
from heatline.traces.evidence import Evidence
from heatline.traces.intervals import Union
from heatline.traces.model import Events, Framework, Kind, Op
from heatline.traces.nesting import outermost
from heatline.traces.wording import BY_TYPE_COLUMNS, costliest, counted
from heatline.units import format_microseconds, format_share

RULE = "slow-input"
TITLE = "Slow input"

_SLOW_US = 10_000
_LARGE_SHARE, _MINOR_SHARE = 0.2, 0.02
_FETCH = re.compile(r"(?:Iterator)?GetNext(?:Sync|AsOptional)?|QueueDequeue\w*|infeed(?:\.\d+)*")
_ADVICE: dict[Framework | None, str] = {
    "pytorch": "give the DataLoader `num_workers`, `persistent_workers=True` and `pin_memory=True`",
    "tensorflow": "give `map` `num_parallel_calls=tf.data.AUTOTUNE`, and end the pipeline with `prefetch`",
    "mindspore": "raise the dataset's `num_parallel_workers`, and train with `dataset_sink_mode=True`",
    None: "load in several workers, and prefetch",
}


def check(evidence: Evidence) -> TraceFinding | None:
    trace, fetches = evidence.trace, waits(evidence)
    if not fetches:
        evidence.require_host()
        return None
    if fetches.duration.sum() < _LARGE_SHARE * evidence.span:
        fetches = fetches[fetches.duration >= _SLOW_US]
    if not fetches or not evidence.span:
        return None
    waited = Union.of(fetches)
    lost = evidence.idle_during(waited) if trace.host else waited.length
    rows = evidence.by_type(fetches)
    return TraceFinding(
        rule=RULE,
        title=TITLE,
        count=len(fetches),
        time_us=lost,
        minor=lost < _MINOR_SHARE * evidence.span,
        problem=(
            f"{format_microseconds(lost)}, {format_share(lost / evidence.span)} of the capture, goes to waiting for "
            f"input in {counted(len(fetches), 'call')}."
        ),
        evidence=f"The longest wait is {format_microseconds(fetches.duration.max())}. They are in {costliest(rows)}.",
        advice=(
            f"Prepare the next batch while this one runs: {_ADVICE.get(trace.framework, _ADVICE[None])}. "
            "Decode and resize once, ahead of training, and keep the data on a local disk."
        ),
        place=evidence.place_of_host_events(fetches),
        columns=BY_TYPE_COLUMNS,
        rows=rows,
    )


def waits(evidence: Evidence) -> Events:
    """In a TPU's infeed, else on the host or, without that side, in the operation that takes from the host's queue."""
    trace = evidence.trace
    events = trace.host or (trace.device if trace.has_times else Events.none())
    return outermost(trace.aside[trace.where(trace.aside, _is_fetch)] or events[trace.where(events, _is_fetch)])


def _is_fetch(op: Op) -> bool:
    if op.kind is Kind.FRAME:  # any function may have the word in its name or its file's
        return op.type == "__next__" and op.path.endswith(("dataloader.py", "dataset/engine/iterators.py"))
    return bool(_FETCH.fullmatch(op.type)) or (op.kind is not Kind.BUILTIN and "dataloader" in op.name.lower())
