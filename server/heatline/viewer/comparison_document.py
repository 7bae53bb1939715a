"""A comparison as the page takes it. The page only lays it out: the verdicts and their wording are made here."""

from collections.abc import Sequence

from msgspec import Struct

from heatline.compare.comparison import Comparison, LineChange
from heatline.compare.measures import Measure
from heatline.compare.noise import Change
from heatline.compare.stacks import compare_stacks
from heatline.present import changes as wording
from heatline.present.units import printable
from heatline.profiles.model import Function
from heatline.profiles.summary import Summary
from heatline.viewer.naming import FunctionKind, kind_of, short_name
from heatline.viewer.packing import Float64Array, Uint8Array, Uint32Array


class Link(Struct):
    path: str
    name: str
    line: int


class ChangedFigure(Struct):
    title: str
    counts_bytes: bool
    before: float
    after: float
    real: bool
    difference: str
    proportion: str
    dismissal: str  # why it is not real


class ChangedLine(Struct):
    status: str
    place: Link
    text: str
    old_text: str | None
    changes: list[ChangedFigure]  # the real ones, the weightiest first


class ChangedFunction(Struct):
    name: str
    place: Link
    change: ChangedFigure


class ChangeGraph(Struct):
    """The call paths of both runs. Path 0 is the root, and a parent comes before its children."""

    id: str
    title: str
    counts_bytes: bool
    functions: list[tuple[str, str, str, int, FunctionKind, bool]]  # name, path, short path, line, kind, still there
    function: Uint32Array
    parent: Uint32Array
    before: Float64Array
    after: Float64Array
    noise: Float64Array
    real: Uint8Array


class Side(Struct):
    name: str  # its file or folder, or else its program
    program: str
    started_at: float
    runs: int


class ComparisonDocument(Struct):
    before: Side
    after: Side
    verdict: str
    method: str
    caveats: list[str]
    totals: list[ChangedFigure]
    lines: list[ChangedLine]
    functions: list[ChangedFunction]
    graphs: list[ChangeGraph]


def comparison_document(comparison: Comparison, names: tuple[str, str] = ("", "")) -> ComparisonDocument:
    used = [each for each in comparison.measures if (total := comparison.totals[each.id]).before or total.after]
    scope = comparison.after.scope
    return ComparisonDocument(
        before=_describe_side(comparison.before_runs, names[0]),
        after=_describe_side(comparison.after_runs, names[1]),
        verdict=wording.verdict(comparison),
        method=wording.method(comparison),
        caveats=wording.caveats(comparison),
        totals=[_describe(measure, comparison.totals[measure.id]) for measure in used],
        lines=[_describe_line(comparison, line) for line in comparison.changed_lines],
        functions=[
            ChangedFunction(
                row.name,
                Link(row.file, short_name(row.file, scope), row.line),
                _describe(*wording.real_changes(row)[0]),
            )
            for row in comparison.changed_functions
        ],
        graphs=[_describe_graph(comparison, measure) for measure in used if measure.metrics],
    )


def _describe_side(runs: Sequence[Summary], name: str) -> Side:
    latest = runs[-1].profile
    return Side(printable(name) or latest.program, latest.program, latest.started_at, len(runs))


def _describe(measure: Measure, change: Change) -> ChangedFigure:
    texts = wording.difference(measure, change), wording.proportion(change), wording.dismissal(change)
    return ChangedFigure(measure.title, measure.counts_bytes, change.before, change.after, change.real, *texts)


def _describe_line(comparison: Comparison, line: LineChange) -> ChangedLine:
    place, side = line.place, comparison.after if line.after else comparison.before
    return ChangedLine(
        status=line.status,
        place=Link(place.file, short_name(place.file, side.scope), place.line),
        text=place.text or "",
        old_text=line.before.text if line.before and line.status == "edited" else None,
        changes=[_describe(*each) for each in wording.real_changes(line)],
    )


def _describe_graph(comparison: Comparison, measure: Measure) -> ChangeGraph:
    paths = compare_stacks(comparison, measure)
    numbers: dict[Function, int] = {}
    functions = Uint32Array(numbers.setdefault(path.function, len(numbers)) if path.function else 0 for path in paths)
    after, before = comparison.after.scope, comparison.before.scope
    present = set(comparison.after.profile.functions)
    scopes = ((each, after if each in present else before) for each in numbers)
    return ChangeGraph(
        id=measure.id,
        title=measure.title,
        counts_bytes=measure.counts_bytes,
        functions=[
            (each.name, each.file, short_name(each.file, scope), each.first_line, kind_of(each, scope), each in present)
            for each, scope in scopes
        ],
        function=functions,
        parent=Uint32Array(path.parent for path in paths),
        before=Float64Array(path.change.before for path in paths),
        after=Float64Array(path.change.after for path in paths),
        noise=Float64Array(path.change.noise for path in paths),
        real=Uint8Array(path.change.real for path in paths),
    )
