"""A statement that keeps copying between the host and the GPU."""

from collections.abc import Iterator

from heatline.advice.evidence import Evidence
from heatline.advice.gpu_evidence import REPEATED, host_s
from heatline.advice.settings import Setting, not_in_use, sentence
from heatline.present.units import format_bytes
from heatline.profiles.findings import Finding, Rule
from heatline.profiles.rows import Figures
from heatline.source.syntax import Span

RULE = Rule("repeated-transfers", "Repeated host-device copies")

_MANY_COPIES = 1000
_SMALL_BYTES = 64 << 10
_MOST_HOST_S_PER_COPY = 200e-6
_FOR_LARGE = "Move data that does not change once, before the loop, and keep results on the device."
_TO_OVERLAP = {Setting.PINNED_MEMORY: "pinned memory", Setting.NON_BLOCKING: "`non_blocking=True`"}
_IF_OVERLAPPED = "Send new batches on a stream of their own, or in a smaller data type."
_FOR_SMALL = "Each copy has a fixed cost. Make these values on the device, or gather them and copy once."


def find(evidence: Evidence) -> Iterator[Finding]:
    for span in evidence.hot_spans:
        own = evidence.own(span)
        copies, copy_s = own.gpu_copies or 0, own.gpu_copy_s or 0
        if copies < REPEATED:
            continue
        if (own.gpu_copy_bytes or 0) > _SMALL_BYTES * copies:
            if evidence.is_hot(copy_s):
                cost = evidence.time_cost(copy_s, "of copying")
                yield RULE.at(span, cost, _describe(own), _for_large(evidence, span))
        # Small reads are `hidden-sync`. A statement that also launches many kernels has more to do than to copy.
        elif (
            copies >= max(_MANY_COPIES, (own.gpu_launches or 0) / 2)
            and own.gpu_to_device_bytes
            and host_s(own) <= _MOST_HOST_S_PER_COPY * copies
            and evidence.is_hot(host_s(own))
        ):
            yield RULE.at(span, evidence.time_cost(host_s(own), "of the host's time"), _describe(own), _FOR_SMALL)


def _for_large(evidence: Evidence, span: Span) -> str:
    settings = evidence.settings_at(span) | (evidence.settings - {Setting.NON_BLOCKING})
    overlap = sentence("So that new batches are copied while kernels run, use ", not_in_use(settings, _TO_OVERLAP))
    return f"{_FOR_LARGE} {overlap.strip() or _IF_OVERLAPPED}"


def _describe(own: Figures) -> str:
    ways = ((own.gpu_to_device_bytes, "to the GPU"), (own.gpu_to_host_bytes, "back to the host"))
    moved = " and ".join(f"{format_bytes(size)} {way}" for size, way in ways if size)
    return f"This statement moved {moved}, in {own.gpu_copies:,} copies."
