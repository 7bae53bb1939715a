"""Tell which files of a folder describe the same work, and make one trace of each rank."""

import collections
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from heatline.profiles.trace_analysis import InputFile
from heatline.traces import combining, intervals
from heatline.traces.model import NOWHERE, Capture, Cores, Graph, Role, Trace

Content = TypeVar("Content", covariant=True)

# Of files about the same work, the first of these has the best device operations.
_PREFERENCE = ("ascend-csv", "ascend-timeline", "mindspore-timeline", "ascend-op-statistic", "xplane")
_TENSORBOARD = {"xplane", "tensorboard-json", "local-trace"}
_INNER_FOLDER = re.compile(r"ASCEND_PROFILER_OUTPUT|mindstudio_profiler_output|summary|timeline|host|device_\d+")
_RANK = re.compile(r"(?<![a-z])rank[-_]?(\d{1,9})", re.IGNORECASE)
_DEVICE = re.compile(r"(?:^|/)device_(\d+)/|_(\d{1,2})_\d+_\d+\.(?:csv|json)")
_MOST_COMPARED = 1000
_IN_PARTS = ("ascend-csv", "ascend-timeline")
_LONGEST_BREAK_US = 60e6


@dataclass(eq=False)
class Found(Generic[Content]):
    path: Path
    name: str
    content: Content

    @cached_property
    def root(self) -> Path:
        """The folder of one process's capture, above the folders that Ascend's tools spread it over."""
        folder = self.path.absolute().parent
        while _INNER_FOLDER.fullmatch(folder.name) or folder.parent.name.endswith(("_ascend_pt", "_ascend_ms")):
            folder = folder.parent
        return folder

    @cached_property
    def rank(self) -> int | None:
        """As its path or its neighbours' names have it."""
        beside = [re.sub(r"\D", "", path.name) for path in self.root.glob("profiler_info_*.json")]
        inner_path = "/".join(self.path.parts[-self.name.count("/") - 1 :])
        ranks = _RANK.findall(inner_path) or (beside if len(beside) == 1 else [])
        return int(ranks[-1]) if ranks and ranks[-1] else None

    @cached_property
    def device(self) -> str | None:
        found = _DEVICE.search(self.name)
        return (found[1] or found[2]) if found else None


def join(found: list[Found[Any]], capture: Capture) -> Capture:
    chips = [each for each in found if isinstance(each.content, Cores)]
    _join_traces([each for each in found if isinstance(each.content, Trace)], chips, capture)
    _join_graphs([each for each in found if isinstance(each.content, Graph)], capture)
    for chip in chips:
        use = f"{chip.content.cube} AI cores, {chip.content.vector or 0} vector cores"
        capture.files.append(InputFile(name=chip.name, format="ascend-info", use=use))
    return capture


def _join_traces(found: list[Found[Trace]], chips: list[Found[Cores]], capture: Capture) -> None:
    uses: dict[Found[Trace], str] = {}
    # Beside a known format, other Chrome traces are its extracts, such as msprof's of steps and of communication.
    known = [each for each in found if each.content.format != "chrome"] or found
    kept = _join_sequences(_without_repeats(known, uses), uses)
    for each in kept:
        trace = each.content
        trace.rank = trace.rank if each.rank is None else each.rank
        near = (chip for chip in chips if chip.root.is_relative_to(each.root) or each.root.is_relative_to(chip.root))
        trace.cores = next((chip.content for chip in near), None)
    kept.sort(key=lambda each: (each.content.rank is None, each.content.rank, each.name))
    if len(kept) > 1:
        _label(kept)
    capture.traces = [each.content for each in kept]
    uses = {each: each.content.label or "read" for each in kept} | uses
    uses |= {each: "not used" for each in found if each not in uses}
    capture.files[:0] = [InputFile(name=each.name, format=each.content.format, use=use) for each, use in uses.items()]


def _without_repeats(found: list[Found[Trace]], uses: dict[Found[Trace], str]) -> list[Found[Trace]]:
    kept: list[Found[Trace]] = []
    for each in sorted(found, key=_preference):
        _name_device(each)
        nearest_first = sorted(kept, key=lambda other: other.root != each.root)
        same = next((other for other in nearest_first if _is_same_work(other, each)), None)
        if same is None:
            kept.append(each)
            continue
        table, timeline = same.content, each.content
        if table.format == "ascend-csv" and not (table.host or table.aside) and (timeline.host or timeline.aside):
            same.content = combining.with_host(table, timeline)
        uses[each] = f"same work as {same.name}"
    return kept


def _join_sequences(found: list[Found[Trace]], uses: dict[Found[Trace], str]) -> list[Found[Trace]]:
    groups: dict[object, list[Found[Trace]]] = collections.defaultdict(list)
    for each in found:
        trace = each.content
        is_part = trace.format in _IN_PARTS and trace.has_times and trace.device
        groups[(each.root, each.rank, frozenset(trace.device_names)) if is_part else each].append(each)
    joined = []
    for parts in groups.values():
        parts.sort(key=lambda each: _stretch(each.content))
        stretches = [_stretch(each.content) for each in parts]
        if len(parts) > 1 and all(map(_follows, stretches[1:], stretches)):
            parts[0].content = combining.in_sequence([each.content for each in parts])
            uses |= dict.fromkeys(parts[1:], f"continues {parts[0].name}")
            del parts[1:]
        joined += parts
    return joined


