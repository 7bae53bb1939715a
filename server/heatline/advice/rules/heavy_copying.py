"""A statement whose time goes into copying."""

from collections.abc import Iterator

from heatline.advice.evidence import Evidence
from heatline.present.units import format_bytes
from heatline.present.words import approximate
from heatline.profiles.findings import Finding, Rule

RULE = Rule("heavy-copying", "Heavy copying")

_LEAST_BYTES = 256 << 20
# Code that copies on the side, as a compressor or parser does, stays far below the speed of `memcpy`.
_LEAST_BYTES_PER_S = 2500 << 20


def find(evidence: Evidence) -> Iterator[Finding]:
    for span in evidence.hot_spans:
        own = evidence.own(span)
        if not evidence.is_busy(own):
            continue
        copied = own.copy_bytes or 0
        deep_s = sum(call.cpu_s for call in evidence.library_calls(span) if call.name == "deepcopy")
        if deep_s > own.cpu_s / 2:
            advice = "Copy only the parts that will change, or share objects that never do."
            yield RULE.at(span, evidence.time_cost(own.cpu_s), "`deepcopy` rebuilds every object it reaches.", advice)
        elif copied >= max(_LEAST_BYTES, _LEAST_BYTES_PER_S * (own.cpu_s - (own.system_s or 0))):
            problem = f"This statement copied {approximate(format_bytes(copied), 'copy' in own.rough)}."
            advice = (
                "Use a view (an array's slice, `np.asarray`, `memoryview`) or work in place. "
                "To add or remove at a list's front, use `collections.deque`."
            )
            yield RULE.at(span, evidence.time_cost(own.cpu_s), problem, advice)
