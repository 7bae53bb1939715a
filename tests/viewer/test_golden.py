"""The page adds samples up in JavaScript. These cases hold each of its figures to the one that Python gives."""

import bisect
import itertools
import math
import random
import re
import shutil

import msgspec
import pytest

from heatline.analysis import ranking as rules
from heatline.analysis.selection import Selection, narrow
from heatline.present import units, words
from heatline.profiles import storage
from heatline.profiles.memory import TIMELINE_SLICES
from heatline.profiles.model import Metric
from heatline.profiles.rows import FunctionRow, LineRow
from heatline.profiles.summary import Summary
from heatline.viewer.data import profile_data
from heatline.viewer.profile_document import LineNotes
from support.invented import Invented
from viewer import samples
from viewer.page_queries import WEB, ask, needs_node, ranked_lines
from viewer.random_profiles import random_profile, random_selections

pytestmark = needs_node

SEEDS = range(12)
ONLY_AS_MARKS = {"samples", "inferred_s", "gpu_inferred_s"}  # these are compared as `rough` and `inferred`
NOT_IN_THE_PAGE = {
    "average_bytes",
    "at_end_bytes",
    "copy_mb_s",
    "leak_bytes_per_s",
    "leak_confidence",
    "resident_at_peak_bytes",
    "gpu_alloc_bytes",
    "gpu_copies",
    "gpu_copy_s",
    "gpu_kernels",
    "gpu_leak_bytes_per_s",
    "gpu_memory_timeline",
    "gpu_reserved_bytes",
    "gpu_syncs",
    "gpu_to_device_bytes",
    "gpu_to_host_bytes",
}
PROGRAM = """
    import asyncio, threading, time

    def compute():
        return sum(n * n for n in range(1_500_000))

    def hold():
        kept = [bytes(bytearray(4 << 20)) for _ in range(10)]
        time.sleep(0.2)

    async def fetch():
        await asyncio.sleep(0.3)

    thread = threading.Thread(target=compute)
    thread.start()
    compute()
    thread.join()
    hold()
    asyncio.run(fetch())
"""


