"""Put runs on one time axis, when their hosts' clocks may be set differently."""

import collections
from collections.abc import Sequence

from heatline.profiles.model import Profile


def align(runs: Sequence[Profile]) -> tuple[list[float], list[str]]:
    """The start of each run, the earliest at 0, and the hosts whose clocks were not believed.

    One host's runs keep their order and overlap, less any gaps between them. A clock is believed if it has the host's
    runs overlap the first host's. Otherwise they start together.
    """
    by_host: dict[str, list[int]] = collections.defaultdict(list)
    for index, run in enumerate(runs):
        by_host[run.processes[0].host if run.processes else ""].append(index)
    starts_s, reset_hosts = [0.0] * len(runs), []
    reference: tuple[float, float] | None = None
    for host, indices in by_host.items():
        indices.sort(key=lambda index: runs[index].started_at)
        first = busy_until = runs[indices[0]].started_at
        last = max(runs[index].started_at + runs[index].wall_s for index in indices)
        reference = reference or (first, last)
        is_believed = first <= reference[1] and reference[0] <= last
        if not is_believed:
            reset_hosts.append(host)
        origin = reference[0] if is_believed else first
        for index in indices:
            started_at, wall_s = runs[index].started_at, runs[index].wall_s
            origin += max(started_at - busy_until, 0)
            starts_s[index] = started_at - origin
            busy_until = max(busy_until, started_at + wall_s)
    earliest = min(starts_s)
    return [start - earliest for start in starts_s], reset_hosts
