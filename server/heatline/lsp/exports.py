"""Write what is shown to a file of another format."""

from pathlib import Path

from heatline import extras
from heatline.errors import HeatlineError
from heatline.exchange.export import FORMATS, export
from heatline.lsp.messages import ExportFormat
from heatline.lsp.shown import Shown, ShownProfile
from heatline.viewer.page import write_page

_PAGE = ExportFormat("html", "Interactive report, as one page", ".html")
_WORKBOOK = ExportFormat("xlsx", "Workbook of the trace's analysis", ".xlsx")


def formats(shown: Shown) -> list[ExportFormat]:
    others = FORMATS.values() if isinstance(shown, ShownProfile) else ()
    of_trace = [_WORKBOOK] if shown.document.trace else []
    return [_PAGE, *(ExportFormat(each.id, each.title, each.suffix) for each in others), *of_trace]


def write(shown: Shown, format_id: str, path: Path) -> None:
    if format_id not in (known := [each.id for each in formats(shown)]):
        raise HeatlineError("usage", f"this cannot be exported as {format_id!r}", f"choose from: {', '.join(known)}")
    if format_id == _WORKBOOK.id and shown.document.trace:
        extras.require("traces", "a workbook")
        from heatline.report.trace_workbook import write as write_workbook  # slow to import

        write_workbook(shown.document.trace, path)
    elif not isinstance(shown, ShownProfile):
        write_page(shown.page_data(), path)
    elif format_id == _PAGE.id:
        compared = shown.comparison.runs if shown.comparison else []
        write_page(shown.page_data(), path, [shown.loaded.profile, *(run.profile for run in compared)])
    else:
        export(shown.chosen_profile(), format_id, path)
