"""A trace's analysis as an xlsx workbook: an overview, a sheet for each rule that found something, and the tables."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import xlsxwriter

from heatline.present.units import format_microseconds
from heatline.profiles.findings import Cell
from heatline.profiles.trace_analysis import TraceAnalysis
from heatline.profiles.trace_blanks import for_people
from heatline.report import output_file
from heatline.report.trace_listings import all_listings

_MOST_ROWS = 1_000_000  # Excel has 1,048,576
_LONGEST_TEXT = 32_767
_WIDEST = 60
_NUMBER_FORMATS = {"(µs)": "#,##0.000", "Share": "0.0%", "Busy": "0.0%"}
_OVERVIEW = [
    "Finding", "Rule", "Problem", "Evidence", "Recommended change", "Count",
    "Time at stake (µs)", "Share", "Estimated saving (µs)", "Where", "Note",
]  # fmt: skip


def write(analysis: TraceAnalysis, path: Path) -> None:
    """Raises HeatlineError."""
    analysis, data = for_people(analysis), io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True, "nan_inf_to_errors": True}) as workbook:
        _add_sheet(workbook, "overview", _OVERVIEW, list(_overview(analysis)), wraps=True)
        for finding in analysis.findings:
            _add_sheet(workbook, finding.rule.replace("-", " "), finding.columns, finding.rows)
        for listing in all_listings(analysis):
            headings = [f"{name} (µs)" if how is format_microseconds else name for name, how, _ in listing.columns]
            rows = list(zip(*(column.cells for column in listing.columns), strict=True))
            _add_sheet(workbook, listing.title.lower(), headings, rows)
        _add_sheet(workbook, "files", ["File", "Format", "Use"], [[f.name, f.format, f.use] for f in analysis.files])
    output_file.write(path, output_file.WORKBOOK, data.getvalue())


def _overview(analysis: TraceAnalysis) -> Iterator[list[Cell]]:
    for each in analysis.findings:
        where = f"{each.place.file}:{each.place.line}, in {each.place.function}" if each.place else None
        figures = each.count, each.time_us, each.share, each.saving_us
        note = "minor: under the rule's threshold" if each.minor else None
        yield [each.title, each.rule, each.problem, each.evidence, each.advice, *figures, where, note]
    if not analysis.findings:
        yield ["No findings", None, "The rules that could run found nothing."]
    for unmeasured in analysis.not_measured:
        yield [unmeasured.title, unmeasured.rule, unmeasured.message]
    for warning in analysis.warnings:
        yield ["Warning", None, warning]


def _add_sheet(
    workbook: Any, name: str, headings: Sequence[str], rows: Sequence[Sequence[Cell]], *, wraps: bool = False
) -> None:
    sheet = workbook.add_worksheet(name)
    header = workbook.add_format({"bold": True, "bottom": 1, "bg_color": "#EEEEEE"})
    for index, heading in enumerate(headings):
        number_format = next((code for end, code in _NUMBER_FORMATS.items() if heading.endswith(end)), "General")
        style = workbook.add_format({"num_format": number_format, "text_wrap": wraps, "valign": "top"})
        lengths = (len(cell) for row in rows[:200] for cell in row[index : index + 1] if isinstance(cell, str))
        sheet.set_column(index, index, min(max(12, len(heading) + 2, *lengths) + 2, _WIDEST), style)
        sheet.write_string(0, index, heading, header)
    for number, row in enumerate(rows[:_MOST_ROWS], 1):
        for index, cell in enumerate(row):
            if isinstance(cell, str):
                _write_text(sheet, number, index, cell[:_LONGEST_TEXT])
            elif cell is not None:
                sheet.write_number(number, index, cell)
    if len(rows) > _MOST_ROWS:
        sheet.write_string(_MOST_ROWS + 1, 0, f"{len(rows) - _MOST_ROWS:,} more rows are left out; --json has them")
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, min(len(rows), _MOST_ROWS), len(headings) - 1)


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    """Never `write`, which would make a formula of a name that starts with `=`."""
    is_taken_for_markup = text.startswith("<r>") and text.endswith("</r>")  # xlsxwriter would not escape it
    sheet.write_string(row, column, f" {text}" if is_taken_for_markup else text)
