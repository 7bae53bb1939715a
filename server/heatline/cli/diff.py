"""Show what really changed between two runs."""

import argparse
import contextlib
import math
import sys
from pathlib import Path

from heatline.cli import scope_flags
from heatline.compare import gate
from heatline.compare.comparison import Comparison
from heatline.compare.measures import MEASURES
from heatline.errors import HeatlineError
from heatline.exchange.opening import open_profile, profiles_in
from heatline.profiles.outcome import failed_before_work
from heatline.profiles.summary import Summary
from heatline.report import comparison as report

GATE_FAILED_STATUS = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for side in ("before", "after"):
        parser.add_argument(side, type=Path, metavar=side.upper(), help="a profile, or a folder of repeated runs")
    parser.add_argument("--json", action="store_true", help="print every change as JSON")
    parser.add_argument("--html", type=Path, metavar="OUT", help="also write a page with a differential flame graph")
    parser.add_argument(
        "--fail-above", type=_percent, metavar="PERCENT", help="exit 1 if the program's cost really grew by more"
    )
    parser.add_argument(
        "--fail-on",
        action="append",
        choices=MEASURES,
        help="the measure that --fail-above watches; may be repeated; default: cpu, gpu, wait and peak, then elapsed",
    )
    scope_flags.add_arguments(parser)


def execute(options: argparse.Namespace) -> int:
    if options.fail_on and options.fail_above is None:
        raise HeatlineError("usage", "--fail-on needs a limit", "add --fail-above PERCENT")
    baseline = [run for run in _open_runs(options.before, options) if not failed_before_work(run)]
    if not baseline:
        problem = f"{options.before} failed before it did any work, so it is no baseline"
        raise HeatlineError("failed-baseline", problem, "record it again")
    comparison = Comparison(baseline, _open_runs(options.after, options))
    checked = None if options.fail_above is None else gate.check(comparison, options.fail_above, options.fail_on)
    if options.html:
        from heatline.viewer.data import comparison_data
        from heatline.viewer.page import write_page

        data = comparison_data(comparison, (str(options.before), str(options.after)))
        write_page(data, options.html, [run.profile for run in comparison.runs])
    if options.json:
        sys.stdout.buffer.write(report.render_json(comparison, checked) + b"\n")
    else:
        report.print_comparison(comparison, checked, sys.stdout)
    return GATE_FAILED_STATUS if checked and checked.verdict == "failed" else 0


def _open_runs(path: Path, options: argparse.Namespace) -> list[Summary]:
    """The latest comes last."""
    runs = []
    for file in profiles_in(path):
        profile = open_profile(file)
        if not profile.processes:
            raise HeatlineError("no-samples", f"{file} has no samples to compare", "`heatline report` on it says why")
        runs.append(Summary(profile, scope_flags.apply(options, profile.scope)))
    return sorted(runs, key=lambda run: run.profile.started_at)


def _percent(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (percent := float(text.strip().removesuffix("%"))) < math.inf:
            return percent
    raise argparse.ArgumentTypeError(f"{text!r} is not a percentage of 0 or more, such as 10 or 2.5")
