"""What an accelerator trace says about the user's code. It knows the function of an operation, not the line."""

import collections
from dataclasses import dataclass

from heatline.analysis.document import Document
from heatline.profiles.findings import Finding
from heatline.profiles.trace_analysis import SourceRow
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


def traced_functions(document: Document) -> dict[str, list[TracedFunction]]:
    """By file, the costliest first: by device time or, if the trace has none, by the time of host operations."""
    found: dict[str, list[TracedFunction]] = collections.defaultdict(list)
    if (trace := document.trace) is None:
        return found
    on_device = any(row.device_us for row in trace.sources)
    host_us = max(sum(row.host_us or 0 for row in rows) for rows in (trace.host_ops, trace.sources))
    whole_us, whole = (trace.device_time_us, "device time") if on_device else (host_us, "host operations' time")
    for row in trace.sources:
        time_us, count = (row.device_us, row.op_count) if on_device else (row.host_us, row.host_op_count)
        if time_us and whole_us:
            first = _first_line(document, row.place.file, row.place.line)
            found[row.place.file].append(TracedFunction(row, first, min(time_us / whole_us, 1), whole, time_us, count))
    for functions in found.values():
        functions.sort(key=lambda each: -each.share)
    return found


def findings_on_source(document: Document) -> list[Finding]:
    findings = document.trace.findings if document.trace else ()
    return [each for each in findings if each.file and not each.minor]


def _first_line(document: Document, file: str, header_line: int) -> int:
    blocks = find_blocks(document.sources.get(file, ""))
    return next((block.first_line for block in blocks if block.header_line == header_line), header_line)
