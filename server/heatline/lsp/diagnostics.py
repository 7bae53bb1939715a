"""Findings, and hints on hot spots."""

from collections.abc import Collection, Iterator

from lsprotocol import types

from heatline.advice.rules import memory_leak
from heatline.analysis.ranking import THRESHOLDS
from heatline.lsp.documents import TextDocument
from heatline.lsp.findings import placed_findings
from heatline.lsp.heatmap import Heatmap
from heatline.lsp.shown import Shown, ShownProfile
from heatline.present.figures import EDITED, own_portion

SOURCE = "Heatline"


def of_findings(shown: Shown, document: TextDocument, ignored: Collection[str]) -> Iterator[types.Diagnostic]:
    rows = shown.spots.lines[document.file] if isinstance(shown, ShownProfile) else {}
    for placed in placed_findings(shown, document, ignored):
        finding, row = placed.finding, rows.get(placed.finding.line)
        message = f"{finding.title}: {finding.cost.text}. {finding.explanation} {finding.advice}"
        message += f" This line was {EDITED}." if placed.stale else ""
        is_leak = finding.rule == memory_leak.RULE.code
        is_certain_leak = is_leak and row and row.leak_confidence == "high" and not placed.stale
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
