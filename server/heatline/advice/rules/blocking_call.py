"""A coroutine that blocks its thread, and with it every other task of the event loop."""

import ast
from collections.abc import Iterator

from heatline.advice.evidence import Evidence
from heatline.profiles.findings import Finding, Rule
from heatline.profiles.model import Function
from heatline.profiles.pools import starts_worker

RULE = Rule("blocking-in-coroutine", "Blocking call in a coroutine")

_PROBLEM = "This call blocks the event loop's thread, so no other task can run until it returns."
_ADVICE = "Await an asynchronous version, such as `asyncio.sleep`, or hand the call to `asyncio.to_thread`."


def find(evidence: Evidence) -> Iterator[Finding]:
    coroutines = {
        (source.file, min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)]))
        for source in evidence.sources
        for node in source.nodes
        if isinstance(node, ast.AsyncFunctionDef)
    }

    def is_elsewhere(function: Function) -> bool:
        """A coroutine that is awaited answers for its own calls."""
        return (function.file, function.first_line) in coroutines or starts_worker(function)

    for statement in evidence.statements:
        if isinstance(statement.source.scope(statement.node), ast.AsyncFunctionDef):
            figures = evidence.inclusive(statement.span, without=is_elsewhere)
            if evidence.is_hot(wait_s := figures.wait_s or 0) and "wait" not in figures.rough:
                yield RULE.at(statement.span, evidence.time_cost(wait_s, "blocked"), _PROBLEM, _ADVICE)
