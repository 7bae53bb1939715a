"""`heatline report --json`. `docs/cli.md` defines the fields; they may be added to, but never changed."""

import math
from typing import Any

import msgspec

from heatline.analysis.listing import USUAL, Listing, ranked_lines
from heatline.analysis.prospects import Prospects
from heatline.profiles.costs import seconds_by_thread
from heatline.profiles.model import Process, Profile
from heatline.profiles.scope import describe
from heatline.profiles.summary import Summary
from heatline.report import trace_json

SCHEMA = 1


def render(summary: Summary, listing: Listing = USUAL) -> bytes:
    profile = summary.profile
    totals = msgspec.structs.asdict(summary.totals)
    report = {
        "schema": SCHEMA,
        "program": profile.program,
        "exit_code": profile.exit_code,
        "signal": profile.signal,
        "wall_s": profile.elapsed_s,
        "paused_s": profile.paused_s,
        "cpu_s": summary.totals.cpu_s if profile.processes else None,
        "warnings": summary.warnings,
        "warning_codes": [notice.code for notice in summary.notices],
        "narrowed_to": profile.narrowed_to,
        "scope": describe(summary.scope),
        "totals": {name: value for name, value in totals.items() if name not in ("file", "line", "startup")},
        "startup": summary.startup if profile.processes else None,
        "footprint_timeline": summary.footprint_timeline,
        "resident_timeline": summary.resident_timeline,
        "gpu": summary.gpu,
        "processes": [_describe_process(process, profile) for process in profile.processes],
        "kernel": summary.kernel,
        "resident_parts": summary.resident_parts,
        "lines": listing.chosen(ranked_lines(summary) if listing.top and not listing.sort else summary.lines),
        "functions": listing.chosen(summary.functions),
        "packages": listing.chosen(summary.all_packages if listing.by == "package" else summary.packages),
        "imports": listing.chosen(summary.imports),
        "unattributed": summary.unattributed,
        "findings": Prospects(summary).findings(),
        "variables": profile.variables,
        "trace": trace_json.as_dict(profile.trace) if profile.trace else None,
    }
    return msgspec.json.encode(report)


def _describe_process(process: Process, profile: Profile) -> dict[str, Any]:
    cpu_s = seconds_by_thread(process)
    names = ("host", "pid", "parent_pid", "name", "python", "node", "worker", "rank")
    return {
        **{name: getattr(process, name) for name in names},
        **{name: None if profile.elapsed_s is None else getattr(process, name) for name in ("started_s", "ended_s")},
        "cpu_s": round(math.fsum(cpu_s.values()), 9),
        "threads": [{**msgspec.structs.asdict(process.threads[index]), "cpu_s": s} for index, s in cpu_s.items()],
    }
