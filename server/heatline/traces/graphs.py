"""What a graph consists of, in all and by name scope."""

import collections
from collections.abc import Iterable, Iterator

from heatline.profiles.trace_analysis import GraphSummary, ScopeNode
from heatline.profiles.trace_blanks import UNTYPED
from heatline.traces.grouping import sum_known
from heatline.traces.model import Graph, GraphNode, scope_of

DEEPEST_SCOPE = 24


def summarise(graph: Graph) -> GraphSummary:
    nodes = graph.nodes
    whole = _total("", nodes)
    members = collections.defaultdict(list)
    for node in nodes:
        for scope in enclosing_scopes(scope_of(node.name)):
            members[scope].append(node)
    clusters = collections.Counter(node.cluster for node in nodes if node.cluster)
    return GraphSummary(
        name=graph.name,
        nodes=len(nodes),
        edges=sum(len(node.inputs) for node in nodes),
        parameters=whole.parameters,
        flops=whole.flops,
        op_types=_counted(node.type or UNTYPED for node in nodes),
        placement=_counted(node.device or "not placed" for node in nodes),
        xla_clusters=dict((clusters | collections.Counter(graph.compiled_clusters)).most_common()),
        nodes_on_gpu=sum(map(is_on_gpu, nodes)),
        nhwc_nodes=sum(node.data_format == "NHWC" for node in nodes),
        batch_norm_names=sum("BatchNorm" in node.name for node in nodes),
        fused_batch_norms=sum(
            node.type in ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3") for node in nodes
        ),
        scopes=[_total(scope, members[scope]) for scope in sorted(members)],
    )


def by_scope(graph: Graph, depth: int) -> tuple[list[ScopeNode], dict[tuple[str, str], int]]:
    """The graph with all nodes that share the first `depth` parts of their names as one, and its edges' counts."""
    group = {node.name: "/".join(node.name.split("/")[:depth]) for node in graph.nodes}
    members = collections.defaultdict(list)
    edges: collections.Counter[tuple[str, str]] = collections.Counter()
    for node in graph.nodes:
        target = group[node.name]
        members[target].append(node)
        edges.update((group[name], target) for name in node.inputs if group.get(name, target) != target)
    return [_total(name, nodes) for name, nodes in members.items()], dict(edges)


def enclosing_scopes(scope: str) -> Iterator[str]:
    """`a/b` gives `a` and `a/b`."""
    parts = scope.split("/")[:DEEPEST_SCOPE] if scope else []
    return ("/".join(parts[:count]) for count in range(1, len(parts) + 1))


def is_on_gpu(node: GraphNode) -> bool:
    return "gpu" in node.device.lower()


def _total(name: str, nodes: list[GraphNode]) -> ScopeNode:
    parameters, flops = sum_known(node.parameters for node in nodes), sum(node.flops or 0 for node in nodes)
    return ScopeNode(name=name, nodes=len(nodes), parameters=parameters, flops=flops or None)


def _counted(values: Iterable[str]) -> dict[str, int]:
    return dict(collections.Counter(values).most_common())
