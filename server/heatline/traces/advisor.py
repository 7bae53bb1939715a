"""Run every rule on each of a capture's traces, and make one finding of what a rule says about them all."""

import collections

from heatline.present.units import NOT_MEASURED
from heatline.present.words import some_of
from heatline.profiles.findings import Finding
from heatline.profiles.trace_analysis import Unmeasured
from heatline.traces.evidence import NotMeasured, TraceEvidence
from heatline.traces.rules import RULES


class Advice:
    def __init__(self) -> None:
        self._found: dict[str, dict[str, Finding]] = collections.defaultdict(dict)  # by rule, then by trace
        self._unmeasured: dict[str, Unmeasured] = {}
        self._elapsed_us = 0.0

    def add(self, evidence: TraceEvidence) -> None:
        label = evidence.trace.label
        self._elapsed_us += evidence.whole_time
        for module in RULES:
            rule = module.RULE
            try:
                if finding := module.check(evidence):
                    self._found[rule.code][label] = finding
            except NotMeasured as reason:
                message = f"{NOT_MEASURED}{f' in {label}' if label else ''}: {reason}"
                self._unmeasured.setdefault(rule.code, Unmeasured(rule=rule.code, title=rule.title, message=message))

    def findings(self) -> list[Finding]:
        findings = sorted(map(_merged, self._found.values()), key=lambda finding: -(finding.time_us or 0))
        return [
            each
            if each.time_us is None or not self._elapsed_us
            else each.replace(share=min(each.time_us / self._elapsed_us, 1))
            for each in findings
        ]

    def not_measured(self) -> list[Unmeasured]:
        return list(self._unmeasured.values())


def _merged(by_trace: dict[str, Finding]) -> Finding:
    """The figures are summed, and the words are about the trace with the most at stake."""
    (label, worst), *others = sorted(by_trace.items(), key=lambda item: (item[1].minor, -(item[1].time_us or 0)))
    if not label:
        return worst
    also = f" Also found in {some_of(name for name, _ in others)}." if others else ""
    return worst.replace(
        count=sum(each.count or 0 for each in by_trace.values()),
        time_us=_sum([each.time_us for each in by_trace.values()]),
        saving_us=_sum([each.saving_us for each in by_trace.values()]),
        problem=f"In {label}: {worst.problem}{also}",
        columns=["Trace", *worst.columns],
        rows=[
            [name, *row]
            for name, each in [(label, worst), *others]
            if each.columns == worst.columns
            for row in each.rows
        ],
    )


def _sum(figures: list[float | None]) -> float | None:
    known = [figure for figure in figures if figure is not None]
    return sum(known) if known else None
