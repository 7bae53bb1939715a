"""How much slower programs run under Heatline and under its peers, and how right each one's figures are.

It installs them all into a folder of its own. Results are kept there, so a run that is started again goes on where it
stopped; --fresh starts over. docs/performance.md explains the methods.
"""

import argparse
import os
import sys
from pathlib import Path

from harness import accuracy, tables, timing, tools, workloads
from harness.bench import Bench
from harness.results import Results

SIDE_BY_SIDE, IN_TURN = "side-by-side", "in-turn"
_MOST_SLOWDOWN = 18  # a run that takes longer is taken to hang


def measure(bench: Bench, results: Results, options: argparse.Namespace) -> None:
    limit_s = _MOST_SLOWDOWN * options.seconds
    for done in range(options.rounds):
        for name in options.workloads:
            for tool in (tool for tool in options.tools if results.rounds(tool, name) <= done):
                program, ratio = workloads.lasting(bench, name, options.seconds, options.core), None
                try:
                    if options.method == SIDE_BY_SIDE:
                        ratio = timing.side_by_side(bench, tool, program, options.core, limit_s)
                    else:
                        ratio = timing.in_turn(bench, tool, program, limit_s, plain_first=done % 2 == 0)
                    print(f"{name}, {tool}: {ratio:.3f}", file=sys.stderr)
                except timing.RunFailed as error:
                    print(f"{name}, {tool} failed: {error}", file=sys.stderr)
                results.add(tool, name, ratio)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--method", choices=[SIDE_BY_SIDE, IN_TURN], default=SIDE_BY_SIDE)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=10, help="the CPU time of each plain run")
    parser.add_argument("--tools", nargs="+", choices=tools.TOOLS, default=tools.TOOLS, metavar="TOOL")
    parser.add_argument("--workloads", nargs="+", choices=workloads.ALL, default=list(workloads.ALL), metavar="NAME")
    parser.add_argument("--core", type=int, default=max(os.sched_getaffinity(0)), help="for runs side by side")
    parser.add_argument("--chart", type=Path, metavar="SVG")
    parser.add_argument("--fresh", action="store_true", help="forget earlier results")
    parser.add_argument("--no-accuracy", action="store_true", help="leave out the second table")
    bench, options = Bench.from_command_line(parser)
    record = bench.folder / f"results-{options.seconds}s.jsonl"
    if options.fresh:
        record.unlink(missing_ok=True)
    results = Results(record, options.method)
    measure(bench, results, options)
    print(bench.versions(), tables.slowdowns(results, options.tools, options.workloads), sep="\n\n")
    if options.chart:
        options.chart.write_text(tables.chart(results, options.tools))
    if not options.no_accuracy:
        print("\n" + accuracy.table(bench))


if __name__ == "__main__":
    main()
