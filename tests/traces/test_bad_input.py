"""Files that a spreadsheet, a crash or a mistake has changed."""

import gzip
import json
import re

import pytest

from heatline.errors import HeatlineError
from heatline.traces import limits
from heatline.traces.formats import EXPECTED
from support.traces import KERNELS_SPAN_US, KERNELS_US, kernel_details, launches, node, report, save

CLEAN = kernel_details()
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.fixture
def analysed(tmp_path):
    return lambda content: report(save(tmp_path / "capture", content))


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\t", "").replace(",", "\t").encode("utf-16"),
        SEMICOLONS.replace(".", ","),
        re.sub(r"\.(?!\d+\t)", ",", SEMICOLONS),
        SEMICOLONS.replace(".", ",").replace("1200,5", "1.200,5"),
        re.sub(r"(\d+)\.(\d+\t?)", r'"\1,\2"', CLEAN),
        "sep=;\nMy run\n\n" + SEMICOLONS + ";;;;\n",
        CLEAN.replace("\r\n", "\r"),
        CLEAN.replace("Block Dim", "BLOCK NUM"),
        CLEAN + "Total,,,,1750.75,,,,\r\n",
    ],
    ids=["BOM", "UTF-16", "commas", "starts as text", "thousands", "quoted", "title", "CR", "spelling", "total"],
)
def test_a_table_that_a_spreadsheet_saved_gives_the_same_result(analysed, saved):
    clean = analysed(CLEAN)
    assert (clean["device_time_us"], clean["devices"][0]["span_us"]) == (KERNELS_US, KERNELS_SPAN_US)
    assert analysed(saved) == clean


@pytest.mark.parametrize("rounded", ["1.726E+15", r"\g<1>0"])
def test_ruined_start_times_cost_only_what_needs_them(analysed, rounded):
    found = analysed(re.sub(r"(\d{15})\d\.\d+\t", rounded, CLEAN))
    assert (found["device_time_us"], found["devices"][0]["busy"]) == (KERNELS_US, None)
    assert "start times that a spreadsheet has rounded" in found["warnings"][0]
    assert found["warning_codes"] == ["rounded-start-times"]
    assert "host-bound" in [each["rule"] for each in found["not_measured"]]
    assert "block-dim" in [each["rule"] for each in found["findings"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("40.25", "#VALUE!"), '"#VALUE!" in line 4'),
        (CLEAN.replace("40.25", "40,25"), "more cells in line 4"),
        ('Name,Duration(us),Block Dim\na,"1,234",1\n', "decimals or thousands"),
        ("Op Name,OP Type,Task Type\na,Add,AI_CORE\n", "without its column of names or of durations"),
        ("", "is empty; expected a PyTorch trace"),
        ('{"name": "package"}', "not a capture of a known format; expected a PyTorch trace"),
        ('{"traceEvents": []}', "holds no operations"),
        ('{"traceEvents": [{"ph": "X", "na', "cut off before its first whole record"),
        ('{"traceEvents": [{"args": ' + "[" * 100_000, "nesting of more than 200"),
        ("node { " + "a { " * 100_000, "nesting of more than 200"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_read_is_refused_with_its_cause(analysed, content, cause):
    with pytest.raises(HeatlineError, match=re.escape(cause)):
        analysed(content)


def test_a_file_past_the_unpacked_size_is_refused(analysed, monkeypatch):
    monkeypatch.setattr(limits, "STREAMED_BYTES", 1 << 20)
    with pytest.raises(HeatlineError, match="unpacked size of more than"):
        analysed(gzip.compress(json.dumps(launches(9000, 100, 2)).encode(), 1))


def test_a_file_that_packs_as_no_capture_does_is_refused(analysed):
    with pytest.raises(HeatlineError, match="more than 500 times its size"):
        analysed(gzip.compress(b'[{"ph": "M"},') + gzip.compress(b" " * (1 << 20)) * 5000)


def test_a_trace_cut_off_anywhere_gives_its_whole_events(analysed):
    text = json.dumps({"traceEvents": launches(4, every=100, duration=2)})
    ends = [found.end() for found in re.finditer(r'"cat": "kernel".*?}}', text)]
    for length in range(ends[0], len(text) - 2, 23):
        found = analysed(text[:length])
        assert found["op_count"] == sum(end <= length for end in ends)
        assert "cut off" in found["warnings"][0]


@pytest.mark.parametrize(
    "content",
    [gzip.compress(json.dumps(launches(900, 100, 2)).encode())[:-900], CLEAN[:-20], node("a", "Add") + "node { na"],
    ids=["gzip", "table", "graph"],
)
def test_other_files_that_are_cut_off_give_what_is_whole(analysed, content):
    found = analysed(content)
    assert found["op_count"] or found["graphs"][0]["nodes"]
    assert "cut off" in found["warnings"][0]


def test_what_is_of_no_known_format_has_the_known_ones_as_its_remedy(tmp_path):
    (tmp_path / "empty").mkdir()
    for path in (save(tmp_path / "package.json", '{"name": "package"}'), tmp_path / "empty"):
        with pytest.raises(HeatlineError) as raised:
            report(path)
        assert (raised.value.code, raised.value.remedy) == ("unknown-format", f"expected {EXPECTED}")
        assert EXPECTED not in raised.value.problem
