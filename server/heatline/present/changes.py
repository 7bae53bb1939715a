"""Changes in words, so that the terminal, the editor and the viewer agree."""

from collections.abc import Iterator

from heatline.compare.comparison import Comparison
from heatline.compare.gate import Gate
from heatline.compare.measures import MEASURES, Measure
from heatline.compare.noise import FLOOR_BESIDE_OTHERS, Change
from heatline.errors import Notice
from heatline.present.units import format_share
from heatline.present.words import counted
from heatline.profiles.outcome import describe_exit
from heatline.profiles.summary import Summary

_FEW_SAMPLES = 50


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


def verdict(comparison: Comparison) -> str:
    """The whole comparison in a sentence or two."""
    totals = [describe(MEASURES[name], change) for name, change in comparison.totals.items() if change.real]
    count = sum(line.leading is not None for line in comparison.lines)
    lines = f"{counted(count, 'line')} changed"
    if totals:
        return f"In all: {', '.join(totals)}." + (f" {lines}." if count else " No single line stands out.")
    return f"{lines}; the totals are within noise." if count else "No real change: every difference is within noise."


def method(comparison: Comparison) -> str:
    """Where the run-to-run variation came from."""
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


def gate_result(gate: Gate) -> str:
    if gate.problem:
        return f"{'Failed' if gate.verdict == 'failed' else 'Cannot tell'}: {gate.problem}."
    if gate.verdict == "undecided":
        open_ones = ", ".join(MEASURES[name].title for name in gate.undecided)
        return (
            f"Too few runs to tell: noise could hide growth above {gate.limit_percent:g}% in {open_ones}. "
            "Record more runs of each side, and compare their folders."
        )
    if not gate.failed:
        watched = ", ".join(MEASURES[name].title for name in gate.growth_percent)
        return f"Passed: no real growth above {gate.limit_percent:g}% in {watched}."
    grown = ", ".join(
        f"{MEASURES[name].title} grew by {format_share(gate.growth_percent[name] / 100)}" for name in gate.failed
    )
    return f"Failed: {grown}, and the limit is {gate.limit_percent:g}%."


def caveats(comparison: Comparison) -> list[str]:
    return [notice.message for notice in notices(comparison)]


def notices(comparison: Comparison) -> Iterator[Notice]:
    """What makes these runs hard to compare."""
    sides = {"before": comparison.before_runs, "after": comparison.after_runs}
    for side, runs in sides.items():
        yield from _of_side(side, runs)
    for measure in MEASURES.values():
        if measure not in comparison.measures and any(measure.value(run.totals) for run in comparison.runs):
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
