"""Changes in words, so that the terminal, the editor and the viewer agree."""

from collections.abc import Iterable, Iterator

from heatline.compare.comparison import Comparison, FunctionChange, LineChange
from heatline.compare.gate import Gate, measured_growth
from heatline.compare.measures import ELAPSED, MEASURES, Measure
from heatline.compare.noise import FLOOR_BESIDE_OTHERS, Change
from heatline.errors import Notice
from heatline.present.units import format_share
from heatline.present.words import counted
from heatline.profiles.outcome import describe_exit
from heatline.profiles.summary import Summary

_FEW_SAMPLES = 50
_DISCOUNTED = " Waiting does not count if it was for workers or for an import, or overlapped other work at no cost."


def difference(measure: Measure, change: Change) -> str:
    """Such as "+1.2 s"."""
    if not change.difference:
        return measure.format(0)
    return ("+" if change.difference >= 0 else "-") + measure.format(abs(change.difference))


def proportion(change: Change) -> str:
    """Such as "+45%", "3.1×", "250× less", "new" or "gone"."""
    if not change.before or not change.after:
        return "new" if change.after else "gone" if change.before else "+0%"
    ratio = change.after / change.before
    if ratio < 0.01:
        return f"{1 / ratio:,.0f}× less"
    return ("-" if ratio < 1 else "+") + format_share(abs(ratio - 1)) if ratio < 1.95 else f"{ratio:,.1f}×"


def describe(measure: Measure, change: Change) -> str:
    """Such as "CPU time +1.2 s (2.0×)"."""
    return f"{measure.title} {difference(measure, change)} ({proportion(change)})"


def dismissal(change: Change) -> str:
    """Why a change is not real. It is empty for one that is."""
    return "" if change.real else "does not count" if change.discounted else "within noise"


def real_changes(row: LineChange | FunctionChange) -> list[tuple[Measure, Change]]:
    """The leading one comes first."""
    names = sorted((name for name, change in row.changes.items() if change.real), key=lambda name: name != row.leading)
    return [(MEASURES[name], row.changes[name]) for name in names]


def verdict(comparison: Comparison) -> str:
    """The whole comparison in a few sentences, of which the first gives the elapsed time."""
    elapsed = comparison.totals.get(ELAPSED.id)
    went = f"went from {ELAPSED.format(elapsed.before)} to {ELAPSED.format(elapsed.after)}" if elapsed else ""
    if not comparison.has_real_change:
        is_discounted = any(change.discounted for line in comparison.lines for change in line.changes.values())
        rest = f"every difference {'that counts ' * is_discounted}is within noise"
        return f"No real change: elapsed time {went}, and {rest}." if elapsed else f"No real change: {rest}."
    sentences = []
    if elapsed and elapsed.real:
        word, amount = ("Slower", "less") if elapsed.direction > 0 else ("Faster", "more")
        cause = f", as {amount} ran at the same time" * comparison.has_other_overlap
        sentences.append(f"{word}: elapsed time {went} ({proportion(elapsed)}){cause}.")
    elif elapsed:
        sentences.append(f"Elapsed time {went}, which is within noise.")
    totals = [(MEASURES[name], change) for name, change in comparison.totals.items() if name != ELAPSED.id]
    if real := [describe(measure, change) for measure, change in totals if change.real]:
        sentences.append(f"In all: {', '.join(real)}.")
    return " ".join([*sentences, _changed_parts(comparison)])


def _changed_parts(comparison: Comparison) -> str:
    if lines := comparison.changed_lines:
        return f"{counted(len(lines), 'line')} changed."
    if not (functions := comparison.changed_functions):
        return "No single line stands out."
    # Unless the run became faster, one that grew is the news.
    grown = [each for each in functions if real_changes(each)[0][1].direction > 0]
    elapsed = comparison.totals.get(ELAPSED.id)
    is_faster = elapsed and elapsed.real and elapsed.direction < 0
    first = (functions if is_faster or not grown else grown)[0]
    example = f"{first.name}, with {describe(*real_changes(first)[0])}"
    return f"{counted(len(functions), 'function')} changed{', such as' if len(functions) > 1 else ':'} {example}."


def method(comparison: Comparison) -> str:
    """Where the run-to-run variation came from, and which waiting was left out."""
    changes = [*comparison.totals.values(), *(each for line in comparison.lines for each in line.changes.values())]
    return _variation(comparison) + _DISCOUNTED * any(change.discounted for change in changes)


def _variation(comparison: Comparison) -> str:
    if comparison.has_repeats:
        return (
            "A change is real if it exceeds sampling noise and the run-to-run variation measured from the runs: "
            f"{len(comparison.before_runs)} before and {len(comparison.after_runs)} after."
        )
    titles: dict[float, list[str]] = {}
    for measure in comparison.measures:
        titles.setdefault(measure.floor, []).append(measure.title)
    floors = "; ".join(f"{floor:.0%} for {', '.join(names)}" for floor, names in titles.items())
    floors += f"; {FLOOR_BESIDE_OTHERS:.0%} for a line's CPU time against that of unedited lines"
    return (
        f"A change is real if it exceeds sampling noise and a floor for run-to-run variation ({floors}). "
        "Repeated runs replace the floor, and can show smaller changes."
    )


