"""Graphs in Graphviz's DOT language, with the nodes of each name scope drawn as one."""

from collections.abc import Iterator, Sequence

from heatline.present.units import format_microseconds
from heatline.profiles.trace_analysis import OpRow, ScopeNode
from heatline.report.cells import without_controls
from heatline.traces import graphs
from heatline.traces.model import Graph


def render(all_graphs: Sequence[Graph], depth: int, timed: Sequence[OpRow]) -> str:
    """`timed` are the rows of names and scopes, whose times go into the labels."""
    times = {row.name: time for row in timed if (time := row.device_us or row.host_us)}
    return "".join(f"{line}\n" for graph in all_graphs for line in _lines(graph, depth, times))


def _lines(graph: Graph, depth: int, times: dict[str, float]) -> Iterator[str]:
    scopes, edges = graphs.by_scope(graph, depth)
    yield f"digraph {_quoted(graph.name)} {{"
    yield "  node [shape=box, style=rounded];"
    for scope in scopes:
        yield f"  {_quoted(scope.name)} [label={_quoted(*_label(scope, times.get(scope.name)))}];"
    for (source, target), count in edges.items():
        yield f"  {_quoted(source)} -> {_quoted(target)}{f' [label={count}]' if count > 1 else ''};"
    yield "}"


def _label(scope: ScopeNode, time_us: float | None) -> Iterator[str]:
    yield scope.name
    if scope.nodes > 1:
        yield f"{scope.nodes:,} nodes"
    if scope.parameters:
        yield f"{scope.parameters:,} parameters"
    if time_us:
        yield format_microseconds(time_us)


def _quoted(*lines: str) -> str:
    escaped = (without_controls(line).replace("\\", "\\\\").replace('"', '\\"') for line in lines)
    return '"' + "\\n".join(escaped) + '"'
