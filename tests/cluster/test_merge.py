import json

import pytest

from heatline.analysis.selection import select
from heatline.cluster import coarsening
from heatline.cluster.merging import merge
from heatline.errors import Notice
from heatline.profiles import storage
from heatline.profiles.model import Level, Metric
from heatline.profiles.summary import Summary
from support.invented import Invented
from support.running import MB, assert_refused, cpu

MAIN, MODEL = "load()\ntrain()\n", "step()\n"


def part(host, root="/project", model=MODEL, started_at=1e9, seconds=1.0):
    invented = Invented({"main.py": MAIN, "model.py": model}, root=root, host=host, started_at=started_at)
    invented.spend("train", seconds).spend("load", 2, Metric.WAIT).hold("load", 8 * MB)
    return invented.spend([invented.at("train"), invented.at("step", "forward")], 3)


def merged(*parts):
    return merge(((each.process.host, each.profile) for each in parts), len(parts))


def cpu_by_line(profile):
    return {(row.file, row.line): row.cpu_s for row in Summary(profile).lines if row.cpu_s}


def test_files_are_matched_by_content_and_figures_add_up():
    profile = merged(part("a"), part("b", root="/srv/job/17", seconds=5))
    assert cpu_by_line(profile) == {("/project/main.py", 2): 6, ("/project/model.py", 1): 6}
    totals = Summary(profile).totals
    assert (totals.cpu_s, totals.wait_s, totals.alloc_bytes, totals.peak_bytes) == (12, 4, 16 * MB, 16 * MB)
    assert cpu_by_line(select(profile, nodes=["b"]))["/project/main.py", 2] == 5
    assert profile.warnings == []


@pytest.mark.parametrize(("root", "name"), [("/project", "/project/model (b).py"), ("/srv", "/srv/model.py")])
def test_a_file_that_differs_is_kept_apart(root, name):
    profile = merged(part("a"), part("b", root, "# newer\n" + MODEL), part("c", root, "# newer\n" + MODEL))
    assert cpu_by_line(profile) == {("/project/main.py", 2): 3, ("/project/model.py", 1): 3, (name, 2): 6}
    (warning,) = profile.warnings
    assert warning.startswith("model.py differs between a and b")


def test_a_clock_is_believed_only_if_the_runs_overlap_by_it():
    profile = merged(part("a"), part("b", started_at=1e9 + 4), part("c", started_at=1e9 - 3600))
    assert ([process.started_s for process in profile.processes], profile.wall_s) == ([0, 4, 0], 14)
    (warning,) = profile.warnings
    assert "the runs on c did not overlap" in warning


def test_a_part_that_failed_or_lacks_memory_is_named():
    failed = Invented({"main.py": MAIN}, with_memory=False, host="b").spend("train", 1)
    failed.profile.exit_code = 3
    failed.profile.warn(Notice("program-failed", "It failed."))
    profile = merged(part("a"), failed)
    assert profile.exit_code == 3
    assert profile.warnings == ["b: It failed.", "Memory figures leave out b, where memory was not measured."]
    assert profile.warning_codes == ["program-failed", "memory-in-part"]


def test_coarser_buckets_change_no_total_and_no_peak():
    invented = part("a")
    for bucket in range(100):
        invented.spend("train", 0.01, bucket=bucket)
    invented.process.footprint = [Level(bucket, MB, (50 if bucket == 37 else 1) * MB) for bucket in range(100)]
    before = Summary(invented.profile).totals
    assert coarsening.coarsen(invented.process, among=50_000)
    assert len(invented.process.samples) < 25
    assert Summary(invented.profile).totals == before


def test_real_runs_in_two_folders_merge_to_the_sum(heatline):
    source = (
        "import time\nend = time.thread_time() + 0.2\nwhile time.thread_time() < end: pass\nblock = b'x' * 30_000_000"
    )
    reports = []
    for name in ("one", "two"):
        output = f"parts/{name}.heatline"
        assert heatline.call("run", "-q", "-o", output, heatline.write(source, f"{name}/job.py")).returncode == 0
        reports.append(json.loads(heatline.call("report", output, "--json").stdout))
    for _ in range(2):  # the second time, the result lies among the parts
        assert heatline.call("merge", "parts", "-o", "parts/all.heatline").returncode == 0
    whole = json.loads(heatline.call("report", "parts/all.heatline", "--json").stdout)
    assert {row["file"] for row in whole["lines"]} == {str(heatline.folder / "one/job.py")}
    for figure in (cpu, lambda row: row["alloc_bytes"]):
        assert sum(map(figure, whole["lines"])) == pytest.approx(sum(figure(r) for p in reports for r in p["lines"]))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["a.heatline", "missing.heatline", "-o", "out.heatline"], "there is no profile"),
        (["a.heatline", "main.py", "-o", "out.heatline"], "not a Heatline profile"),
        (["a.heatline", "-o", "a.heatline"], "would be lost"),
        (["a.heatline", "-o", "main.py"], "cannot write"),
    ],
)
def test_bad_input_changes_nothing(heatline, arguments, words):
    storage.save(part("a").profile, heatline.folder / "a.heatline")
    heatline.write(MAIN, "main.py")
    before = {path: path.read_bytes() for path in heatline.folder.iterdir()}
    assert_refused(heatline.call("merge", *arguments), words)
    assert {path: path.read_bytes() for path in heatline.folder.iterdir()} == before