def gate_result(gate: Gate, comparison: Comparison) -> str:
    """The gate judges the whole program, so it says where that differs from what the rows show."""
    limit = f"{gate.limit_percent:g}%"
    if gate.problem:
        return f"{'Failed' if gate.verdict == 'failed' else 'Cannot tell'}: {gate.problem}."
    if gate.failed:
        return (
            f"Failed: {', '.join(_growth(gate, comparison, name) for name in gate.failed)}, and the limit is {limit}."
        )
    if gate.undecided:
        sentences = [
            f"Too few runs to tell: {_doubts(gate, comparison, limit)}.",
            "Record more runs of each side, and compare their folders.",
        ]
    else:
        watched = _titles(name for name in gate.growth_percent if name not in gate.outweighed)
        sentences = [f"Passed: no real growth above {limit} in {watched or 'elapsed time'}."]
    rows: list[LineChange | FunctionChange] = [*comparison.changed_lines, *comparison.changed_functions]
    if gate.outweighed:
        sentences.append(f"The growth in {_titles(gate.outweighed)} is less than the elapsed time that was saved.")
    elif any(change.direction > 0 for row in rows for _, change in real_changes(row)):
        sentences.append("Some lines or functions did grow, but the limit is for the whole program.")
    return " ".join(sentences)


def _doubts(gate: Gate, comparison: Comparison, limit: str) -> str:
    """What was seen to grow comes before what only might have."""
    seen = {name: measured_growth(comparison, MEASURES[name]) for name in gate.undecided}
    above = [name for name in seen if 100 * seen[name] > gate.limit_percent]
    doubts = []
    if above:
        grown = ", ".join(f"{MEASURES[name].title} grew by {format_share(seen[name])}" for name in above)
        doubts.append(f"{grown}, which is above the limit of {limit} but may be noise")
    if hidden := [name for name in seen if name not in above]:
        doubts.append(f"noise could hide growth above {limit} in {_titles(hidden)}")
    return "; ".join(doubts)


def _growth(gate: Gate, comparison: Comparison, name: str) -> str:
    where = "" if comparison.totals[name].real else " through the lines or functions that changed"
    return f"{MEASURES[name].title} grew by {format_share(gate.growth_percent[name] / 100)}{where}"


def _titles(names: Iterable[str]) -> str:
    return ", ".join(MEASURES[name].title for name in names)


def caveats(comparison: Comparison) -> list[str]:
    return [notice.message for notice in notices(comparison)]


def notices(comparison: Comparison) -> Iterator[Notice]:
    """What makes these runs hard to compare."""
    sides = {"before": comparison.before_runs, "after": comparison.after_runs}
    for side, runs in sides.items():
        yield from _of_side(side, runs)
    for measure in MEASURES.values():
        if measure not in comparison.measures and any(measure.total(run) for run in comparison.runs):
            yield Notice("not-compared", f"Not compared, because not every run measured it: {measure.title}.")
    if len(tools := {run.profile.origin or "Heatline" for run in comparison.runs}) > 1:
        names = ", ".join(sorted(tools))
        yield Notice("different-tools", f"Different tools recorded these runs ({names}), and they measure differently.")
    pythons = [{p.python for run in runs for p in run.profile.processes if p.python} for runs in sides.values()]
    if all(pythons) and pythons[0] != pythons[1]:
        yield Notice("different-python", "Python went from {} to {}.".format(*(", ".join(sorted(p)) for p in pythons)))
    if comparison.lines and all(line.status in ("added", "removed") for line in comparison.lines):
        yield Notice("different-programs", "No costly line is in both versions, so these may be different programs.")


def _of_side(side: str, runs: list[Summary]) -> Iterator[Notice]:
    which = f"The run {side}" if len(runs) == 1 else f"A run {side}"
    if failed := next((run.profile for run in runs if run.profile.exit_code), None):
        yield Notice("program-failed", f"{which} {describe_exit(failed)}, so it may not have done all its work.")
    if any(run.profile.is_partial for run in runs):
        yield Notice("partial-run", f"{which} was not recorded to its end; its own report says why.")
    if any(sum(run.totals.samples.get(group, 0) for group in ("cpu", "wait")) < _FEW_SAMPLES for run in runs):
        few = f"fewer than {_FEW_SAMPLES} time samples"
        yield Notice("few-samples", f"{which} has {few}, so only a very large change can show.")
    texts = runs[-1].profile.sources
    if any(texts.get(file, text) != text for run in runs for file, text in run.profile.sources.items()):
        differ = "are of different versions of the code"
        yield Notice("mixed-versions", f"The runs {side} {differ}, which counts as run-to-run variation.")
