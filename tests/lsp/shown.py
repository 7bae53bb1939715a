"""All that the editor would show for a profile, without a server."""

from pathlib import Path

from heatline.analysis.index import Analysis
from heatline.analysis.view import Recording, View
from heatline.lsp.diagnostics import diagnose
from heatline.lsp.documents import Document
from heatline.lsp.heatmap import Heatmap
from heatline.lsp.hover import break_down, row_at
from heatline.lsp.lenses import code_lenses
from heatline.lsp.overview import build_overview
from lsp.profiles import SOURCE


class Shown:
    """Lines count from 1 here, as in the profile."""

    def __init__(self, builder, metric="time"):
        self.analysis = Analysis(View(Recording(builder.profile, Path(builder.file))))
        self.analysis.add_detail()
        self.heatmap = Heatmap(self.analysis, metric)
        self.document = Document(f"file://{builder.file}", SOURCE)
        self.document.attach(builder.profile)
        heat = self.heatmap.line_heat(self.document)
        self.labels = {line.line + 1: line.label for line in heat if line.label}
        self.levels = {line.line + 1: line.level for line in heat if line.level}
        self.lenses = {
            lens.range.start.line + 1: lens.command.title for lens in code_lenses(self.heatmap, self.document)
        }
        self.diagnostics = diagnose(self.heatmap, self.document, hot_spots=True)
        self.overview = build_overview(self.heatmap, lambda place: (place.line, False), self.analysis.findings, 0)
        self.sections = {section.id: section.entries for section in self.overview.sections}

    def hover(self, line):
        row, stale = row_at(self.analysis, self.document, line - 1)
        return break_down(self.analysis, row, stale=stale)

    def facts(self, line):
        return {name: (figure, remark) for name, figure, remark in self.hover(line).facts}
