"""Each tool's figure for a line, against the truth that the program measured in the same run."""

import collections
import functools
import json
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path

from harness import tables, tools
from harness.bench import Bench
from harness.timing import Run, RunFailed

ByLine = Mapping[int, float]
Reader = Callable[[Bench, Path, str], ByLine]

_PY_SPY_SAMPLES_PER_S = 100
_MEMRAY_PEAKS = """
import json, sys, memray
records = memray.FileReader(sys.argv[1]).get_high_watermark_allocation_records()
print(json.dumps([[record.size, record.stack_trace()] for record in records]))
"""
_QUESTIONS = {
    "arithmetic": "Time of Python arithmetic",
    "native": "Time of a native call",
    "sleeping": "Time of a sleep",
    "threaded": "Time in a second thread",
    "loop_body": "Time of one line of a loop's body",
    "array": "Peak of an array",
    "small_objects": "Peak of many small objects",
    "brief_temporary": "Peak of a brief temporary",
}


def _heatline(field: str, bench: Bench, profile: Path, script: str) -> ByLine:
    report = json.loads(subprocess.check_output([bench.executable("heatline"), "report", "--json", profile]))
    return {row["line"]: row[field] for row in report["lines"] if row["file"] == script}


def _scalene_seconds(_: Bench, profile: Path, script: str) -> ByLine:
    report, kinds = json.loads(profile.read_bytes()), ("n_cpu_percent_python", "n_cpu_percent_c", "n_sys_percent")
    rows = report["files"][script]["lines"]
    return {row["lineno"]: sum(row[kind] for kind in kinds) / 100 * report["elapsed_time_sec"] for row in rows}


def _scalene_peaks(_: Bench, profile: Path, script: str) -> ByLine:
    rows = json.loads(profile.read_bytes())["files"][script]["lines"]
    return {row["lineno"]: row["n_peak_mb"] * (1 << 20) for row in rows}


def _memray_peaks(bench: Bench, profile: Path, script: str) -> ByLine:
    peaks: dict[int, float] = collections.defaultdict(float)
    for size, stack in json.loads(subprocess.check_output([bench.python, "-c", _MEMRAY_PEAKS, profile])):
        peaks[next((line for _, file, line in stack if file == script), 0)] += size
    return peaks


def _py_spy_seconds(_: Bench, profile: Path, script: str) -> ByLine:
    seconds: dict[int, float] = collections.defaultdict(float)
    for entry in profile.read_text().splitlines():
        stack, count = entry.rsplit(" ", 1)
        if f"{Path(script).name}:" in stack:
            line = stack.rpartition(f"{Path(script).name}:")[2].partition(")")[0]
            seconds[int(line)] += int(count) / _PY_SPY_SAMPLES_PER_S
    return seconds


def _pyinstrument_seconds(_: Bench, profile: Path, script: str) -> ByLine:
    """It knows functions, by their first line."""
    seconds: dict[int, float] = collections.defaultdict(float)
    pending = [json.loads(profile.read_bytes())["root_frame"]]
    while pending:
        frame = pending.pop()
        pending += frame["children"]
        if frame["file_path"] == script:
            seconds[frame["line_no"]] = max(seconds[frame["line_no"]], frame["time"])
    return seconds


_SECONDS: dict[str, Reader] = {
    tools.HEATLINE: functools.partial(_heatline, "total_wall_s"),
    tools.SCALENE: _scalene_seconds,
    tools.PY_SPY: _py_spy_seconds,
    tools.PYINSTRUMENT: _pyinstrument_seconds,
}
_PEAKS: dict[str, Reader] = {
    tools.HEATLINE: functools.partial(_heatline, "peak_bytes"),
    tools.SCALENE: _scalene_peaks,
    tools.MEMRAY: _memray_peaks,
}
_PROGRAMS = {"seconds.py": _SECONDS, "loop_body.py": _SECONDS, "peaks.py": _PEAKS}


def table(bench: Bench) -> str:
    cells: dict[tuple[str, str], str] = {}
    for script, readers in _PROGRAMS.items():
        for tool, read in readers.items():
            with Run(bench, tool, [script]) as run:
                try:
                    output = run.wait("truth").output
                except RunFailed:
                    continue
                truths = json.loads(output.partition("truth")[2].splitlines()[0])
                figures = read(bench, run.profile, str(bench.programs / script))
            for question, (line, truth) in truths.items():
                figure = figures.get(line)
                cells[question, tool] = f"{figure / truth - 1:+.0%}" if figure else "not shown"
    shown = [tool for tool in tools.TOOLS if tool in _SECONDS | _PEAKS]
    rows = ([label, *(cells.get((name, tool), "–") for tool in shown)] for name, label in _QUESTIONS.items())
    return tables.markdown(["Error in", *shown], rows)
