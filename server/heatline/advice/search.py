"""Run every rule, and keep one explanation for each cost."""

from heatline.advice.evidence import Evidence
from heatline.advice.rules import (
    blocking_call,
    dataframe_rows,
    elementwise_loop,
    gil_contention,
    gpu_memory_growth,
    grown_in_loop,
    heavy_copying,
    hidden_sync,
    huge_temporary,
    list_search,
    memory_leak,
    pool_overhead,
    repeated_conversion,
    repeated_transfers,
    starved_gpu,
    straggler,
    tiny_kernels,
    tiny_operations,
)
from heatline.advice.silence import is_silenced
from heatline.profiles.findings import Finding
from heatline.profiles.scope import includes, is_own_code, without_choices
from heatline.profiles.summary import Summary

# The rules of a group can explain the same time. The more specific comes first, and hides later ones on its lines.
_CPU_RIVALS = (
    pool_overhead,
    tiny_kernels,
    grown_in_loop,
    list_search,
    dataframe_rows,
    repeated_conversion,
    elementwise_loop,
    tiny_operations,
    heavy_copying,
)
_GPU_RIVALS = (repeated_transfers, hidden_sync, starved_gpu)
_INDEPENDENT = (huge_temporary, memory_leak, gpu_memory_growth, blocking_call, gil_contention, straggler)
# Other code in the same lines could remove these costs. The others call for changes elsewhere in the program.
_REWRITABLE = {rule.RULE.code for rule in _CPU_RIVALS if rule is not pool_overhead}

CODES: tuple[str, ...] = tuple(rule.RULE.code for rule in (*_CPU_RIVALS, *_GPU_RIVALS, *_INDEPENDENT))


def find(summary: Summary, *, keep_silenced: bool = False) -> list[Finding]:
    """The costliest first. An editor keeps silenced ones, since it reads the comments in the text as it is now.

    Each that is worth a try is `rewritable`. `heatline.analysis.prospects` narrows that to what users are promised.
    """
    evidence = Evidence(_of_own_code(summary))
    findings: list[Finding] = []
    for rivals in (_CPU_RIVALS, _GPU_RIVALS if evidence.has_gpu_times else ()):
        kept: list[Finding] = []
        for finding in (finding for rule in rivals for finding in rule.find(evidence)):
            if not any(map(finding.overlaps, kept)):
                kept.append(finding.replace(rewritable=finding.rule in _REWRITABLE))
        findings += kept
    for rule in _INDEPENDENT:
        findings += rule.find(evidence)

    def is_wanted(finding: Finding) -> bool:
        lines = summary.profile.sources.get(finding.file, "").split("\n")
        is_shown = finding.rule == memory_leak.RULE.code or includes(summary.scope, finding.file)
        return is_shown and (keep_silenced or not is_silenced(lines, finding.line, finding.last_line, finding.rule))

    return sorted(filter(is_wanted, findings), key=lambda each: (-each.cost.share, each.file, each.line))


def _of_own_code(summary: Summary) -> Summary:
    """Rules judge the user's lines with all that libraries did for them, even if those have rows of their own."""
    scope = summary.scope
    if (scope.everything or scope.only) and any(is_own_code(scope, row.file) for row in summary.lines):
        return Summary(summary.profile, without_choices(scope))
    return summary
