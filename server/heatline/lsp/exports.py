"""Write what is shown to a file of another format."""

from pathlib import Path

from heatline.analysis.view import View
from heatline.errors import HeatlineError
from heatline.exchange.export import FORMATS, export
from heatline.lsp.messages import ExportFormat
from heatline.lsp.viewer import data_of
from heatline.viewer.page import write_page

_PAGE = ExportFormat("html", "Interactive report, as one page", ".html")
_WORKBOOK = ExportFormat("xlsx", "Workbook of the trace's analysis", ".xlsx")


def formats(view: View) -> list[ExportFormat]:
    of_profile = [ExportFormat(each.id, each.title, each.suffix) for each in FORMATS.values()]
    recording = view.recording
    return [_PAGE, *([] if recording.is_trace else of_profile), *([_WORKBOOK] if recording.profile.trace else [])]


def write(view: View, format_id: str, path: Path) -> None:
    if format_id not in (known := [each.id for each in formats(view)]):
        raise HeatlineError("usage", f"this cannot be exported as {format_id!r}", f"choose from: {', '.join(known)}")
    if format_id == _PAGE.id:
        compared = view.comparison.runs if view.comparison else []
        write_page(data_of(view), path, [view.recording.profile, *(run.profile for run in compared)])
    elif format_id == _WORKBOOK.id and (trace := view.recording.profile.trace):
        from heatline.report.trace_workbook import write as write_workbook  # slow to import

        write_workbook(trace, path)
    else:
        export(view.summary().profile, format_id, path)
