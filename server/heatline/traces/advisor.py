"""Run every rule on each of a capture's traces, and make one finding of what a rule says about them all."""

import collections

import msgspec

from heatline.present.units import NOT_MEASURED, some_of
from heatline.profiles.trace_analysis import TraceFinding, Unmeasured
from heatline.traces.evidence import Evidence, NotMeasured
from heatline.traces.rules import RULES


class Advice:
    def __init__(self) -> None:
        self._found: dict[str, dict[str, TraceFinding]] = collections.defaultdict(dict)  # by rule, then by trace
        self._unmeasured: dict[str, Unmeasured] = {}
        self._elapsed_us = 0.0

    def add(self, evidence: Evidence) -> None:
        label = evidence.trace.label
        self._elapsed_us += evidence.whole_time
        for rule in RULES:
            try:
                if finding := rule.check(evidence):
                    self._found[rule.RULE][label] = finding
            except NotMeasured as reason:
                message = f"{NOT_MEASURED}{f' in {label}' if label else ''}: {reason}"
                self._unmeasured.setdefault(rule.RULE, Unmeasured(rule=rule.RULE, title=rule.TITLE, message=message))

    def findings(self) -> list[TraceFinding]:
        findings = list(map(_merged, self._found.values()))
        for finding in findings:
            if finding.time_us is not None and self._elapsed_us:
                finding.share = min(finding.time_us / self._elapsed_us, 1)
        return sorted(findings, key=lambda finding: -(finding.time_us or 0))

    def not_measured(self) -> list[Unmeasured]:
        return list(self._unmeasured.values())


def _merged(by_trace: dict[str, TraceFinding]) -> TraceFinding:
    """The figures are summed, and the words are about the trace with the most at stake."""
    (label, worst), *others = sorted(by_trace.items(), key=lambda item: (item[1].minor, -(item[1].time_us or 0)))
    if not label:
        return worst
    also = f" Also found in {some_of(name for name, _ in others)}." if others else ""
    return msgspec.structs.replace(
        worst,
        count=sum(each.count for each in by_trace.values()),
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
