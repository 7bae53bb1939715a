"""Code is compiled again and again while the model runs."""

import collections
import re

from heatline.advice.settings import Setting, not_in_use, sentence
from heatline.present.units import format_microseconds, format_share
from heatline.present.words import joined
from heatline.profiles.findings import Finding, Rule
from heatline.traces.evidence import TraceEvidence
from heatline.traces.intervals import Union
from heatline.traces.model import Events, Framework, Kind, Op
from heatline.traces.wording import BY_TYPE_COLUMNS, costliest, shorten

RULE = Rule("repeated-compilation", "Repeated compilation")

_MANY, _SEVERAL = 20, 3
_LARGE_SHARE = 0.1
_MANY_OF_ONE_MODULE = 4
_ASCEND_CALL = "aclopCompileAndExecute"
_EVENT = re.compile(
    rf"{_ASCEND_CALL}|^(?:_compile\.)?(?:compile_inner|entire_frame_compile)\b"
    r"|^backend_compile|Client::Compile|^XlaCompile(?!r)|Compiler::RunBackend|^tf.function-graph_building"
)
_FUNCTIONS = {
    "compile_inner": "convert_frame.py",  # PyTorch
    "backend_compile": "compiler.py",  # JAX
    "backend_compile_and_load": "compiler.py",
    "_create_concrete_function": "tracing_compilation.py",  # TensorFlow
    "_create_graph_function": "function.py",
}
_FOR_SHAPES: dict[Framework | None, str] = {
    "pytorch": "Pass `dynamic=True` to `torch.compile`.",
    "tensorflow": "Give `tf.function` an `input_signature`.",
    "mindspore": "Declare dynamic shapes with `set_inputs`.",
}
_FOR_THE_REST: dict[Framework | None, str] = {
    "pytorch": "`TORCH_LOGS=recompiles` says what changed.",
    "tensorflow": "Pass tensors for numbers, and create the function outside the loop.",
    "jax": "Create the `jax.jit` function outside the loop; `jax_explain_cache_misses` says what changed.",
    "mindspore": "Pass tensors for numbers.",
}
_ON_ASCEND = {
    Setting.PREBUILT_OPERATORS: "call `torch_npu.npu.set_compile_mode(jit_compile=False)`",
    Setting.PLAIN_FORMATS: "set `torch_npu.npu.config.allow_internal_format = False`",
}
_NOT_PREBUILT = "These operators have no prebuilt form; replace them, or install CANN's newer package of kernels."
_STEADY_SHAPES = "Pad inputs to a few fixed shapes, since each new shape is compiled anew."


def check(evidence: TraceEvidence) -> Finding | None:
    events = compilations(evidence)
    if not events:
        evidence.require_host()
    time = Union.of(events).length
    rows = evidence.by_type(events)
    # Ascend's call also runs operators that are compiled already, so a few of them prove nothing.
    on_ascend = any(_ASCEND_CALL in name for name, _, _ in rows)
    is_costly = len(events) >= _SEVERAL and time >= _LARGE_SHARE * evidence.span and not on_ascend
    if len(events) < _MANY and not is_costly:
        return _in_dump(evidence)
    return RULE.finding(
        count=len(events),
        time_us=evidence.idle_during(Union.of(events)),
        problem=(
            f"The compiler is called {len(events):,} times, for {format_microseconds(time)}, "
            f"{format_share(time / (evidence.span or 1))} of the capture."
        ),
        evidence=f"The calls are {costliest(rows)}.",
        advice=_advice(evidence, on_ascend),
        place=evidence.place_of_host_events(events),
        columns=BY_TYPE_COLUMNS,
        rows=rows,
    )


def _advice(evidence: TraceEvidence, on_ascend: bool) -> str:
    if on_ascend:
        changes = not_in_use(evidence.settings, _ON_ASCEND)
        return sentence("Use the prebuilt operators: at the start, ", changes).strip() or _NOT_PREBUILT
    framework = evidence.trace.framework
    shapes = None if Setting.DYNAMIC_SHAPES in evidence.settings else _FOR_SHAPES.get(framework)
    warm_up = "If these are all first calls, record after the warm-up."
    return joined([_STEADY_SHAPES, shapes, _FOR_THE_REST.get(framework), warm_up], " ")


def compilations(evidence: TraceEvidence) -> Events:
    """Each once, though it may show on several threads and at several levels."""
    events = evidence.host_events(_is_compilation)
    return events[Union.of(events).first]


def _is_compilation(op: Op) -> bool:
    if op.kind is Kind.FRAME:
        return _FUNCTIONS.get(op.type) == op.path.rpartition("/")[2]
    return op.kind is not Kind.BUILTIN and bool(_EVENT.search(op.name))


def _in_dump(evidence: TraceEvidence) -> Finding | None:
    """XLA numbers each compilation. TensorFlow also puts serial numbers at the end of a module's name."""
    modules = evidence.capture.xla_modules if evidence.is_first else []
    counts = collections.Counter(re.sub(r"_\d+__.*|\.\d+$", "", module.name) for module in modules if module.name)
    repeated = [(name, count) for name, count in counts.most_common() if count >= _MANY_OF_ONE_MODULE]
    if not repeated:
        return None
    return RULE.finding(
        count=sum(count for _, count in repeated),
        problem=f"XLA compiled {shorten(repeated[0][0])} {repeated[0][1]:,} times.",
        evidence="The dump has that many modules of this name. It does not say how long they took.",
        advice=f"{_STEADY_SHAPES} Compare the first lines of their HLO files to see which argument changes.",
        columns=["Module", "Compilations"],
        rows=[[name, count] for name, count in repeated],
    )
