"""How much of the worst-case sampling variance a line's waiting really has.

Waits that are shorter than the watcher's tick are hit at random, but a long wait is hit by every tick. So the ticks of
each short window of time are taken as binomial trials, and a window that a line filled adds no variance.
"""

import collections
import math

from heatline.profiles.model import Metric, Profile
from heatline.profiles.stacks import Line, StackTree

_LEAST_TICKS_PER_WINDOW = 3
_LEAST_SHARE = 0.1


def variance_shares(profile: Profile, tree: StackTree, step_s: float) -> dict[Line | None, float]:
    """By line, from 1 for scattered samples down to a tenth. `step_s` is what one sample stands for."""
    hits: dict[Line, float] = collections.defaultdict(float)
    variances: dict[Line, float] = collections.defaultdict(float)
    for process in profile.processes:
        buckets = math.ceil(_LEAST_TICKS_PER_WINDOW * step_s / process.bucket_s)
        ticks = buckets * process.bucket_s / step_s
        windows: dict[tuple[Line, int, int], float] = collections.defaultdict(float)
        for sample in process.samples:
            if sample.metric == Metric.WAIT and sample.weight and (line := tree.owning_line(sample.stack)):
                windows[line, sample.thread, sample.bucket // buckets] += sample.weight / 1e9 / step_s
        for (line, _, _), count in windows.items():
            hits[line] += count
            variances[line] += count * max(ticks - count, 0) / (ticks - 1)
    return {line: min(max(variances[line] / count, _LEAST_SHARE), 1) for line, count in hits.items()}
