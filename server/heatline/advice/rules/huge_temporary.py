"""A value that sets the program's peak memory, and is only built to be reduced to something small."""

import ast
from collections.abc import Iterator

from heatline.advice.evidence import Evidence
from heatline.profiles.findings import Finding, Rule
from heatline.source.syntax import Source, Span, Statement, method_name

RULE = Rule("huge-temporary", "Huge temporary value")

_LEAST_BYTES = 48 << 20
_LEAST_TIMES_THE_REST = 3
_REDUCERS = {"sum", "mean", "min", "max", "argmin", "argmax", "any", "all", "std", "var", "len", "norm", "count"}
_REDUCERS |= {"count_nonzero", "nunique", "value_counts", "groupby", "pivot_table"}
_MERGE = (
    "This merge builds far more data than it is given, as happens when keys repeat on both sides, and is then reduced.",
    "Aggregate each side by its key first, and merge the small results. `validate=` catches repeated keys.",
)
_LIST = "This list is built whole, only to be reduced.", "Use a generator expression, which holds one item at a time."
_OTHER = (
    "An intermediate result is built whole, only to be reduced.",
    "Work through the data in chunks, or use a call that reduces as it goes, such as `np.einsum` or `@`.",
)


def find(evidence: Evidence) -> Iterator[Finding]:
    for statement in evidence.statements:
        rows = evidence.rows(statement.span)
        size = max([sum(row.at_peak_bytes or 0 for row in rows), *(row.peak_bytes or 0 for row in rows)])
        if size < _LEAST_BYTES or not (found := _reduced_value(statement)):
            continue
        value, consumers = found
        involved = {row.line: row for span in (statement.span, *consumers) for row in evidence.rows(span)}
        at_peak = sum(row.at_peak_bytes or 0 for row in involved.values())
        rest = sum(row.at_peak_bytes or 0 for row in evidence.summary.lines if not row.startup) - at_peak
        if at_peak >= _LEAST_TIMES_THE_REST * rest:
            problem, advice = _MERGE if _has_merge(value) else _LIST if isinstance(value, ast.ListComp) else _OTHER
            cost = evidence.memory_cost(size, rough=all("alloc" in row.rough for row in rows))
            yield RULE.at(statement.span, cost, problem, advice)


def _reduced_value(statement: Statement) -> tuple[ast.expr, list[Span]] | None:
    """What the statement builds for a reduction, and the later statements that take part in that."""
    source = statement.source
    for node in statement.walk():
        if isinstance(node, ast.expr) and _is_derived(node) and _is_reduced(source, node):
            return node, []
    match statement.node:
        case ast.Assign([ast.Name(name) as target], value) if _is_derived(value):
            everywhere = ast.walk(source.scope(target))
            uses = [n for n in everywhere if isinstance(n, ast.Name) and n.id == name and isinstance(n.ctx, ast.Load)]
            reduced = [_is_reduced(source, use) for use in uses]
            # A merged frame usually gets a column or a filter before it is grouped.
            stays_here = all(isinstance(source.parent(use), ast.Attribute | ast.Subscript) for use in uses)
            if any(reduced) and (all(reduced) or (_has_merge(value) and stays_here)):
                return value, [source.span_at(use.lineno) for use in uses]
    return None


def _is_derived(node: ast.expr) -> bool:
    """Computed from other data, as opposed to loaded or allocated."""
    builders = (ast.BinOp, ast.Compare, ast.ListComp)
    arguments = node.args if isinstance(node, ast.Call) else []
    return isinstance(node, builders) or _has_merge(node) or any(isinstance(each, ast.BinOp) for each in arguments)


def _has_merge(node: ast.expr) -> bool:
    calls = (each for each in ast.walk(node) if isinstance(each, ast.Call))
    return any(method_name(call) in ("merge", "join") and not _joins_text(call) for call in calls)


def _joins_text(call: ast.Call) -> bool:
    return isinstance(call.func, ast.Attribute) and isinstance(call.func.value, ast.Constant)


def _is_reduced(source: Source, node: ast.AST) -> bool:
    for outer in source.ancestors(node):
        if not isinstance(outer, ast.expr):
            break
        if isinstance(outer, ast.Call) and (method_name(outer) or source.full_name(outer.func)) in _REDUCERS:
            return True
    return False
