"""Run every rule on each of a capture's traces, and make one finding of what a rule says about them all."""

import collections

from heatline.present.units import NOT_MEASURED
from heatline.present.words import some_of
from heatline.profiles.findings import Finding
from heatline.profiles.trace_analysis import Unmeasured
from heatline.traces.evidence import NotMeasured, TraceEvidence
from heatline.traces.grouping import sum_known
from heatline.traces.rules import rules_for


class Advice:
    def __init__(self) -> None:
        self._found: dict[str, dict[str, Finding]] = collections.defaultdict(dict)  # by rule, then by trace
        self.not_measured: dict[str, Unmeasured] = {}
        self._elapsed_us = 0.0

    def add(self, evidence: TraceEvidence) -> None:
        label = evidence.trace.label
        self._elapsed_us += evidence.whole_time
        for module in rules_for(evidence):
            rule = module.RULE
            try:
                if finding := module.check(evidence):
                    self._found[rule.code][label] = finding
            except NotMeasured as reason:
                message = f"{NOT_MEASURED}{f' in {label}' if label else ''}: {reason}"
                self.not_measured.setdefault(rule.code, Unmeasured(rule=rule.code, title=rule.title, message=message))

    def findings(self) -> list[Finding]:
        findings = sorted(map(_merged, self._found.values()), key=lambda finding: -(finding.time_us or 0))
        return list(map(self._with_share, findings))

    def _with_share(self, finding: Finding) -> Finding:
        if finding.time_us is None or not self._elapsed_us:
            return finding
        return finding.replace(share=min(finding.time_us / self._elapsed_us, 1))


def _merged(by_trace: dict[str, Finding]) -> Finding:
    """The figures are summed, and the words are about the trace with the most at stake."""
    ranked = sorted(by_trace.items(), key=lambda item: (item[1].minor, -(item[1].time_us or 0)))
    (label, worst), *others = ranked
    if not label:
        return worst
    also = f" Also found in {some_of(name for name, _ in others)}." if others else ""
    return worst.replace(
        count=sum(each.count or 0 for each in by_trace.values()),
        time_us=sum_known(each.time_us for each in by_trace.values()),
        saving_us=sum_known(each.saving_us for each in by_trace.values()),
        problem=f"In {label}: {worst.problem}{also}",
        columns=["Trace", *worst.columns],
        rows=[[name, *row] for name, each in ranked if each.columns == worst.columns for row in each.rows],
    )
