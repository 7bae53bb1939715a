"""TensorFlow: operations that run on a GPU with their channels last."""

from heatline.advice.settings import Setting
from heatline.present.words import counted, some_of
from heatline.profiles.findings import Finding, Rule
from heatline.traces.evidence import NotMeasured, TraceEvidence
from heatline.traces.graphs import is_on_gpu
from heatline.traces.wording import shorten

RULE = Rule("data-layout", "NHWC data layout on a GPU")

_FLAT_TOO = ("BiasAdd", "BiasAddGrad")  # these say NHWC even for the matrices of a dense layer
_IN_FLOAT32 = (
    "In float32 on a GPU without tensor cores, NCHW (`data_format='channels_first'`) is faster. With tensor cores, "
    "keep NHWC and turn on mixed precision."
)
_IN_HALF_PRECISION = "Keep NHWC if the GPU has tensor cores: the program computes in 16 bits, for which they prefer it."


def check(evidence: TraceEvidence) -> Finding | None:
    trace, graphs = evidence.trace, evidence.capture.graphs
    has_gpu = trace.framework == "tensorflow" and any("GPU" in device.name for device in evidence.devices)
    if has_gpu and not graphs:
        raise NotMeasured("a trace does not hold layouts; put graph.pbtxt (`tf.io.write_graph`) in its folder")
    on_gpu = evidence.time_by_name() if has_gpu else {}
    nodes = [
        node
        for graph in graphs
        for node in graph.nodes
        if node.data_format == "NHWC" and (node.name in on_gpu or (evidence.is_first and is_on_gpu(node)))
    ]
    if not nodes:
        return None
    nodes.sort(key=lambda node: -on_gpu.get(node.name, 0))
    is_half = Setting.HALF_PRECISION in evidence.settings
    return RULE.finding(
        count=len(nodes),
        time_us=sum(on_gpu.get(node.name, 0) for node in nodes) or None,
        minor=is_half or all(node.type in _FLAT_TOO for node in nodes),
        problem=f"The data layout is NHWC in {counted(len(nodes), 'node')} on a GPU.",
        evidence=f"They are {some_of((shorten(node.name) for node in nodes), 3)}.",
        advice=_IN_HALF_PRECISION if is_half else _IN_FLOAT32,
        columns=["Node", "Type", "Placed on", "Time (µs)"],
        rows=[[node.name, node.type, node.device, on_gpu.get(node.name)] for node in nodes],
    )
