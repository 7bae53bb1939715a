"""Findings, where they are in a document now and if the user still wants them, and hints on hot spots."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from lsprotocol import types

from heatline.advice import Finding, is_silenced
from heatline.advice.rules import gpu_memory_growth, memory_leak
from heatline.analysis.ranking import THRESHOLDS
from heatline.lsp.documents import TextDocument
from heatline.lsp.heatmap import Heatmap
from heatline.lsp.shown import Shown
from heatline.lsp.wording import without_terminal_advice
from heatline.present.figures import EDITED, own_portion

SOURCE = "Heatline"
_LEAKS = (memory_leak.RULE.code, gpu_memory_growth.RULE.code)


@dataclass(frozen=True)
class PlacedFinding:
    finding: Finding
    first: int  # indices in the document
    last: int
    stale: bool


def placed_findings(shown: Shown, document: TextDocument, ignored: Collection[str]) -> Iterator[PlacedFinding]:
    """A finding describes code, so it goes when that is edited. A leak is a measurement, and stays as a stale one."""
    line_map = document.line_map
    for finding in shown.findings:
        if finding.file != document.file or finding.rule in ignored or line_map is None:
            continue
        if (first := line_map.index(finding.line)) is None:
            continue
        last = line_map.index(finding.last_line) or first
        placed = PlacedFinding(finding, first, last, line_map.is_edited(finding.line, finding.last_line))
        holds = finding.rule in _LEAKS or not placed.stale
        if holds and not is_silenced(document.lines, first + 1, last + 1, finding.rule):
            yield placed


def listed_findings(shown: Shown, documents: Collection[TextDocument], ignored: Collection[str]) -> list[Finding]:
    """Those of all files. One that is not among `documents` is taken to be as it was profiled."""
    placed = {each.finding for document in documents for each in placed_findings(shown, document, ignored)}
    open_files = {document.file for document in documents if document.line_map}

    def is_listed(finding: Finding) -> bool:
        if finding.file in open_files:
            return finding in placed
        profiled = shown.document.sources.get(finding.file, "").split("\n")
        return finding.rule not in ignored and not is_silenced(profiled, finding.line, finding.last_line, finding.rule)

    return list(filter(is_listed, shown.findings))


def of_findings(shown: Shown, document: TextDocument, ignored: Collection[str]) -> Iterator[types.Diagnostic]:
    for placed in placed_findings(shown, document, ignored):
        finding = placed.finding
        message = (
            f"{finding.title}: {finding.cost.text}. {finding.explanation} {without_terminal_advice(finding.advice)}"
        )
        message += f" This line was {EDITED}." if placed.stale else ""
        is_certain_leak = finding.confidence == "high" and not placed.stale
        severity = types.DiagnosticSeverity.Warning if is_certain_leak else types.DiagnosticSeverity.Information
        # Only the first line is underlined, or a long loop would be hard to read.
        where = document.code_range(placed.first)
        yield types.Diagnostic(where, message, severity=severity, code=finding.rule, source=SOURCE)


def of_hot_spots(heatmap: Heatmap, document: TextDocument) -> Iterator[types.Diagnostic]:
    hint = types.DiagnosticSeverity.Hint
    for mark, index, stale in heatmap.placed(document):
        own = own_portion(heatmap.spots, heatmap.metric, mark.row) if mark.level and not stale else None
        if own and own.share >= THRESHOLDS.notable_share and not own.rough:
            message = f"Hot spot: {own.percent} of {own.whole}."
            yield types.Diagnostic(document.code_range(index), message, severity=hint, code="hot-spot", source=SOURCE)
