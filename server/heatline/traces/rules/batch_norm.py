"""TensorFlow: batch normalisation made of many small operations, where one fused kernel would do."""

import re

from heatline.advice.settings import Setting, not_in_use
from heatline.present.words import counted, some_of
from heatline.profiles.findings import Finding, Rule
from heatline.traces.evidence import TraceEvidence
from heatline.traces.wording import shorten

RULE = Rule("unfused-batch-norm", "Unfused batch norm")

_BATCH_NORM = re.compile(r"batch_?norm", re.IGNORECASE)
# These are built on `tf.nn.batch_normalization` too, and so have its name scope.
_OTHER_NORM = re.compile(r"(?:layer|group|instance)_?norm", re.IGNORECASE)
_FUSED = re.compile(r"FusedBatchNorm|\bbn_(?:fw|bw)_|batchnorm_(?:fw|bw)")
_FUSE = "Use the fused batch norm, `tf.compat.v1.nn.fused_batch_norm`, which takes inputs of four or five dimensions."
_WAYS = {
    Setting.FUSED_BATCH_NORM: "Before Keras 3, a layer uses it with `fused=True`.",
    Setting.XLA: "In Keras 3, compile the step with `jit_compile=True`.",
}


def check(evidence: TraceEvidence) -> Finding | None:
    trace = evidence.trace
    times = evidence.time_by_name() if trace.framework == "tensorflow" else {}
    types = {op.name: op.type for op in trace.ops if op.name in times and op.scope}
    if evidence.is_first:
        types |= {node.name: node.type for graph in evidence.capture.graphs for node in graph.nodes}
    names = [name for name in types if _BATCH_NORM.search(name) and not _OTHER_NORM.search(name)]
    if not names or any(_FUSED.search(f"{name} {op_type}") for name, op_type in types.items()):
        return None
    names.sort(key=lambda name: -times.get(name, 0))
    return RULE.finding(
        count=len(names),
        time_us=sum(times.get(name, 0) for name in names) or None,
        problem=f"Batch normalisation is spread over {counted(len(names), 'node')}, and none is a FusedBatchNorm.",
        evidence=f"They are {some_of(map(shorten, names), 3)}.",
        advice=" ".join([_FUSE, *not_in_use(evidence.settings, _WAYS)]),
        columns=["Node", "Type", "Time (µs)"],
        rows=[[name, types[name], times.get(name)] for name in names],
    )