def _follows(later: tuple[float, float], earlier: tuple[float, float]) -> bool:
    """Parts may overlap a little, where streams do."""
    return sum(earlier) / 2 < later[0] < earlier[1] + _LONGEST_BREAK_US


def _stretch(trace: Trace) -> tuple[float, float]:
    device = trace.device
    return (trace.origin_us + device.start.min(), trace.origin_us + device.end.max()) if device else (0, 0)


def _preference(found: Found[Trace]) -> tuple[int, bool, int, bool]:
    trace = found.content
    place = _PREFERENCE.index(trace.format) if trace.format in _PREFERENCE else len(_PREFERENCE)
    return place, not trace.has_times, -len(trace.device) - len(trace.host), not trace.numbers_devices


def _name_device(found: Found[Trace]) -> None:
    """Older Ascend files have the device's number only in their path."""
    trace = found.content
    if found.device and {track.owner for track in trace.tracks if track.role is not Role.HOST} == {"NPU:0"}:
        owner = f"NPU:{found.device}"
        trace.tracks = [track if track.role is Role.HOST else track._replace(owner=owner) for track in trace.tracks]


def _is_same_work(first: Found[Trace], second: Found[Trace]) -> bool:
    one, other = first.content, second.content
    pairs = (first.rank, second.rank), (first.device, second.device), (one.rank, other.rank)
    if any(None not in pair and pair[0] != pair[1] for pair in pairs):
        return False
    is_near = first.root == second.root
    if one.format == other.format:
        are_numbered = one.device and other.device and one.numbers_devices and other.numbers_devices
        if not is_near or (are_numbered and not one.device_names & other.device_names):
            return False
        return _coincide(one, other) if one.has_times and other.has_times else _have_same_longest(one, other)
    if {one.format, other.format} <= _TENSORBOARD:
        return _have_same_longest(one, other)  # each counts time from its own start
    are_ascend = all(owner.startswith("NPU") for owner in one.device_names | other.device_names)
    if not (are_ascend and one.device and other.device):
        return False
    return _coincide(one, other) if one.has_times and other.has_times else is_near


def _coincide(one: Trace, other: Trace) -> bool:
    """Whether most events of the smaller are in the larger, at the same moment and as long."""
    if len(one.device or one.host) < len(other.device or other.host):
        one, other = other, one
    large, small = one.device or one.host, other.device or other.host
    small = small[:: len(small) // _MOST_COMPARED + 1]
    shift = other.origin_us - one.origin_us
    # Nested events may start together, so an event is known by its start and by its end.
    starts, ends = intervals.match(small.start + shift, large.start), intervals.match(small.end + shift, large.end)
    is_as_long = np.abs(large.duration[starts] - small.duration) < 0.05 + small.duration / 1000
    is_found = (starts != NOWHERE) & (is_as_long if other.device else ends != NOWHERE)
    return bool(len(small) and is_found.mean() >= 0.8)


def _have_same_longest(one: Trace, other: Trace) -> bool:
    first, second = (np.sort((trace.device or trace.host).duration)[-50:] for trace in (one, other))
    return len(first) == len(second) and bool(np.allclose(first, second, rtol=0, atol=0.01))


def _label(found: list[Found[Trace]]) -> None:
    times_used: collections.Counter[str] = collections.Counter()
    for number, each in enumerate(found, 1):
        trace = each.content
        by_name = f"capture {number}" if "*" in each.name or len(each.name) > 40 else each.name
        label = by_name if trace.rank is None else f"rank {trace.rank}"
        times_used[label] += 1
        trace.label = label if times_used[label] == 1 else f"{label} ({times_used[label]})"


def _join_graphs(found: list[Found[Graph]], capture: Capture) -> None:
    """XLA dumps a graph at several stages. The one with the most nodes in clusters stands for them all."""
    kept: list[tuple[Found[Graph], set[str]]] = []
    for each in sorted(found, key=lambda each: (-_clustered(each.content), len(each.name))):
        names, use = {node.name for node in each.content.nodes}, "read"
        for other, other_names in kept:
            is_alike = names == other_names or len(names & other_names) >= 0.8 * min(len(names), len(other_names)) > 2
            if other.root == each.root and is_alike:
                use = f"same graph as {other.name}"
                break
        else:
            each.content.name = each.name
            kept.append((each, names))
        capture.files.append(InputFile(name=each.name, format="graph", use=use))
    capture.graphs = sorted((each.content for each, _ in kept), key=lambda graph: -len(graph.nodes))


def _clustered(graph: Graph) -> int:
    return sum(bool(node.cluster) for node in graph.nodes)
