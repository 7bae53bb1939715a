"""The findings in a profile that `run --trace` saved at commit d43aab0. Only its paths and host name were changed."""

import json
import zlib
from pathlib import Path

import pytest

from heatline.analysis.trace_lines import findings_on_source
from heatline.exchange.relocation import relocate
from heatline.profiles import storage
from heatline.report import trace_json

STORED = Path(__file__).with_name("slow_input_d43aab0.heatline")
SCRIPT = "/home/user/project/loading.py"
HEADER_BYTES = 12


def test_every_stored_field_is_reported_also_after_saving_again(tmp_path):
    (stored,) = json.loads(zlib.decompress(STORED.read_bytes()[HEADER_BYTES:]))["trace"]["findings"]
    storage.save(storage.load(STORED), tmp_path / "again.heatline")
    for path in (STORED, tmp_path / "again.heatline"):
        (reported,) = json.loads(trace_json.render(storage.load(path).trace))["findings"]
        assert {name: reported[name] for name in stored} == stored


def test_it_has_the_lines_and_the_cost_that_any_finding_has():
    (finding,) = findings_on_source(storage.load(STORED))
    assert (finding.rule, finding.file, finding.line, finding.last_line) == ("slow-input", SCRIPT, 10, 12)
    assert (finding.cost.text, finding.cost.seconds) == ("208 ms at stake", pytest.approx(0.207617136))
    assert finding.cost.share == pytest.approx(0.9457, abs=1e-4)
    assert "(5 ×, 208 ms). The trace names `__getitem__`, but not the line." in finding.explanation


def test_it_moves_with_its_project(tmp_path):
    profile, copy = storage.load(STORED), tmp_path.resolve() / "loading.py"
    copy.write_text(profile.sources[SCRIPT])
    relocate(profile, [tmp_path])
    (finding,) = profile.trace.findings
    assert finding.file == finding.place.file == copy.as_posix()
