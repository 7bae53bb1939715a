"""Join profiles, one at a time, so that memory holds only the result and one part."""

import collections
from collections.abc import Callable, Iterable, Iterator, Sequence

import msgspec

from heatline.cluster import clocks
from heatline.cluster.coarsening import NOTICE, coarsen
from heatline.cluster.files import Files
from heatline.cluster.renumbering import renumber
from heatline.errors import Notice
from heatline.present.words import some_of
from heatline.profiles import totals
from heatline.profiles.model import Metric, Profile
from heatline.profiles.numbering import Tables


def merge(parts: Iterable[tuple[str, Profile]], count: int) -> Profile:
    """Takes `count` profiles, each with a label for warnings, and uses them up."""
    added: list[tuple[str, Profile]] = []  # only their processes, devices and facts about the run are kept
    was_coarsened = False
    for label, part in parts:
        if not added:
            merged = Profile(program=part.program, started_at=part.started_at, wall_s=0, exit_code=0, scope=part.scope)
            tables, files = Tables(merged), Files(merged)
        renumber(part, tables, files.add(part, label))
        for process in part.processes:
            was_coarsened |= coarsen(process, among=count * len(part.processes))
        facts = msgspec.structs.replace(part, functions=[], frames=[], stacks=[], sources={}, excerpts={})
        added.append((label, facts))
    profiles = [profile for _, profile in added]
    _place_in_time(merged, profiles)
    _add_outcome(merged, profiles)
    totals.add_up(merged, profiles)
    merged.warn(*_notices(added))
    if was_coarsened:
        merged.warn(NOTICE)
    return merged


def _place_in_time(merged: Profile, profiles: Sequence[Profile]) -> None:
    starts_s, reset_hosts = clocks.align(profiles)
    has_hosts = len({process.host for profile in profiles for process in profile.processes}) > 1
    for profile, start_s in zip(profiles, starts_s, strict=True):
        for process in profile.processes:
            process.started_s += start_s
            process.ended_s += start_s
            process.resident = [(round(time_s + start_s, 3), size) for time_s, size in process.resident]
            process.node = process.node or (process.host if has_hosts else None)
        for device in profile.devices:
            for reading in device.readings:
                reading.time_s += start_s
        merged.processes += profile.processes
        merged.devices += profile.devices
        merged.wall_s = max(merged.wall_s, start_s + profile.wall_s)
    merged.started_at -= starts_s[0]
    if reset_hosts:
        fact = f"By their clocks, the runs on {some_of(reset_hosts)} did not overlap the first one."
        merged.warn(Notice("clocks-differ", f"{fact} They are shown as if they had started with it."))


def _add_outcome(merged: Profile, profiles: Sequence[Profile]) -> None:
    """The job failed if any part did."""
    worst = max(profiles, key=lambda each: (bool(each.exit_code), each.exit_code is None))
    merged.exit_code, merged.signal = worst.exit_code, worst.signal
    merged.uncaught_error, merged.error = worst.uncaught_error, worst.error
    merged.is_partial = any(each.is_partial for each in profiles)
    merged.is_private = any(each.is_private for each in profiles)
    merged.paused_s = max(each.paused_s for each in profiles)
    merged.origin = ", ".join(sorted({each.origin for each in profiles if each.origin})) or None
    merged.unmeasured = sorted({name for each in profiles for name in each.unmeasured})
    merged.trace = next((each.trace for each in profiles if each.trace), None)


def _notices(parts: Sequence[tuple[str, Profile]]) -> Iterator[Notice]:
    labels: dict[Notice, list[str]] = collections.defaultdict(list)
    for label, profile in parts:
        for notice in dict.fromkeys(profile.notices):
            labels[notice].append(label)
    for (code, text), its in labels.items():
        yield Notice(code, text if len(its) == len(parts) else f"{some_of(its)}: {text}")

    def those(condition: Callable[[Profile], object]) -> list[str]:
        return [label for label, profile in parts if condition(profile)]

    lacking = those(lambda profile: any(Metric.ALLOC_PYTHON not in p.measured for p in profile.processes))
    if 0 < len(lacking) < len(those(lambda profile: profile.processes)):
        yield Notice("memory-in-part", f"Memory figures leave out {some_of(lacking)}, where memory was not measured.")
    if len(traced := those(lambda profile: profile.trace)) > 1:
        yield Notice("traces-dropped", f"Only the device trace of {traced[0]} is kept.")
