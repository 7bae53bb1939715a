"""`--fail-above`: how much the program as a whole has really grown."""

from collections.abc import Collection, Sequence
from typing import Literal

from msgspec import Struct

from heatline.compare import measures
from heatline.compare.comparison import Comparison
from heatline.errors import HeatlineError
from heatline.present.words import how_it_ended
from heatline.profiles.model import Profile
from heatline.profiles.summary import Summary

_GATED_BY_DEFAULT = tuple(m.id for m in (measures.CPU_TIME, measures.GPU_TIME, measures.WAITING, measures.PEAK))

Verdict = Literal["passed", "failed", "undecided"]


class Gate(Struct, frozen=True):
    limit_percent: float
    growth_percent: dict[str, float]  # by measure
    failed: list[str]  # the measures that grew by more than the limit
    undecided: list[str]  # those for which the runs are too few to tell
    verdict: Verdict
    problem: str | None  # how a run ended, if that gave the verdict
    outweighed: list[str]  # those that grew by more than the limit, but by less than the run became faster


def check(comparison: Comparison, limit_percent: float, gated: Collection[str] | None = None) -> Gate:
    """A gate on a figure that was not measured could never fail, so that is an error."""
    if missing := [measures.MEASURES[name].title for name in gated or () if name not in comparison.totals]:
        raise HeatlineError(
            "not-measured", f"not every run measured {missing[0]}", "record them with it, or leave it out of --fail-on"
        )
    watched = [measure for measure in comparison.measures if measure.id in (gated or _GATED_BY_DEFAULT)]
    growth = {measure.id: 100 * _real_growth(comparison, measure) for measure in watched}
    above = [measure for measure in watched if growth[measure.id] > limit_percent]
    # Workers cost time to start and to feed. Whoever names the measures wants to hear of that too.
    paid_for = [] if gated else [measure for measure in watched if _is_outweighed(comparison, measure)]
    failed = [measure.id for measure in above if measure not in paid_for]
    outweighed = [measure.id for measure in above if measure in paid_for]
    # No sum grows when work that ran at once comes to run in turn, so the clock has the last word.
    asks_clock = not gated and not failed and measures.ELAPSED in comparison.measures
    unsettled = [measure for measure in watched if measure not in above and measure not in paid_for]
    if asks_clock and (percent := 100 * _real_growth(comparison, measures.ELAPSED)) > limit_percent:
        growth[measures.ELAPSED.id], failed = percent, [measures.ELAPSED.id]
    elif asks_clock:
        unsettled.insert(0, measures.ELAPSED)
    undecided = [m.id for m in unsettled if 100 * _possible_growth(comparison, m) > limit_percent]
    before, after = comparison.before_runs, comparison.after_runs
    if gap := _gap(before, after):  # growth against a part of a run says nothing
        failed, outweighed, undecided = [], [], [*growth]
    crash, gap = _crash(comparison), gap or _gap(after, before)
    verdict: Verdict = "failed" if crash or failed else "undecided" if gap or undecided else "passed"
    return Gate(limit_percent, growth, failed, undecided, verdict, crash or (None if failed else gap), outweighed)


def measured_growth(comparison: Comparison, measure: measures.Measure) -> float:
    """What the total grew by, whether or not that is real."""
    return comparison.totals[measure.id].difference / _whole(comparison, measure)


def _crash(comparison: Comparison) -> str | None:
    """Some programs always end with a status other than 0, as a linter does, or are always stopped, as a server is."""
    usual = {run.profile.exit_code for run in comparison.before_runs}
    for profile in (run.profile for run in comparison.after_runs):
        if _has_crashed(profile) or (profile.exit_code and profile.exit_code not in usual):
            return f"the new run {_ending(profile)}"
    return None


def _gap(side: Sequence[Summary], other: Sequence[Summary]) -> str | None:
    """Why this side may lack some of the work. Runs that pause on both sides record one part on purpose."""
    pauses_too = all(run.profile.paused_s for run in other)
    for run in side:
        if run.profile.is_partial or (run.profile.paused_s and not pauses_too):
            return "a profile holds only a part of its run"
        if _has_crashed(run.profile):
            return f"the run before {_ending(run.profile)}"
    return None


def _has_crashed(profile: Profile) -> bool:
    return bool(profile.uncaught_error or profile.error) or profile.signal not in (None, "SIGINT", "SIGTERM")


def _ending(profile: Profile) -> str:
    return how_it_ended(profile.exit_code, profile.signal, profile.uncaught_error)


def _is_outweighed(comparison: Comparison, measure: measures.Measure) -> bool:
    elapsed = comparison.totals.get(measures.ELAPSED.id)
    if measure not in measures.PARTS_OF_ELAPSED or not elapsed or not elapsed.real:
        return False
    return max(comparison.totals[measure.id].difference, 0) < -elapsed.difference


def _possible_growth(comparison: Comparison, measure: measures.Measure) -> float:
    """What the total may have grown by. One run of a side says nothing of its variation, so all the noise counts."""
    total = comparison.totals[measure.id]
    has_repeats = min(len(comparison.before_runs), len(comparison.after_runs)) > 1
    grown = total.difference + (0 if has_repeats else total.noise)
    return grown / _whole(comparison, measure) if grown > measure.least and not total.discounted else 0


def _real_growth(comparison: Comparison, measure: measures.Measure) -> float:
    """A part's change can be real while the total's is lost in noise. Cost that only moved between parts is none."""
    total = comparison.totals[measure.id]
    of_parts = max(comparison.difference_in_lines(measure), _growth_of_functions(comparison, measure))
    grown = total.difference if total.real and total.difference > total.noise else min(of_parts, total.difference)
    return max(grown, 0) / _whole(comparison, measure)


def _growth_of_functions(comparison: Comparison, measure: measures.Measure) -> float:
    """Functions contain each other, so only the largest counts, and only if the total shows most of it too."""
    changes = (each.changes[measure.id] for each in comparison.changed_functions if measure.id in each.changes)
    largest = max((change.difference for change in changes if change.real), default=0)
    return largest if comparison.totals[measure.id].difference > largest / 2 else 0


def _whole(comparison: Comparison, measure: measures.Measure) -> float:
    whole = comparison.totals[measure.id].before
    if measure is measures.WAITING:  # ten times almost no waiting is no slowdown
        whole = max(whole, comparison.before.profile.wall_s)
    return max(whole, measure.least)