class Case:
    """Python's figures for a selection, in the shape in which `page_queries.mjs` gives the page's."""

    def __init__(self, whole, selection):
        self.selection, self.whole = selection, whole
        self.is_whole = selection == Selection()
        self.summary = whole if self.is_whole else Summary(narrow(whole.profile, selection))
        # The page cannot decide notes, such as a leak, so a line keeps those of the whole run.
        noted = {(row.file, row.line): row for row in whole.lines}
        for row, name in itertools.product(self.summary.lines, LineNotes.__struct_fields__):
            setattr(row, name, getattr(noted[row.file, row.line], name))
        self.ranking = rules.ranking_of(self.summary)

    def differences(self, page):
        summary, ranking = self.summary, self.ranking
        yield from self._compare("totals", page["totals"], summary.totals)
        for kind, rows in (("lines", summary.lines), ("functions", summary.functions)):
            ours = {(row.file, row.line, getattr(row, "name", None)): row for row in rows}
            theirs = {(row["file"], row["line"], row.get("name")): row for row in page[kind]}
            yield from _differ(kind, sorted(theirs), sorted(ours))
            for key in ours.keys() & theirs.keys():
                yield from self._compare(key, theirs[key], ours[key])
        yield from _differ("recorded_s", page["recorded_s"], summary.recorded_s)
        yield from _differ("weights", page["ranking"]["line_weights"], ranking.line_weights)
        yield from _differ("whole_s", page["ranking"]["whole_s"], ranking.whole_s)
        yield from self._compare_curve("footprint", page["footprint"], summary.footprint_timeline)
        for most, places in zip((4, 8, 1000), page["lines_that_matter"], strict=True):
            rows, _ = rules.lines_that_matter(summary, ranking, most)
            yield from _differ(f"top {most} lines", places, [[row.file, row.line] for row in rows])
        function_s = rules.ranking_of(self.whole).function_s
        heat = {(row.file, row.line, row.name): function_s(row) for row in summary.functions}
        in_order = [heat.get((row["file"], row["line"], row["name"]), 0) for row in page["functions"]]
        yield from _differ("order of functions", in_order, sorted(in_order, reverse=True))

    def _compare(self, where, theirs, row):
        """Goes by the page's keys, so a figure that only the page has raises AttributeError."""
        names = LineNotes.__struct_fields__ if isinstance(row, LineRow) else ()
        notes = {name: getattr(LineRow(file="", line=0), name) for name in names}
        for name, value in (notes | theirs).items():
            if name in notes:
                yield from _differ((where, name), value or 0, getattr(row, name) or 0)
            elif name == "memory_timeline":
                yield from self._compare_curve(where, value, row.memory_timeline)
            elif name != "preempted_s" or where == "totals":  # it only decides the timeline's legend
                yield from _differ((where, name), value, self._expected(row, name))

    def _expected(self, row, name):
        summary = self.summary
        match name:
            case "cpu_s" if not summary.measured:
                return None
            case "preempted_s":
                every = (each for process in summary.profile.processes for each in process.samples)
                total = sum(each.weight for each in every if each.metric == Metric.PREEMPTED) / 1e9
                return total if Metric.PREEMPTED in summary.measured else None
            case "inferred":
                parts = {"cpu": (row.inferred_s, row.cpu_s), "gpu": (row.gpu_inferred_s, row.gpu_s)}
                return [group for group, times in parts.items() if rules.is_partly_inferred(*times)]
            case "heat_share":
                return self.ranking.line_s(row) / (self.ranking.whole_s or 1)
            case "heat_level":
                return rules.heat_level(self._expected(row, "heat_share"))
            case "at_peak_bytes":
                return row.at_peak_bytes or 0
            case "peak_bytes" if isinstance(row, FunctionRow) and not self.is_whole:
                return None  # the page knows it for the whole run only
        return getattr(row, name)

    def _compare_curve(self, where, steps, timeline):
        """Python has the highest value in each slice of time. A step on a slice's very edge may fall to either side."""
        origin_s, width = self._origin_s(), self.summary.profile.wall_s / TIMELINE_SLICES
        times = [time - origin_s for time, _ in steps]

        def highest(start, end):
            span = steps[max(bisect.bisect(times, start) - 1, 0) : bisect.bisect(times, end)]
            return max((size for _, size in span), default=0)

        for index, size in enumerate(timeline or [0] * TIMELINE_SLICES):
            start, end = index * width, (index + 1) * width
            least, most = highest(start + 1e-9, end - 1e-9), highest(start - 1e-9, end + 1e-9)
            yield from _differ((where, f"slice {index}"), min(max(size, least), most), size)

    def _origin_s(self):
        """Python counts time from the first bucket of a range, and the page from the start of the run."""
        if not self.selection.range:
            return 0
        start_s, kept = self.selection.range[0], {(each.node, each.pid) for each in self.summary.profile.processes}
        starts = (
            each.started_s + max(math.ceil((start_s - each.started_s) / each.bucket_s - 0.5), 0) * each.bucket_s
            for each in self.whole.profile.processes
            if (each.node, each.pid) in kept
        )
        return min(starts, default=0)


def _differ(what, page, python):
    if not _is_close(page, python):
        yield f"{what}: {page} in the page, {python} in Python"


def _is_close(page, python):
    """Python rounds some sums to the nanosecond."""
    if isinstance(python, list):
        return len(page) == len(python) and all(map(_is_close, page, python))
    if isinstance(python, dict):
        return _is_close(sorted(map(list, page.items())), sorted(map(list, python.items())))
    return page == python or (isinstance(python, float) and page is not None and abs(page - python) < 1e-8)


class Cases:
    def __init__(self, profiles):
        self.questions, self.cases = [], []
        for seed, profile in enumerate(profiles):
            whole = Summary(profile)
            selections = random_selections(profile, seed) if profile.processes else [Selection()]
            self.questions.append({"data": profile_data(whole), "selections": selections})
            self.cases += [Case(whole, selection) for selection in selections]

    def answers(self, web=WEB):
        return list(itertools.chain.from_iterable(ask(self.questions, web)))

    def differences(self, web=WEB):
        for number, (case, page) in enumerate(zip(self.cases, self.answers(web), strict=True)):
            yield from (f"case {number}, {difference}; {case.selection}" for difference in case.differences(page))


@pytest.fixture(scope="module")
def random_cases():
    return Cases(map(random_profile, SEEDS))


def test_random_profiles(random_cases):
    assert list(random_cases.differences()) == []


def test_invented_profiles():
    sampled = Invented({"a.py": "work()"}, with_memory=False).spend("work", 2, Metric.UNSPLIT)
    sampled.process.measured, sampled.profile.origin = [Metric.UNSPLIT], "py-spy"
    nothing = msgspec.structs.replace(samples.shop(), processes=[], stacks=[], devices=[])
    assert list(Cases([samples.shop(), samples.marked_up(), sampled.profile, nothing]).differences()) == []


