"""A profile as the page takes it; `web/profile/document.js` has the types.

The page gets the samples and adds them up itself, since it has to filter them with no Python at hand. What takes
judgement, such as findings and leaks, is made here, for the whole run.
"""

import itertools
import re
from array import array
from pathlib import PurePosixPath
from typing import Any

from msgspec.structs import replace

from heatline import advice
from heatline.profiles import scope as scopes
from heatline.profiles.costs import ALLOC, CPU
from heatline.profiles.model import GPU_FILE, Function, GpuMemory, Level, Metric, Process, Profile, Scope
from heatline.profiles.rows import LineRow
from heatline.profiles.summary import Summary
from heatline.profiles.trace_blanks import for_people
from heatline.report.cells import short_path
from heatline.viewer.hosts import NodeNames
from heatline.viewer.packing import columns

_STANDARD_LIBRARY = re.compile(r".*/lib/python3\.\d+t?/(?!(?:site|dist)-packages/)")


def profile_document(summary: Summary, *, live: bool) -> dict[str, Any]:
    document = unjudged_document(summary.profile, summary.scope)
    if live:  # the rules judge a whole run
        return {**document, "state": "live"}
    nodes = NodeNames(summary.profile)
    return {
        **document,
        "state": "done",
        "warnings": list(map(nodes.in_text, summary.warnings)),
        "startup_cpu_s": summary.startup.cpu_s,
        "line_notes": [(row.file, row.line, notes) for row in summary.lines if (notes := _notes(row))],
        "function_peaks": [(row.file, row.line, row.name, row.peak_bytes) for row in summary.functions],
        "findings": [replace(each, problem=nodes.in_text(each.problem)) for each in advice.find(summary)],
    }


def unjudged_document(profile: Profile, scope: Scope) -> dict[str, Any]:
    """All the figures, in a tenth of the time that judging them takes."""
    files = {file: index for index, file in enumerate(dict.fromkeys(each.file for each in profile.functions))}
    names = ("program", "started_at", "wall_s", "paused_s", "exit_code", "signal", "origin", "unmeasured")
    nodes = NodeNames(profile)
    return {
        "kind": "profile",
        "state": "judging",
        **{name: getattr(profile, name) for name in (*names, "variables")},
        "trace": profile.trace and for_people(profile.trace),
        "warnings": list(map(nodes.in_text, profile.warnings)),
        "devices": [replace(device, host=nodes.of_host(device.host)) for device in profile.devices],
        "scope": scopes.describe(scope),
        "metrics": {metric.name.lower(): metric.value for metric in Metric},
        "groups": {"cpu": CPU, "alloc": ALLOC},
        "files": [_describe_file(profile, file, scope) for file in files],
        "functions": [
            (each.name, files[each.file], each.first_line, kind_of(each, scope)) for each in profile.functions
        ],
        "frames": columns(profile.frames, function="I", line="I"),
        "stacks": columns(profile.stacks, parent="I", frame="I"),
        "processes": [_describe_process(process, nodes.of(process)) for process in profile.processes],
        "startup_cpu_s": None,
        "line_notes": [],
        "function_peaks": [],
        "findings": [],
    }


def kind_of(function: Function, scope: Scope) -> str:
    if function.native:
        return "gpu" if function.file == GPU_FILE else "native"
    return "own" if scopes.includes_function(scope, function) else "library"


def short_name(file: str, scope: Scope) -> str:
    name = _STANDARD_LIBRARY.sub("", short_path(file, scope.roots))
    return PurePosixPath(name).name if name.startswith("/") else name


def _describe_file(profile: Profile, file: str, scope: Scope) -> dict[str, Any]:
    return {
        "path": file,
        "name": short_name(file, scope),
        "source": profile.sources.get(file),
        "excerpts": profile.excerpts.get(file, {}),
    }


def _notes(row: LineRow) -> dict[str, object]:
    names = ("startup", "waits_for_workers", "leak_bytes", "gpu_leak_bytes")
    return {name: value for name in names if (value := getattr(row, name))}


def _describe_process(process: Process, node: str) -> dict[str, Any]:
    names = ("pid", "name", "worker", "started_s", "ended_s", "bucket_s", "measured", "threads", "resident")
    return {
        **{name: getattr(process, name) for name in names},
        "node": node,
        "samples": columns(
            process.samples,
            stack="I",
            thread="I",
            metric="B",
            bucket="I",
            weight="d",
            count="d",
            inferred="B",
            exact="B",
        ),
        "memory": None if process.holdings is None else _describe_ledger(process),
        "gpu_memory": process.gpu_memory and _describe_ledger(process.gpu_memory),
    }


def _describe_ledger(ledger: Process | GpuMemory) -> dict[str, Any]:
    holdings = ledger.holdings or []
    levels: list[Level] = [level for holding in holdings for level in holding.levels]
    return {
        **columns(holdings, stack="I", at_peak_bytes="d"),
        "first_level": array("I", itertools.accumulate((len(holding.levels) for holding in holdings), initial=0)),
        "levels": columns(levels, bucket="I", end_bytes="d", max_bytes="d", lead="B", tail="B"),
        "footprint": ledger.footprint,
        "line_peaks": ledger.line_peaks,
        "reserved": ledger.torch_reserved if isinstance(ledger, GpuMemory) else [],
    }
