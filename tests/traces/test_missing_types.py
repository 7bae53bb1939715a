"""What a profiler writes in place of a type or a name is never shown as one."""

import re

import openpyxl
import pytest

from heatline.profiles.trace_analysis import OpRow, TraceAnalysis
from heatline.profiles.trace_blanks import UNNAMED, UNTYPED, for_people
from support.traces import KERNELS, KERNELS_US, findings, kernel_details, launch, process, report, save, span

PLACEHOLDER = re.compile(r"N/A|\bNone\b|\bnull\b|^unknown\b", re.MULTILINE)


def without_types(placeholder, count=5):
    return kernel_details([(row[0], placeholder, *row[2:]) for row in KERNELS[:count]] + KERNELS[count:])


@pytest.mark.parametrize("placeholder", ["N/A", "", "unknown", "None"])
def test_a_table_without_types_is_reported_by_name(heatline, placeholder):
    path = save(heatline.folder / "kernel_details.csv", without_types(placeholder))
    text = heatline.call("analyze", path.name, "--xlsx", "out.xlsx").stdout
    assert "the capture has no types" in text and "Operations by type" not in text
    assert "The costliest are mm_2" in text
    sheets = openpyxl.load_workbook(heatline.folder / "out.xlsx")
    cells = [cell for sheet in sheets for row in sheet.values for cell in row if isinstance(cell, str)]
    assert PLACEHOLDER.findall("\n".join([text, *cells])) == []
    assert [(row["type"], row["time_us"]) for row in report(path)["op_types"]] == [("N/A", KERNELS_US)]


def test_where_only_some_have_no_type_their_row_says_so(heatline):
    save(heatline.folder / "kernel_details.csv", without_types("N/A", count=2))
    text = heatline.call("analyze", "kernel_details.csv").stdout
    assert re.search(rf"{re.escape(UNTYPED)} +2 +1.5 ms", text) and "N/A" not in text


@pytest.mark.parametrize("name", ["", None, "unknown"])
def test_a_kernel_without_a_name_goes_by_the_operation_that_launched_it(tmp_path, name):
    events = [*launch(0, 5, 10, 100, name=name), span(name, 200, 50, pid=0, cat="kernel")]
    found = report(save(tmp_path / "t", events))
    assert [(row["name"], row["device_us"]) for row in found["op_names"]] == [("aten::add", 100), (UNNAMED, 50)]


def test_tensorflows_unknown_type_gives_way_to_the_nodes_name(tmp_path):
    kernel = {**span("unknown", 0, 300, cat="Op"), "args": {"name": "conv/edge_5", "op": "unknown"}}
    rules = findings(save(tmp_path / "t", [process(1, "/device:GPU:0/stream:all Compute"), kernel]))
    assert rules["costliest-operations"]["rows"] == [["conv/edge_5", 1, 300]]


def test_an_analysis_of_an_earlier_release_is_shown_in_the_same_way():
    stored = TraceAnalysis(format="kineto", op_types=[OpRow(name="N/A")], op_names=[OpRow(name="None")])
    shown = for_people(stored)
    assert (shown.op_types, [row.name for row in shown.op_names]) == ([], [UNNAMED])
