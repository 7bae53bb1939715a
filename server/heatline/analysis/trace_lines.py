"""What an accelerator trace says about the user's code. It knows the function of an operation, not the line."""

import collections
from dataclasses import dataclass

from heatline.advice import Finding
from heatline.advice.finding import Cost
from heatline.present.units import format_microseconds
from heatline.profiles.model import Profile
from heatline.profiles.trace_analysis import SourceRow, TraceAnalysis, TraceFinding
from heatline.source.outline import find_blocks


@dataclass(frozen=True)
class TracedFunction:
    row: SourceRow
    first_line: int  # of its first decorator, where a lens belongs
    share: float
    whole: str  # completes "38% of ..."
    time_us: float
    operations: int

    @property
    def subject(self) -> str:
        return "this file's top level" if self.row.place.function == "<module>" else "this function"


def traced_functions(profile: Profile) -> dict[str, list[TracedFunction]]:
    """By file, the costliest first: by device time or, if the trace has none, by the time of host operations."""
    found: dict[str, list[TracedFunction]] = collections.defaultdict(list)
    if (trace := profile.trace) is None:
        return found
    on_device = any(row.device_us for row in trace.sources)
    whole_us = trace.device_time_us if on_device else _host_us(trace)
    whole = "device time" if on_device else "host operations' time"
    for row in trace.sources:
        time_us, count = (row.device_us, row.op_count) if on_device else (row.host_us, row.host_op_count)
        if time_us and whole_us:
            first = _first_line(profile, row.place.file, row.place.line)
            found[row.place.file].append(TracedFunction(row, first, min(time_us / whole_us, 1), whole, time_us, count))
    for functions in found.values():
        functions.sort(key=lambda each: -each.share)
    return found


def findings_on_source(profile: Profile) -> list[Finding]:
    return [
        Finding(
            rule=each.rule,
            title=each.title,
            file=each.place.file,
            line=each.place.line,
            last_line=each.place.last_line,
            cost=Cost(at_stake(each), each.share or 0),
            problem=f"{each.problem} {each.evidence} The trace names `{each.place.function}`, but not the line.",
            advice=each.advice,
        )
        for each in (profile.trace.findings if profile.trace else ())
        if each.place and not each.minor
    ]


def at_stake(finding: TraceFinding) -> str:
    return "time not measured" if finding.time_us is None else f"{format_microseconds(finding.time_us)} at stake"


def _host_us(trace: TraceAnalysis) -> float:
    return max(sum(row.host_us or 0 for row in rows) for rows in (trace.host_ops, trace.sources))


def _first_line(profile: Profile, file: str, header_line: int) -> int:
    blocks = find_blocks(profile.sources.get(file, ""))
    return next((block.first_line for block in blocks if block.header_line == header_line), header_line)
