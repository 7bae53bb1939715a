"""Runs of small operations with gaps between them: the host cannot issue work as fast as it is done."""

from collections.abc import Iterator

import numpy as np

from heatline.advice.settings import Setting
from heatline.present.units import format_microseconds, format_share
from heatline.present.words import counted
from heatline.profiles.findings import Cell, Finding, FunctionPlace, Rule
from heatline.traces.evidence import TraceEvidence
from heatline.traces.intervals import Union
from heatline.traces.model import Events, Floats, Framework, Indices, Mask
from heatline.traces.rules.stalls import STALL_US
from heatline.traces.wording import costliest

RULE = Rule("host-bound", "Host-bound small operations")

_MOST_BUSY = 0.4
_LEAST_GAP_US = 2  # a device needs about this long between kernels that are already queued
_SMALL_ON_HOST_US = 100
_WINDOW, _LEAST_IN_WINDOW = 9, 3  # gaps
_LEAST_OPERATIONS = 10
_MOST_RUNS = 1000  # listed for each device
_LEAST_SHARE, _MINOR_SHARE = 0.01, 0.1
_COMPILERS: dict[Framework | None, str] = {
    "pytorch": "`torch.compile`",
    "tensorflow": "`tf.function`",
    "jax": "`jax.jit`",
    "mindspore": "MindSpore's `@jit`",
    None: "MindSpore's `@jit`, `tf.function` or `torch.compile`",
}
_LARGER = "give each operation more to do, with larger batches or whole tensors"


class _Runs:
    """A gap counts if it dwarfs the work after it, and so do others near it: one pause among tight kernels does not."""

    def __init__(self, owner: str, busy: Union, gaps: Floats, next_rows: Indices, may_be_the_hosts: Mask) -> None:
        """`next_rows` has the event after each gap."""
        self.owner, self.busy, self.gaps, self.next_rows = owner, busy, gaps, next_rows
        is_small = (busy.end - busy.start)[1:] < gaps * (_MOST_BUSY / (1 - _MOST_BUSY))
        starved = may_be_the_hosts & is_small & (gaps >= _LEAST_GAP_US) & (gaps < STALL_US)
        padded = np.pad(starved.view(np.int8), _WINDOW // 2)
        nearby = sum(padded[shift : shift + len(gaps)] for shift in range(_WINDOW))
        self.flagged: Mask = starved & (nearby >= _LEAST_IN_WINDOW)

    def rows(self, evidence: TraceEvidence, events: Events) -> Iterator[list[Cell]]:
        edges = np.flatnonzero(np.diff(self.flagged, prepend=False, append=False))
        first, last = edges[::2], edges[1::2]
        idle = np.add.reduceat(np.append(self.gaps, 0), edges)[::2]
        elapsed = self.busy.end[last] - self.busy.start[first]
        for run in np.argsort(-idle)[:_MOST_RUNS]:
            name = evidence.trace.ops[events.op[self.next_rows[first[run]]]].name
            times = self.busy.start[first[run]], elapsed[run], idle[run]
            yield [self.owner, name, int(last[run] - first[run]), *map(float, times)]


def check(evidence: TraceEvidence) -> Finding | None:
    evidence.require_times()
    events, _ = evidence.work
    runs = list(_runs(evidence))
    rows = np.concatenate([each.next_rows[each.flagged] for each in runs])
    gaps = np.concatenate([each.gaps[each.flagged] for each in runs])
    idle, span = float(gaps.sum()), evidence.device_span or evidence.span
    if len(rows) < _LEAST_OPERATIONS or idle < _LEAST_SHARE * span:
        return None
    waiter = "the device" if evidence.devices else "the framework"
    usual, usual_gap = (format_microseconds(float(np.median(each))) for each in (events.duration[rows], gaps))
    return RULE.finding(
        count=len(rows),
        time_us=idle,
        minor=idle < _MINOR_SHARE * span,
        problem=(
            f"The work is host-bound: {waiter} waits {format_microseconds(idle)}, {format_share(idle / span)} of its "
            f"time, in the gaps between {counted(len(rows), 'small operation')}."
        ),
        evidence=(
            f"The median operation takes {usual}, after a gap of {usual_gap}. "
            f"Most of the waiting is for {costliest(evidence.by_type(events[rows], gaps))}.{_caveat(evidence)}"
        ),
        advice=f"{_fewer_calls(evidence)}; or {_LARGER}.",
        place=_place(evidence, rows, gaps),
        columns=["Device", "First operation waited for", "Operations", "Start (µs)", "Elapsed (µs)", "Idle (µs)"],
        rows=[row for each in runs for row in each.rows(evidence, events)],
    )


def _fewer_calls(evidence: TraceEvidence) -> str:
    framework, settings = evidence.trace.framework, evidence.settings
    scan = ", with `lax.scan` for the loop" if framework == "jax" and Setting.STEPS_IN_GRAPH not in settings else ""
    if not settings & {Setting.COMPILED, Setting.GRAPHS}:
        compiler = _COMPILERS[framework] + scan
        return f"Move the Python loop into the compiled graph with {compiler}, so that one call runs many operations"
    how = f"Part of the program runs as a graph already; bring these operations into it{scan}"
    if framework == "tensorflow" and Setting.XLA not in settings:
        return f"{how}, and fuse them with `jit_compile=True`"
    if framework != "pytorch" or Setting.COMPILED not in settings:
        return how
    on_gpu = any(device.name.startswith("GPU") for device in evidence.devices)
    replay = ', and replay it with `mode="reduce-overhead"`' if on_gpu and Setting.GRAPHS not in settings else ""
    return f"{how} (`TORCH_LOGS=graph_breaks` says where it breaks){replay}"


def _runs(evidence: TraceEvidence) -> Iterator[_Runs]:
    for each in evidence.devices:
        yield _Runs(each.name, each.busy, each.gaps, each.after_gap, each.waited_for_host | ~each.launch_is_known)
    if not evidence.devices:
        busy = Union.of(evidence.work[0])
        gaps = busy.start[1:] - busy.end[:-1]
        yield _Runs("Host", busy, gaps, busy.first[1:], (busy.end - busy.start)[1:] < _SMALL_ON_HOST_US)


def _caveat(evidence: TraceEvidence) -> str:
    if evidence.devices and not any(device.launch_is_known.any() for device in evidence.devices):
        return " The capture has no launches, so that the host is the cause is inferred from this pattern."
    return " Recording Python stacks widens such gaps." if evidence.callers.has_frames else ""


def _place(evidence: TraceEvidence, rows: Indices, gaps: Floats) -> FunctionPlace | None:
    if evidence.devices:
        return evidence.place_of_device_ops(rows, gaps)
    return evidence.place_of_host_events(evidence.callers.operations.events[rows], gaps)
