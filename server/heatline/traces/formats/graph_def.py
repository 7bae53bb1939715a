"""TensorFlow's graphs as text: `graph.pbtxt`, and the dumps of XLA's clustering."""

import math
import re
from typing import NamedTuple

from heatline.traces.formats.prototext import TextMessage, root_messages
from heatline.traces.inputs import Input
from heatline.traces.model import Graph, GraphNode

_FIRST_FIELDS = "node|library|versions|meta_info_def|graph_def|saved_model_schema_version"
_START = re.compile(rf"(?:\s|#.*\n)*(?:{_FIRST_FIELDS})\s*[:{{<]")
_NODE = re.compile(r"\bnode\s*:?\s*[{<]")
_ANNOTATION = re.compile(r"(cluster_\d+|unclustered|varhandle)/")
_VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
_TYPE_BYTES = {"FLOAT": 4, "DOUBLE": 8, "HALF": 2, "BFLOAT16": 2, "INT64": 8, "INT32": 4, "INT8": 1, "UINT8": 1}

Shape = tuple[int, ...] | None


class _Read(NamedTuple):
    node: GraphNode
    inputs: list[str]  # with the number of the output
    shapes: list[Shape]
    transposes_left: bool


def recognises(head: str) -> bool:
    return bool(_START.match(head) and _NODE.search(head))


def read(source: Input) -> Graph:
    nodes, clusters = [], {}
    for field, message in root_messages(source):
        if field == "node":
            nodes.append(_read_node(message))
        elif field == "library":
            for function in message.messages("function"):
                name = "".join(signature.text("name") for signature in function.messages("signature"))
                if name.startswith("cluster_"):
                    clusters[name] = len(function.messages("node_def"))
        else:  # a MetaGraphDef or a SavedModel has the graph inside
            nodes += map(_read_node, message.messages("node") + message.messages("graph_def", "node"))
    shapes = {each.node.name: each.shapes for each in nodes}
    graph = [each.node._replace(flops=_flops(each, shapes)) for each in nodes]
    if graph and all(_ANNOTATION.match(node.name) for node in graph):
        graph = list(map(_without_annotation, graph))
    return Graph(nodes=graph, compiled_clusters=clusters)


def _read_node(message: TextMessage) -> _Read:
    attributes = {attr.text("key"): value for attr in message.messages("attr") for value in attr.messages("value")}

    def attribute(name: str) -> TextMessage:
        return attributes.get(name, TextMessage())

    op, inputs = message.text("op"), message.texts("input")
    shapes = list(map(_shape, attribute("_output_shapes").messages("list", "shape")))
    own_shape = next(map(_shape, attribute("shape").messages("shape")), None)
    element_bytes = _TYPE_BYTES.get((attribute("dtype") or attribute("T")).text("type").removeprefix("DT_"))
    sizes = [math.prod(shape) for shape in shapes if shape is not None]
    is_sized = sizes and len(sizes) == len(shapes) and op != "VarHandleOp"  # which gives only a handle
    node = GraphNode(
        name=message.text("name"),
        type=op,
        inputs=tuple(name.lstrip("^").partition(":")[0] for name in inputs),
        device=message.text("device"),
        cluster=attribute("_XlaCluster").text("s"),
        data_format=attribute("data_format").text("s"),
        bytes=sum(sizes) * element_bytes if element_bytes and is_sized else None,
        parameters=math.prod(own_shape) if op in _VARIABLES and own_shape is not None else None,
    )
    transposes_left = (attribute("transpose_a") or attribute("adj_x")).text("b") == "true"
    return _Read(node, inputs, shapes, transposes_left)


def _shape(message: TextMessage) -> Shape:
    """None unless every size is known."""
    sizes = [dim.text("size") or "0" for dim in message.messages("dim")]
    if message.text("unknown_rank") == "true" or not all(size.isdecimal() and len(size) < 19 for size in sizes):
        return None
    shape = tuple(map(int, sizes))
    return shape if math.prod(shape) < 2**62 else None


def _flops(read: _Read, shapes: dict[str, list[Shape]]) -> int | None:
    """Of matrix products and convolutions, where a multiplication and an addition count as two."""

    def operand(index: int) -> tuple[int, ...]:
        name, _, output = read.inputs[index].partition(":")
        return shapes[name][int(output or 0)] or ()

    op = read.node.type
    try:
        result = read.shapes[0] or ()
        if op.startswith(("MatMul", "BatchMatMul")):
            positions, each = result, operand(0)[-2 if read.transposes_left else -1 :][:1]
        elif op in ("Conv2D", "Conv3D"):
            positions, each = result, operand(1)[:-1]
        elif op == "DepthwiseConv2dNative":
            positions, each = result, operand(1)[:2]
        elif op == "Conv2DBackpropInput":
            positions, each = operand(2), operand(1)[:-1]
        elif op == "Conv2DBackpropFilter":
            positions, each = operand(2), result[:-1]
        else:
            return None
    except (LookupError, ValueError):
        return None
    return 2 * math.prod(positions) * math.prod(each) if positions and each else None


def _without_annotation(node: GraphNode) -> GraphNode:
    """XLA's annotated dump puts each node's cluster before its name."""
    cluster, _, name = node.name.partition("/")
    inputs = tuple(each.partition("/")[2] for each in node.inputs)
    return node._replace(name=name, inputs=inputs, cluster=node.cluster or (cluster if "_" in cluster else ""))
