"""All that the editor would show for a profile, without a server."""

from pathlib import Path

from heatline.lsp import diagnostics
from heatline.lsp.documents import TextDocument
from heatline.lsp.heatmap import Heatmap
from heatline.lsp.hover import breakdowns_at
from heatline.lsp.lenses import profile_lenses
from heatline.lsp.overview import build_overview
from heatline.lsp.shown import LoadedProfile, ShownProfile
from lsp.profiles import SOURCE


class Rendered:
    """Lines count from 1 here, as in the profile."""

    def __init__(self, builder, metric="time"):
        self._shown = shown = ShownProfile(LoadedProfile(builder.profile, Path(builder.file)))
        shown.index()
        shown.add_detail()
        heatmap = Heatmap(shown, metric)
        self.document = document = TextDocument(Path(builder.file).as_uri(), SOURCE)
        document.attach(builder.profile)
        heat = heatmap.line_heat(document)
        self.labels = {line.line + 1: line.label for line in heat if line.label}
        self.levels = {line.line + 1: line.level for line in heat if line.level}
        self.lenses = {lens.range.start.line + 1: lens.command.title for lens in profile_lenses(heatmap, document)}
        self.diagnostics = [*diagnostics.of_findings(shown, document, ()), *diagnostics.of_hot_spots(heatmap, document)]
        self.overview = build_overview(shown, heatmap, _as_profiled, shown.findings, 0)
        self.sections = {section.id: section.entries for section in self.overview.sections}

    def hover(self, line):
        return next(breakdowns_at(self._shown, self.document, line - 1))()

    def facts(self, line):
        return {name: (figure, remark) for name, figure, remark in self.hover(line).facts}


def _as_profiled(place):
    return f"{Path(place.file).name}:{place.line}"
