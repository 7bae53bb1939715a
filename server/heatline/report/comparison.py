"""`heatline diff` in a terminal and as JSON. `docs/compare.md` defines the fields."""

from collections.abc import Iterator, Sequence
from typing import Any, TextIO

import msgspec
from msgspec.structs import asdict
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from heatline.compare.comparison import Comparison, FunctionChange, LineChange
from heatline.compare.gate import Gate
from heatline.compare.measures import CPU_TIME, MEASURES, Measure
from heatline.compare.noise import Change
from heatline.present import changes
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
        "functions": [_describe_function(function, comparison) for function in comparison.functions],
    }
    return msgspec.json.encode(report)


def print_comparison(comparison: Comparison, gate: Gate | None, stream: TextIO) -> None:
    print_parts(stream, lambda console: _parts(comparison, gate, console.width))


def _describe_side(runs: Sequence[Summary]) -> dict[str, Any]:
    elapsed = [seconds for run in runs if (seconds := run.profile.elapsed_s) is not None]
    wall_s = sum(elapsed) / len(runs) if len(elapsed) == len(runs) else None
    return {"program": runs[-1].profile.program, "runs": len(runs), "wall_s": wall_s}


def _describe_function(function: FunctionChange, comparison: Comparison) -> dict[str, Any]:
    cpu = function.changes.get(CPU_TIME.id, Change(0, 0, 0, real=False) if CPU_TIME in comparison.measures else None)
    return asdict(function) | {"real": function.leading is not None, "cpu": cpu}


def _parts(comparison: Comparison, gate: Gate | None, width: int) -> Iterator[RenderableType]:
    programs = dict.fromkeys(side.profile.program for side in (comparison.before, comparison.after))
    yield cells.plain(f"Heatline: {' to '.join(programs)}", "bold")
    yield Text(changes.verdict(comparison))
    for caveat in changes.caveats(comparison):
        yield cells.plain(f"! {caveat}", "yellow")
    if lines := comparison.changed_lines:
        yield cells.heading("Lines", "", _MOST_LINES, len(lines))
        yield _line_table(comparison, lines[:_MOST_LINES], width)
    if functions := comparison.changed_functions:
        yield cells.heading("Functions", "with what they call", _MOST_FUNCTIONS, len(functions))
        yield _function_table(functions[:_MOST_FUNCTIONS])
    yield Text()
    yield _totals(comparison)
    yield Text(f"\n{changes.method(comparison)}", "dim")
    if gate:
        colour = {"passed": "green", "undecided": "yellow", "failed": "red"}[gate.verdict]
        yield Text()
        yield cells.plain(changes.gate_result(gate, comparison), f"bold {colour}")


def _line_table(comparison: Comparison, lines: Sequence[LineChange], width: int) -> Table:
    rows = []
    for line in lines:
        side = comparison.after if line.after else comparison.before
        place = cells.plain(cells.place(side, line.place.file, line.place.line)[-width // 4 :])
        source = Text("" if line.status == "same" else f"({line.status}) ", "dim")
        source += cells.plain((line.place.text or "").strip(), "not dim")
        for measure, change in changes.real_changes(line):
            figures = [Text(measure.title), *_figures(measure, change)]
            rows.append([place, *figures, source] if measure.id == line.leading else [Text(), *figures, Text()])
    headings = ("Line", "Measure", *_FIGURE_HEADINGS, "Source")
    table = tables.plain_table(headings, _FIGURE_HEADINGS, rows, no_wrap=True)
    widths = [max(len(heading), *(row[index].cell_len for row in rows)) + 2 for index, heading in enumerate(headings)]
    table.columns[-1].max_width = max(width - sum(widths[:-1]), 1)
    return table


def _function_table(functions: Sequence[FunctionChange]) -> Table:
    leading = ((function.name, *changes.real_changes(function)[0]) for function in functions)
    rows = [[cells.plain(name), Text(measure.title), *_figures(measure, change)] for name, measure, change in leading]
    return tables.plain_table(("Function", "Measure", *_FIGURE_HEADINGS), _FIGURE_HEADINGS, rows, no_wrap=True)


def _totals(comparison: Comparison) -> Table:
    rows = []
    for measure in comparison.measures:
        if (change := comparison.totals[measure.id]).before or change.after:
            rows.append([Text(measure.title), *_figures(measure, change), Text(changes.dismissal(change), "dim")])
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
