"""A rank that the others wait for in their collectives."""

import collections
import statistics
from collections.abc import Iterator

from heatline.advice.evidence import Evidence
from heatline.present.units import format_seconds
from heatline.present.words import some_of
from heatline.profiles.collectives import measure_ranks
from heatline.profiles.findings import Finding, Rule
from heatline.profiles.stacks import Line

RULE = Rule("straggler", "A rank holds the others up")

_LEAST_SHARE = 0.1  # of a rank's time
_LEAST_SECONDS = 0.2
_ADVICE = "Share this work out evenly, or move it off the path between collectives. If it is even, check that machine."
_ADVICE_IF_PREEMPTED = "It was mostly waiting for a core. Run fewer processes or threads on its machine."


def find(evidence: Evidence) -> Iterator[Finding]:
    ranks = measure_ranks(evidence.summary.profile, evidence.summary.scope)
    if len(ranks) < 2:
        return
    # The last to arrive at a collective is the one that does not wait there.
    usual_wait_s = statistics.median_high(rank.waiting_s for rank in ranks.values())
    whole_s = statistics.median(rank.waiting_s + sum(rank.work_s.values()) for rank in ranks.values())
    least_s = max(_LEAST_SECONDS, _LEAST_SHARE * whole_s)
    late = [number for number, rank in ranks.items() if usual_wait_s - rank.waiting_s >= least_s]
    others = [ranks[number] for number in ranks.keys() - late]
    lines = {line for number in late for line in ranks[number].work_s}
    usual_s = {line: max(statistics.median(rank.work_s.get(line, 0) for rank in others), 0) for line in lines}

    by_line: dict[Line, list[int]] = collections.defaultdict(list)
    for number in sorted(late, key=lambda number: ranks[number].waiting_s):
        excess_s = {line: seconds - usual_s[line] for line, seconds in ranks[number].work_s.items()}
        # A rank that only ended early waits less too, but has no more work.
        if sum(max(seconds, 0) for seconds in excess_s.values()) >= (usual_wait_s - ranks[number].waiting_s) / 2:
            by_line[max(excess_s, key=excess_s.__getitem__)].append(number)

    for line, (number, *more) in by_line.items():
        rank = ranks[number]
        problem = (
            f"Rank {number}{f' on {rank.node}' if rank.node else ''} holds the others up: it spends "
            f"{format_seconds(rank.work_s[line])} on this line, where they spend {format_seconds(usual_s[line])}."
        )
        if more:
            problem += f" Also slow here: {some_of(f'rank {each}' for each in sorted(more))}."
        is_preempted = rank.preempted_s[line] > 0.75 * (rank.work_s[line] - usual_s[line])
        cost = evidence.time_cost(usual_wait_s - rank.waiting_s, "of waiting in each other rank")
        span = evidence.source(line[0]).span_at(line[1])
        yield RULE.at(span, cost, problem, _ADVICE_IF_PREEMPTED if is_preempted else _ADVICE)
