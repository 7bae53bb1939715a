"""Writes the samples, and has the scripts in `browser/` drive them in Chromium and in Firefox.

With SCREENSHOTS set to a folder, they leave there a picture of each view, in light and in dark.
"""

import contextlib
import html
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from heatline.analysis.selection import Selection, narrow, select
from heatline.compare.comparison import Comparison
from heatline.profiles import storage
from heatline.profiles.findings import Finding
from heatline.profiles.summary import Summary
from heatline.traces.analysis import analyze_capture
from heatline.traces.capture import read
from heatline.viewer import data
from heatline.viewer.page import render_page, write_page
from support.running import REPOSITORY, TIMEOUT_S
from viewer import samples

pytestmark = pytest.mark.skipif(
    not (REPOSITORY / "extension/node_modules/playwright-core").exists(), reason="needs `npm run setup`"
)

SCRIPTS = ["profile", "trace", "address", "layout", "hosts", "served"]
ALWAYS_IN_FIREFOX = ["profile", "address"]  # it takes twice as long as Chromium, so the others are long tests


def in_browsers(script):
    yield pytest.param(script, "chromium")
    yield pytest.param(script, "firefox-esr", marks=() if script in ALWAYS_IN_FIREFOX else pytest.mark.long)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples").resolve()
    texts = {
        "train.py": samples.TRAINING,
        "trace.json": samples.kineto(),
        "marked.json": samples.kineto(samples.MARKUP),
        "alike.json": samples.kineto("mul", "aten::mul", "mul_add"),
        "py-spy.json": (REPOSITORY / "tests/exchange/recorded/py-spy.json").read_text(),
        "untyped.csv": "Name,Type,Accelerator Core,Duration(us)\nConv2D1,N/A,N/A,300\nCast2,N/A,N/A,100\n",
        "graph.pbtxt": samples.graph(),
        "empty.html": render_page(),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    before, after = samples.shop(), samples.shop(search_s=12, load_s=0.2, started_at=2e9)
    storage.save(before, folder / "before.heatline")
    storage.save(after, folder / "after.heatline")
    traced = msgspec.structs.replace(before, trace=analyze_capture(read([folder / "trace.json"])))
    wording = {"problem": "They are short.", "evidence": "Two of three.", "advice": "Fuse them."}
    table = {"columns": ["Kernel", "Calls"], "rows": [["gemm_kernel", 1200]]}
    traced.trace.findings = [
        Finding(rule="timed", title="Small kernels", count=2, time_us=1500, saving_us=40, **wording, **table),
        Finding(rule="counted", title="Odd layouts", count=2, **wording),
    ]
    columns = ["Kernel", "Scope", "Calls", "Duration (µs)", "Mean duration (µs)", "Blocks", "Bytes read"]
    row = ["void kernel<" + "VeryLongTemplateArgument," * 20, "model/" * 40, 1200, 123456.7, 102.88, 24, 1 << 32]
    cards = [Finding(rule=rule, title=rule, count=1, columns=columns, rows=[row], **wording) for rule in "abc"]
    evidence = msgspec.structs.replace(traced, trace=msgspec.structs.replace(traced.trace, findings=cards))
    nothing = msgspec.structs.replace(before, processes=[], stacks=[], devices=[], warnings=["It never started."])
    with contextlib.chdir(folder):
        packed = {
            "shop": data.profile_data(Summary(before)),
            "live": data.profile_data(Summary(samples.shop(search_s=1)), live=True),
            "other": data.profile_data(Summary(after)),
            "traced": data.profile_data(Summary(traced)),
            "evidence": data.profile_data(Summary(evidence)),
            "awkward": data.profile_data(Summary(samples.awkward())),
            "lumpy": data.profile_data(Summary(samples.lumpy())),
            "part": data.profile_data(Summary(select(before, threads=["sender"]))),
            "foreign": data.file_data(folder / "py-spy.json"),
            "alike": data.file_data(folder / "alike.json"),
            "nothing": data.profile_data(Summary(nothing)),
            "tangled": data.profile_data(Summary(samples.tangled())),
            "estimated": data.profile_data(Summary(samples.estimated())),
            "changes": data.comparison_data(Comparison([Summary(before)], [Summary(after)])),
            "marked_profile": data.comparison_data(Comparison(*([Summary(samples.marked_up(s))] for s in (1, 9)))),
            "marked_trace": data.file_data(folder / "marked.json"),
            "trace": data.file_data(folder / "trace.json"),
            "untyped": data.file_data(folder / "untyped.csv"),
            "graph": data.file_data(folder / "graph.pbtxt"),
        }
    for name, text in packed.items():
        write_page(text, folder / f"{name}.html")
        (folder / f"{name}.data").write_text(text)
    framed = html.escape(render_page(packed["shop"]))  # as `%%heatline` shows it
    (folder / "notebook.html").write_text(
        f'<meta charset="utf-8"><iframe sandbox="allow-scripts" width="1200" height="800" srcdoc="{framed}"></iframe>'
    )
    return folder


def drive(script, folder, browser):
    if not shutil.which(browser):
        pytest.skip(f"needs {browser} on PATH")
    environment = {**os.environ, "SAMPLES": str(folder), "PYTHON": sys.executable, "TEST_BROWSER": browser}
    command = ["node", "--test-reporter=spec", Path(__file__).with_name("browser") / f"{script}.mjs"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=2 * TIMEOUT_S)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(("script", "browser"), [case for script in SCRIPTS for case in in_browsers(script)])
def test_views(script, folder, browser):
    drive(script, folder, browser)


@pytest.mark.parametrize(("script", "browser"), list(in_browsers("selections")))
def test_a_selection_made_with_the_mouse_means_the_same_to_the_editor(script, folder, browser):
    """test_golden.py compares the figures in full, but makes its selections itself."""
    drive(script, folder, browser)
    seen = json.loads((folder / "selections.json").read_text())
    assert len({json.dumps(each["selection"]) for each in seen}) == len(seen) == 7
    for each in seen:
        summary = Summary(narrow(samples.tangled(), msgspec.convert(each["selection"] or {}, Selection)))
        expected = {}
        for row in summary.lines:
            figures = {
                "CPU time": row.cpu_s,
                "With calls": row.total_s if row.total_s >= 0.005 * summary.totals.cpu_s else 0,
                "Waiting": row.wait_s,
                "Peak memory": row.peak_bytes,
                "Allocated": row.alloc_bytes,
            }
            expected |= {f"{row.line} {title}": value for title, value in figures.items() if value}
        assert expected
        assert each["figures"] == pytest.approx(expected), each["selection"]
