"""Show a saved profile."""

import argparse
import sys
import typing
from pathlib import Path

from heatline.analysis.listing import USUAL, Grouping, Listing, figure_named
from heatline.analysis.selection import select
from heatline.cli import scope_flags
from heatline.cli.run_reports import unnamed_file
from heatline.errors import HeatlineError
from heatline.exchange.opening import open_profile
from heatline.profiles.model import Profile
from heatline.profiles.summary import Summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        type=Path,
        nargs="?",
        metavar="FILE",
        help="a profile, Scalene's JSON or a speedscope file; with --html, a trace too. Default: the newest run",
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print every figure as JSON")
    form.add_argument("--html", type=Path, metavar="OUT", help="write an interactive page that needs no other file")
    form.add_argument("--unnamed-page", action="store_true", help=argparse.SUPPRESS)  # Scalene's `view --html`
    parser.add_argument("--by", choices=typing.get_args(Grouping), help="show only this table")
    parser.add_argument("--top", type=_positive, metavar="N", help="list N rows in each table, however small")
    parser.add_argument(
        "--sort", default="time", metavar="FIGURE", help="order by cpu, wait, peak, alloc or another figure of the JSON"
    )
    parser.add_argument(
        "--process", action="append", default=[], metavar="PID", help="only this process, by id or name"
    )
    parser.add_argument("--thread", action="append", default=[], metavar="ID", help="only this thread, by id or name")
    parser.add_argument("--node", action="append", default=[], metavar="NAME", help="only this node of a cluster job")
    parser.add_argument("--worker", action="append", default=[], metavar="NAME", help="only this worker or rank")
    scope_flags.add_arguments(parser)


def execute(options: argparse.Namespace) -> int:
    if options.file is None:
        raise HeatlineError(
            "no-profile", "there is no profile in .heatline/", "name one, or record one with `heatline run`"
        )
    if options.unnamed_page:
        options.html = unnamed_file("html")
    listing = Listing(options.by, options.top, figure_named(options.sort))
    if options.html:
        if listing != USUAL:
            raise HeatlineError("usage", "the page has every table", "leave out --by, --top and --sort")
        _write_page(options)
        return 0
    summary = _summarise(open_profile(options.file), options)
    if options.json:
        from heatline.report import json_report

        sys.stdout.buffer.write(json_report.render(summary, listing) + b"\n")
    else:
        from heatline.report import terminal

        terminal.print_report(summary, sys.stdout, listing=listing)
    return 0


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of rows")
    return int(text)


def _write_page(options: argparse.Namespace) -> None:
    from heatline.analysis.document import TraceFile, open_document
    from heatline.viewer.data import profile_data, trace_data
    from heatline.viewer.page import write_page

    document = open_document(options.file)
    if not isinstance(document, TraceFile):
        write_page(profile_data(_summarise(document, options)), options.html, [document])
    elif any((options.process, options.thread, options.node, options.worker)):
        problem = f"{options.file} is not a profile, so it cannot be narrowed"
        raise HeatlineError("usage", problem, "leave out that flag")
    else:
        write_page(trace_data(document.capture, document.trace, document.name), options.html)


def _summarise(profile: Profile, options: argparse.Namespace) -> Summary:
    profile = select(profile, pids=options.process, threads=options.thread, nodes=options.node, workers=options.worker)
    return Summary(profile, scope_flags.apply(options, profile.scope))
