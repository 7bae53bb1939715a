"""The data of the report panel: the viewer's, with what only an editor offers and without advice for a terminal."""

from collections.abc import Iterable

from msgspec.structs import replace

from heatline.analysis.document import TraceFile
from heatline.compare.comparison import Comparison
from heatline.lsp.wording import without_terminal_advice
from heatline.profiles.findings import Finding
from heatline.profiles.summary import Summary
from heatline.profiles.trace_analysis import TraceAnalysis
from heatline.viewer import data
from heatline.viewer.comparison_document import comparison_document
from heatline.viewer.packing import pack
from heatline.viewer.profile_document import profile_document


def profile_data(summary: Summary, comparison: Comparison | None, *, live: bool, has_model: bool) -> str:
    document = profile_document(summary, live=live, has_model=has_model)
    document.comparison = comparison_document(comparison) if comparison else None
    document.warnings = list(map(without_terminal_advice, document.warnings))
    document.findings = _findings(document.findings)
    document.trace = document.trace and _analysis(document.trace)
    return pack(document)


def trace_data(trace: TraceFile) -> str:
    return data.trace_data(trace.capture, _analysis(trace.trace), trace.name)


def _analysis(analysis: TraceAnalysis) -> TraceAnalysis:
    return replace(
        analysis,
        warnings=list(map(without_terminal_advice, analysis.warnings)),
        findings=_findings(analysis.findings),
        not_measured=[replace(each, message=without_terminal_advice(each.message)) for each in analysis.not_measured],
    )


def _findings(findings: Iterable[Finding]) -> list[Finding]:
    return [each.replace(advice=without_terminal_advice(each.advice)) for each in findings]
