"""Profiles that an earlier release saved open whole, and give the figures that it gave.

`stored/d43aab0` has profiles that this commit recorded, with neutral paths and host names, each beside what its own
`report --json` printed. Never replace these files: add a folder for a later release.
"""

import json
import math
import zlib
from pathlib import Path

import pytest

from heatline.profiles import storage

STORED = Path(__file__).with_name("stored")
PROFILES = sorted(STORED.glob("*/*.heatline"))
REPORTS = sorted(STORED.glob("*/*.json"))
# A report named PROFILE.OPTION.json was printed with that option, and this value.
OPTIONS = {"node": "node1", "process": "9894", "profile-only": "asyncio/tasks", "thread": "count"}
HEADER_BYTES = 12


def name_of(path):
    return f"{path.parent.name}/{path.stem}"


def differences(old, new, place="", *, arrays_may_grow=False):
    """Where `new` lacks something of `old`, or has another value. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        pairs = [(key, value, new.get(key, "<missing>")) for key, value in old.items()]
    elif isinstance(old, list) and isinstance(new, list):
        if len(new) < len(old) or (len(new) > len(old) and not arrays_may_grow):
            yield f"{place}: {len(old)} items became {len(new)}"
        pairs = list(zip(range(len(old)), old, new, strict=False))
    else:
        # The order in which floats are summed is free.
        is_float = isinstance(old, float) and isinstance(new, int | float)
        if not (math.isclose(old, new, rel_tol=1e-9, abs_tol=1e-12) if is_float else old == new):
            yield f"{place}: {old!r} became {new!r}"
        return
    for key, before, after in pairs:
        yield from differences(before, after, f"{place}/{key}", arrays_may_grow=arrays_may_grow)


def figures(report):
    """The report with its rows in one order, and without the sentences that are written anew each time."""
    rows = {
        table: sorted(report[table], key=lambda row: (row["file"], row["line"], row.get("name", "")))
        for table in ("lines", "functions")
    }
    return {key: value for key, value in report.items() if key not in ("scope", "findings")} | rows


def finding_costs(report):
    return {
        f"{each['rule']} {each['file']}:{each['line']}": [each["cost"][name] for name in ("share", "seconds", "bytes")]
        for each in report["findings"]
    }


def report_differences(old, new):
    # Rules may come and go, but a finding that is still made has the cost that it had.
    costs = finding_costs(new)
    kept = {finding: cost for finding, cost in finding_costs(old).items() if finding in costs}
    return [*differences(figures(old), figures(new)), *differences(kept, costs)]


@pytest.mark.parametrize("stored", REPORTS, ids=name_of)
def test_the_figures_are_those_that_the_release_gave(heatline, stored):
    profile, *options = stored.stem.split(".")
    heatline.output = stored.with_name(f"{profile}.heatline")
    old = json.loads(stored.read_bytes())
    assert old["lines"]
    assert report_differences(old, heatline.report(*(f"--{option}={OPTIONS[option]}" for option in options))) == []


@pytest.mark.parametrize("stored", PROFILES, ids=name_of)
def test_nothing_is_lost_by_loading_and_saving(stored, tmp_path):
    saved = tmp_path / "saved.heatline"
    storage.save(storage.load(stored), saved)
    old, new = (json.loads(zlib.decompress(path.read_bytes()[HEADER_BYTES:])) for path in (stored, saved))
    # Most records are stored as arrays, which get new fields at their end.
    assert list(differences(old, new, arrays_may_grow=True)) == []


@pytest.mark.parametrize("stored", PROFILES, ids=name_of)
def test_every_command_accepts_it(heatline, stored):
    def output(*arguments):
        done = heatline.call(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    script = Path(json.loads(stored.with_suffix(".json").read_bytes())["program"]).name
    assert script in output("report", stored)
    output("report", stored, "--html", "page.html")
    assert (heatline.folder / "page.html").read_text().endswith("</html>\n")
    assert script in output("diff", stored, stored)
    for kind in ("speedscope", "chrome", "collapsed"):
        assert script in output("export", stored, "--format", kind, "-o", "-")
    output("export", stored, "--format", "pprof", "-o", "out.pb.gz")
    assert script.encode() in zlib.decompress((heatline.folder / "out.pb.gz").read_bytes(), wbits=31)


def test_the_comparison_allows_new_fields_and_another_order_but_no_other_figure():
    text = (STORED / "d43aab0/memory.json").read_text()
    old, new = json.loads(text), json.loads(text)
    new["lines"].reverse()
    new["lines"][0]["added"] = 1
    new["findings"][0]["problem"] = "Other words."
    assert report_differences(old, new) == []

    new["totals"]["python_s"] *= 1.000001
    new["lines"][0]["gpu_s"] = 0
    del new["functions"][0]["alloc_bytes"]
    new["footprint_timeline"].append(0)
    new["findings"][0]["cost"]["bytes"] += 1
    places = [difference.split(": ")[0].split("/")[1].split()[0] for difference in report_differences(old, new)]
    assert places == ["totals", "footprint_timeline", "lines", "functions", "memory-leak"]
