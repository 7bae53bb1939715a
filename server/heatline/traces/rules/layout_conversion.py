"""Kernels that only convert tensors from one memory layout to another."""

import re

from heatline.advice.settings import Setting
from heatline.present.units import format_share
from heatline.present.words import counted
from heatline.profiles.findings import Finding, Rule
from heatline.traces.evidence import TraceEvidence
from heatline.traces.wording import BY_TYPE_COLUMNS, costliest

RULE = Rule("layout-conversion", "Conversions of data layout")

_LEAST_SHARE = 0.05
_CONVERSION = re.compile(r"^TransData|nchwToNhwc|nhwcToNchw|Transpose(?:NHWCToNCHW|NCHWToNHWC)")
_ON_ASCEND = "Keep tensors in one format; a compiled graph removes conversions between neighbouring operators."
_IN_TORCH_NPU = " In torch_npu, set `torch_npu.npu.config.allow_internal_format = False`."
_ON_GPU = (
    "Keep images in the layout that the convolutions use: channels last (NHWC{}) with tensor cores, and channels "
    "first (NCHW) without."
)
_IF_PARTLY_CONVERTED = (
    "The program asks for channels last already, so some tensors miss it or lose it. Convert both the model and its "
    "inputs, and look for `.contiguous()`, `.view()` or a layer that hands back channels first."
)


def check(evidence: TraceEvidence) -> Finding | None:
    trace = evidence.trace
    flagged = trace.where(trace.device, lambda op: _CONVERSION.search(op.type) or _CONVERSION.search(op.name))
    events = trace.device[flagged]
    time = float(events.duration.sum())
    if time <= _LEAST_SHARE * evidence.compute_time or not evidence.compute_time:
        return None
    count = len(events) if trace.repeats is None else int(trace.repeats[flagged].sum())
    rows = evidence.by_type(events) if trace.repeats is None else []
    return RULE.finding(
        count=count,
        time_us=time,
        problem=f"{format_share(time / evidence.compute_time)} of the computing time only converts tensors' layouts.",
        evidence=f"It goes to {costliest(rows) or counted(count, 'conversion')}.",
        advice=_advice(evidence),
        place=evidence.place_of_device_ops(flagged),
        columns=BY_TYPE_COLUMNS,
        rows=rows,
    )


def _advice(evidence: TraceEvidence) -> str:
    may_be_pytorch = evidence.trace.framework in ("pytorch", None)
    if evidence.is_ascend:
        return _ON_ASCEND + (_IN_TORCH_NPU if may_be_pytorch and Setting.PLAIN_FORMATS not in evidence.settings else "")
    if Setting.CHANNELS_LAST in evidence.settings:
        return _IF_PARTLY_CONVERTED
    return _ON_GPU.format(", `torch.channels_last`" if may_be_pytorch else "")
