"""`heatline diff` in a terminal and as JSON. `docs/compare.md` defines the fields."""

from collections.abc import Iterator, Sequence
from typing import Any, TextIO

import msgspec
from msgspec.structs import asdict
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from heatline.compare.comparison import Comparison, LineChange
from heatline.compare.gate import Gate
from heatline.compare.measures import CPU_TIME, MEASURES, Measure
from heatline.compare.noise import Change
from heatline.present import changes
from heatline.present.units import format_seconds
from heatline.profiles.summary import Summary
from heatline.report import cells, tables
from heatline.report.terminal import print_parts

SCHEMA = 1
_MOST_LINES = 20
_MOST_FUNCTIONS = 8
_FIGURE_HEADINGS = ("Before", "After", "Change", "")


def render_json(comparison: Comparison, gate: Gate | None) -> bytes:
    report = {
        "schema": SCHEMA,
        "before": _describe_side(comparison.before_runs),
        "after": _describe_side(comparison.after_runs),
        "changed": comparison.has_real_change,
        "verdict": changes.verdict(comparison),
        "variation": "measured" if comparison.has_repeats else "floor",
        "floors": {measure.id: measure.floor for measure in comparison.measures},
        "warnings": changes.caveats(comparison),
        "warning_codes": [notice.code for notice in changes.notices(comparison)],
        "gate": gate,
        "totals": {name: comparison.totals.get(name) for name in MEASURES},
        "lines": [asdict(each.place) | {"real": each.leading is not None} | asdict(each) for each in comparison.lines],
        "functions": comparison.functions,
    }
    return msgspec.json.encode(report)


def print_comparison(comparison: Comparison, gate: Gate | None, stream: TextIO) -> None:
    print_parts(stream, lambda console: _parts(comparison, gate, console.width))


def _describe_side(runs: Sequence[Summary]) -> dict[str, Any]:
    return {"program": runs[-1].profile.program, "runs": len(runs), "wall_s": _elapsed_s(runs)}


def _elapsed_s(runs: Sequence[Summary]) -> float:
    return sum(run.profile.wall_s for run in runs) / len(runs)


def _parts(comparison: Comparison, gate: Gate | None, width: int) -> Iterator[RenderableType]:
    programs = dict.fromkeys(side.profile.program for side in (comparison.before, comparison.after))
    yield cells.plain(f"Heatline: {' to '.join(programs)}", "bold")
    yield Text(changes.verdict(comparison))
    for caveat in changes.caveats(comparison):
        yield cells.plain(f"! {caveat}", "yellow")
    if lines := [line for line in comparison.lines if line.leading]:
        yield cells.heading("Lines", "", _MOST_LINES, len(lines))
        yield _line_table(comparison, lines[:_MOST_LINES], width)
    if functions := [each for each in comparison.functions if each.cpu.real and each.name != "<module>"]:
        yield cells.heading("Functions", "CPU time, with what they call")
        rows = [[cells.plain(f.name), *_figures(CPU_TIME, f.cpu)] for f in functions[:_MOST_FUNCTIONS]]
        yield tables.plain_table(("Function", *_FIGURE_HEADINGS), _FIGURE_HEADINGS, rows, no_wrap=True)
    yield Text()
    yield _totals(comparison)
    yield Text(f"\n{changes.method(comparison)}", "dim")
    if gate:
        colour = {"passed": "green", "undecided": "yellow", "failed": "red"}[gate.verdict]
        yield Text()
        yield cells.plain(changes.gate_result(gate), f"bold {colour}")


def _line_table(comparison: Comparison, lines: Sequence[LineChange], width: int) -> Table:
    rows = []
    for line in lines:
        side = comparison.after if line.after else comparison.before
        place = cells.plain(cells.place(side, line.place.file, line.place.line)[-width // 4 :])
        source = Text("" if line.status == "same" else f"({line.status}) ", "dim")
        source += cells.plain((line.place.text or "").strip(), "not dim")
        real = sorted((name for name, change in line.changes.items() if change.real), key=lambda n: n != line.leading)
        for name in real:
            figures = [Text(MEASURES[name].title), *_figures(MEASURES[name], line.changes[name])]
            rows.append([place, *figures, source] if name == line.leading else [Text(), *figures, Text()])
    headings = ("Line", "Measure", *_FIGURE_HEADINGS, "Source")
    table = tables.plain_table(headings, _FIGURE_HEADINGS, rows, no_wrap=True)
    widths = [max(len(heading), *(row[index].cell_len for row in rows)) + 2 for index, heading in enumerate(headings)]
    table.columns[-1].max_width = max(width - sum(widths[:-1]), 1)
    return table


def _totals(comparison: Comparison) -> Table:
    rows = []
    for measure in comparison.measures:
        if (change := comparison.totals[measure.id]).before or change.after:
            note = "" if change.real else "within noise"
            rows.append([Text(measure.title), *_figures(measure, change), Text(note, "dim")])
    elapsed = [Text(format_seconds(_elapsed_s(runs))) for runs in (comparison.before_runs, comparison.after_runs)]
    rows.append([Text("elapsed"), *elapsed, Text(), Text(), Text("not judged: it varies with load", "dim")])
    headings = "In all", *_FIGURE_HEADINGS, " "  # the notes have no heading, and are no figure
    return tables.plain_table(headings, _FIGURE_HEADINGS, rows, no_wrap=True)


def _figures(measure: Measure, change: Change) -> list[Text]:
    style = "dim" if not change.real else "red" if change.difference > 0 else "green"
    return [
        Text(measure.format(change.before)),
        Text(measure.format(change.after)),
        Text(changes.difference(measure, change), style),
        Text(changes.proportion(change), style),
    ]
