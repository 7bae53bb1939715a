"""What the rules about Ascend's kernels share: the pipelines' ratios, and the listing of flagged kernels."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from heatline.present.units import format_share
from heatline.present.words import counted
from heatline.profiles.findings import Cell, Finding, Rule
from heatline.traces.evidence import NotMeasured, TraceEvidence
from heatline.traces.model import Floats, Mask, Op
from heatline.traces.wording import costliest

SATURATED = 0.8
WORTH_TUNING_US = 20
NAME_COLUMN, DURATION_COLUMN = "Op name", "Duration (µs)"
_TENSOR_COLUMNS = [f"{side} {part}" for side in ("Input", "Output") for part in ("shapes", "data types", "formats")]


def pipe_ratios(evidence: TraceEvidence, pipes: Sequence[str]) -> dict[str, Floats]:
    """Each column that the capture has of these pipelines, on either kind of core."""
    counters = evidence.trace.counters
    names = (f"{core}{pipe}_ratio" for core in ("", "aic_", "aiv_") for pipe in pipes)
    ratios = {name: counters[name] for name in names if name in counters}
    are_filled = any(np.nan_to_num(column).any() for name, column in counters.items() if name.endswith("_ratio"))
    if not (ratios and are_filled):
        raise NotMeasured(
            "the capture has no pipeline ratios; record with `aic_metrics=PipeUtilization` at profiler level 1 "
            "(msprof: `--aic-metrics=PipeUtilization`), and include kernel_details.csv or op_summary.csv"
        )
    return ratios


def highest(ratios: Mapping[str, Floats]) -> Floats:
    most: Floats = np.nan_to_num(np.fmax.reduce(list(ratios.values())))
    return most


def on_engines(evidence: TraceEvidence, *engines: str) -> Mask:
    return evidence.trace.where(evidence.trace.device, lambda op: op.engine in engines)


class Flagged:
    """The kernels that a rule has flagged."""

    def __init__(self, evidence: TraceEvidence, mask: Mask, figures: Mapping[str, Floats]) -> None:
        """`figures` are more columns for the listing, with a value for each of the trace's kernels."""
        self._evidence, self._mask, self._figures = evidence, mask, figures
        self.events = evidence.trace.device[mask]
        self.time = float(self.events.duration.sum())
        self.longest = float(self.events.duration.max(initial=0))
        self.share = self.time / (evidence.compute_time or 1)
        self.is_too_short_to_tune = self.longest < WORTH_TUNING_US and not mask.all()
        kernels = counted(len(self.events), "kernel")
        self.extent = f"{kernels}, which take {format_share(self.share)} of the computing time"

    def is_mostly(self, test: Callable[[Op], bool]) -> bool:
        return bool(2 * self.events.duration[self._evidence.trace.where(self.events, test)].sum() > self.time)

    def costliest(self) -> str:
        return costliest(self._evidence.by_type(self.events))

    def as_finding(self, rule: Rule, count: int | None = None, **fields: Any) -> Finding:
        columns = [NAME_COLUMN, "Op type", "Engine", DURATION_COLUMN, *self._figures, *_TENSOR_COLUMNS]
        place, count = self._evidence.place_of_device_ops(self._mask), len(self.events) if count is None else count
        return rule.finding(
            count=count, time_us=self.time, place=place, columns=columns, rows=[*self._rows()], **fields
        )

    def _rows(self) -> Iterator[list[Cell]]:
        trace = self._evidence.trace
        order = np.flatnonzero(self._mask)[np.argsort(-self.events.duration, kind="stable")]
        figures = np.column_stack([trace.device.duration, *self._figures.values()])[order].tolist()
        ops = (trace.ops[index] for index in trace.device.op[order].tolist())
        for op, own in zip(ops, figures, strict=True):
            rounded = (None if np.isnan(figure) else round(figure, 3) for figure in own)
            yield [op.name, op.type, op.engine, *rounded, *(op.tensors or [None] * len(_TENSOR_COLUMNS))]
