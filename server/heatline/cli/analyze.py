"""Say what is slow in a TensorFlow, JAX, PyTorch or Ascend trace, why, and what to change."""

import argparse
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from heatline import extras
from heatline.errors import HeatlineError
from heatline.profiles import storage
from heatline.profiles.model import Profile
from heatline.profiles.trace_analysis import TraceAnalysis
from heatline.report import output_file, trace_json
from heatline.traces.ordering import FIGURES, SYNONYMS, order_by

if TYPE_CHECKING:
    from heatline.traces.model import Capture, Graph


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def figure(text: str) -> str:
        name = text.lower().replace("-", "_")
        return SYNONYMS.get(name, name)

    add = parser.add_argument
    add("paths", nargs="*", type=Path, metavar="PATH", help="a file, a capture's folder, or a profile of run --trace")
    flags = "--profiling_dir", "--data_dir", "--profiling-dir", "--data-dir"
    about = "the same as PATH, as asight names it"
    add(*flags, dest="folders", type=Path, action="append", default=[], metavar="FOLDER", help=about)
    add("--json", action="store_true", help="print every figure as JSON")
    add("--html", type=Path, metavar="OUT", help="write an interactive page that needs no other file")
    add("--xlsx", type=Path, metavar="OUT", help="write a workbook, with an overview and a sheet for each rule")
    add("--dot", type=Path, metavar="OUT", help="write the graph for Graphviz, by name scope")
    add("--depth", type=_positive, default=1, metavar="N", help="levels of name scopes that --dot opens; default: 1")
    add("--tune-ops", type=Path, metavar="OUT", help="write the Ascend operators worth tuning, for AOE")
    add("--order-by", "--order_by", type=figure, choices=FIGURES, help="default: device time, then host time")
    add("--top", type=_positive, default=10, metavar="N", help="rows of each table in the terminal; default: 10")
    add("--cores", type=_cores, metavar="CUBE[/VECTOR]", help="an Ascend chip's core counts, such as 32 or 24/48")
    add("--root", default=os.curdir, metavar="FOLDER", help="the folder of your code; default: the current one")


def execute(options: argparse.Namespace) -> int:
    paths = [*options.paths, *options.folders]
    if not paths:
        raise HeatlineError("usage", "there is nothing to analyse", "name a trace file or a capture's folder")
    if not os.path.isdir(options.root):
        raise HeatlineError(
            "not-found", f"there is no folder at {options.root}", "give --root the folder that holds your code"
        )
    outputs = {output_file.WORKBOOK: options.xlsx, output_file.DOT: options.dot, output_file.TUNING: options.tune_ops}
    outputs = {suffixes: path for suffixes, path in outputs.items() if path}
    for suffixes, path in outputs.items():
        output_file.check(path, suffixes)
    analysis, origin = _of_profile(paths, options) or _of_capture(paths, options)
    if options.order_by:
        order_by(analysis, options.order_by)
    _write_files(analysis, [] if isinstance(origin, Profile) else origin.graphs, options)
    if options.html:
        _write_page(analysis, origin, paths, options.html)
    if options.json:
        sys.stdout.buffer.write(trace_json.render(analysis) + b"\n")
    else:
        from heatline.report import terminal, trace_terminal

        terminal.print_parts(sys.stdout, lambda console: trace_terminal.parts(analysis, console.width, options.top))
        for path in filter(None, (*outputs.values(), options.html)):
            print(f"Saved as {path}")
    return 0


def _of_profile(paths: list[Path], options: argparse.Namespace) -> tuple[TraceAnalysis, Profile] | None:
    if len(paths) > 1 or paths[0].suffix != storage.SUFFIX or paths[0].is_dir():
        return None
    if options.cores:
        raise HeatlineError("usage", "a profile's trace is analysed already, so --cores cannot apply", "leave it out")
    if (profile := storage.load(paths[0])).trace is None:
        raise HeatlineError(
            "no-trace", f"{paths[0]} is a Heatline profile without a trace", "record one with `heatline run --trace`"
        )
    return profile.trace, profile


def _of_capture(paths: list[Path], options: argparse.Namespace) -> "tuple[TraceAnalysis, Capture]":
    extras.require("traces", "reading a trace")
    from heatline.report.trace_progress import progress_bar
    from heatline.traces.analysis import analyze_capture
    from heatline.traces.capture import read
    from heatline.traces.model import Cores

    cores = Cores(options.cores[0], options.cores[1], "from --cores") if options.cores else None
    with progress_bar() as on_progress:
        capture = read(paths, on_progress)
        return analyze_capture(capture, roots=[options.root], cores=cores), capture


def _write_files(analysis: TraceAnalysis, graphs: "list[Graph]", options: argparse.Namespace) -> None:
    if options.dot:
        from heatline.report import graph_dot

        if not graphs:
            raise HeatlineError(
                "no-graph", "--dot needs a graph, and this capture has none", "name a graph.pbtxt, or its folder"
            )
        timed = [*analysis.op_names, *analysis.scopes]
        output_file.write(options.dot, output_file.DOT, graph_dot.render(graphs, options.depth, timed).encode())
    if options.xlsx:
        extras.require("traces", "--xlsx")
        from heatline.report import trace_workbook

        trace_workbook.write(analysis, options.xlsx)
    if options.tune_ops:
        from heatline.traces.tuning import tune_ops_file

        output_file.write(options.tune_ops, output_file.TUNING, tune_ops_file(analysis))


def _write_page(analysis: TraceAnalysis, origin: "Profile | Capture", paths: list[Path], page: Path) -> None:
    from heatline.profiles.summary import Summary
    from heatline.viewer.data import profile_data, trace_data
    from heatline.viewer.page import write_page

    if isinstance(origin, Profile):
        write_page(profile_data(Summary(origin)), page, [origin])
    else:
        from heatline.traces.inputs import shown_name

        write_page(trace_data(origin, analysis, ", ".join(shown_name(path.resolve().name) for path in paths)), page)


def _positive(text: str) -> int:
    if not re.fullmatch(r"[1-9]\d{0,8}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _cores(text: str) -> tuple[int, int | None]:
    if not (found := re.fullmatch(r"([1-9]\d{0,3})(?:\s*[/,:]\s*(\d{1,4}))?", text.strip())):
        raise argparse.ArgumentTypeError(f"{text!r} is not a core count such as 32, or cube/vector such as 24/48")
    return int(found[1]), int(found[2]) if found[2] else None
