"""A process pool that takes longer than its tasks would in one process."""

import ast
from collections.abc import Iterator

from heatline.advice.evidence import Evidence
from heatline.advice.settings import Setting
from heatline.present.units import format_seconds
from heatline.profiles.findings import Finding, Rule
from heatline.profiles.pools import POOL_FILES, measure_pool
from heatline.source.syntax import Span

RULE = Rule("pool-overhead", "Process pool costs more than it saves")

_ADVICE = "Run the tasks in this process, or make them larger{} and send less data to and from each."


def find(evidence: Evidence) -> Iterator[Finding]:
    if len(evidence.summary.profile.processes) < 2:
        return
    for span in _uses(evidence):
        use = measure_pool(evidence.summary.profile, span.file, span.first, span.last)
        # On a busy machine any pool is slow, so elapsed time alone would blame good ones.
        if use and evidence.is_hot(use.overhead_s) and min(use.elapsed_s, use.overhead_s) > use.tasks_s:
            # Tasks this short may have had few samples, or none.
            tasks = f"about {format_seconds(use.tasks_s)}" if use.tasks_s >= 0.05 else "too little time to measure"
            problem = (
                f"The pool's tasks took {tasks}, while starting workers and passing data took "
                f"{format_seconds(use.overhead_s)} of CPU time."
            )
            advice = _ADVICE.format("" if Setting.CHUNKS in evidence.settings_at(span) else " (`chunksize=`)")
            yield RULE.at(span, evidence.time_cost(use.elapsed_s, "elapsed"), problem, advice)


def _uses(evidence: Evidence) -> Iterator[Span]:
    """Each `with` block that makes a pool, and then each statement that calls one."""
    for source in evidence.sources:
        for statement in source.statements:
            names = (source.called_name(call) for call in statement.calls())
            if isinstance(statement.node, ast.With) and any(name in ("Pool", "ProcessPoolExecutor") for name in names):
                yield source.span(statement.node)
    for span in evidence.hot_spans:
        if any(part in call.file for call in evidence.library_calls(span) for part in POOL_FILES):
            yield span
