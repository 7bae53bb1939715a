"""Threads that run Python code, and so take turns instead of running side by side."""

import ast
from collections.abc import Iterator

from heatline.advice.evidence import Evidence
from heatline.profiles.findings import Finding, Rule
from heatline.profiles.rows import ROUGH_BELOW_SAMPLES, LineRow
from heatline.source.syntax import Source

RULE = Rule("gil-contention", "Threads fight for the GIL")

_LEAST_WAIT_PER_CPU = 0.25
_PROBLEM = "Threads that run this code spend their time waiting for the GIL, which only one of them can hold."
_ADVICE = "Use processes, a library call that releases the GIL, or a free-threaded Python. More threads will not help."


def find(evidence: Evidence) -> Iterator[Finding]:
    for source in evidence.sources:
        for rows in _rows_by_function(evidence, source):
            cpu_s, gil_s = sum(row.cpu_s for row in rows), sum(row.gil_wait_s or 0 for row in rows)
            samples = sum(row.samples.get("gil_wait", 0) for row in rows)
            # A thread that only waits for I/O queues for the GIL as well, but is not the one to change.
            if evidence.is_hot(cpu_s) and gil_s >= _LEAST_WAIT_PER_CPU * cpu_s and samples >= ROUGH_BELOW_SAMPLES:
                span = source.span_at(max(rows, key=lambda row: row.cpu_s).line)
                yield RULE.at(span, evidence.time_cost(gil_s, "waiting for the GIL"), _PROBLEM, _ADVICE)


def _rows_by_function(evidence: Evidence, source: Source) -> list[list[LineRow]]:
    """The GIL changes hands at calls and loop ends, so the wait is seldom on the line that holds it."""
    rows = evidence.rows_of(source.file)
    if not any(row.gil_wait_s for row in rows):
        return []
    scopes = {
        line: source.scope(statement.node)
        for statement in source.statements
        for line in range(statement.span.first, statement.span.last + 1)
    }
    groups: dict[ast.AST | None, list[LineRow]] = {}
    for row in rows:
        groups.setdefault(scopes.get(row.line), []).append(row)
    return list(groups.values())