def test_a_recorded_profile(heatline):
    assert heatline.run(PROGRAM).status == 0
    cases = Cases([storage.load(heatline.output)] * 2)
    totals = cases.cases[0].summary.totals
    assert all([totals.python_s, totals.wait_s, totals.await_s, totals.peak_bytes])
    assert list(cases.differences()) == []


def test_every_figure_is_compared_with_a_value_or_is_not_in_the_page(random_cases):
    """A field that is added to a row has to be listed above, and then no script of the page may use it."""
    rows = [row for page in random_cases.answers() for row in (*page["lines"], *page["functions"])]
    seen = {name for row in rows for name, value in row.items() if value} | {"unsplit_s"}  # an invented one has that
    assert {*LineRow.__struct_fields__, *FunctionRow.__struct_fields__} - seen == NOT_IN_THE_PAGE | ONLY_AS_MARKS
    scripts = "".join(path.read_text() for path in WEB.glob("profile/*.js"))
    assert NOT_IN_THE_PAGE & set(re.findall(r"\w+", scripts)) == set()


@pytest.mark.parametrize(
    ("script", "right", "wrong"),
    [
        ("costs", "< rough_below_samples", "<= rough_below_samples"),
        ("costs", "> inferred_share", "> 3 * inferred_share"),
        ("costs", '"gpu_to_device", "gpu_to_host"', '"gpu_to_device"'),
        ("costs", "/ divisor : null", "/ divisor : 0"),
        ("slice", "isWall && inferred[index]", "false"),
        ("ranges", "- 0.5)", ")"),
        ("ranges", "&& !inferred[index]", ""),
        ("ranges", "> room &&", "> 2 * room &&"),
        ("ranking", "notes.critical_wait_share ?? 1", "1"),
        ("ranking", "notes.critical_await_share ?? 1", "1"),
        ("slice", "memory && !stretch.threads", "memory"),
        ("run", "position + sizes[stack]", "position"),
        ("memory", "Math.min(live + rise, ceiling)", "live + rise"),
        ("memory", "BUCKET_PARTS = 256", "BUCKET_PARTS = 128"),
        ("calltree", "folded && parent > 0", "false"),
        ("ranking", "Math.min(blocked, idle)", "blocked"),
        ("ranking", "!each.row.notes.startup &&", ""),
        ("ranking", "most / 4", "most / 2"),
    ],
)
def test_the_cases_notice_a_mistake(script, right, wrong, random_cases, tmp_path):
    path = shutil.copytree(WEB, tmp_path / "web") / "profile" / f"{script}.js"
    assert path.read_text().count(right) == 1
    path.write_text(path.read_text().replace(right, wrong))
    assert any(random_cases.differences(tmp_path / "web"))


def test_the_summary_puts_the_longest_hold_up_first():
    run = Invented({"a.py": "compute()\nsleep()\nawait fetch()"}, wall_s=20)
    run.process.measured.append(Metric.AWAIT)
    run.spend("compute", 4).spend("sleep", 6, Metric.WAIT).spend("fetch", 10, Metric.AWAIT)
    assert [line for _, line in ranked_lines(run.profile)] == [3, 2, 1]


def test_units_read_the_same():
    edges = [0, 0.0004, 0.0005, 0.0015, 0.0025, 0.125, 0.25, 0.375, 0.5, 0.9994, 0.9995, 1, 1.25, 1.5, 2.5, 9.94, 9.95]
    edges += [10, 12.5, 99.94, 99.95, 100.5, 999.4, 999.5, 1000, 1234.5, 98765.4]
    chance = random.Random(1)
    values = edges + [10 ** chance.uniform(-4, 5) for _ in range(200)]
    shares = [(v, w) for v in values for w in (1e5, v + 1)] + [(v, 1) for v in (0.005, 0.9949, 0.995, 1 - 1e-12, 1, 12)]
    nouns = ["line", "process", "launch", "copy", "key"]
    tables = {
        "seconds": (units.format_seconds, [(value,) for value in values]),
        "microseconds": (units.format_microseconds, [(value * 1000**n,) for value in values for n in range(3)]),
        "bytes": (units.format_bytes, [(value * 1024**n,) for value in values for n in range(5)]),
        "share": (lambda part, whole: units.format_share(part / whole), shares),
        "count": (words.counted, list(itertools.product([0, 1, 2, 1200], nouns))),
    }
    answers = ask([{"unit": unit, "values": rows} for unit, (_, rows) in tables.items()])
    for (write, rows), texts in zip(tables.values(), answers, strict=True):
        assert [(row, text, write(*row)) for row, text in zip(rows, texts, strict=True) if text != write(*row)] == []
