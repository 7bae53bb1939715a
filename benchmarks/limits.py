"""What Heatline costs besides slowdown: its start, its memory, and how a profile grows with the length of a run.

It uses the folder that overhead.py installs into. docs/performance.md explains the methods.
"""

import argparse
import contextlib
import itertools
import statistics
import time
from pathlib import Path

from harness import tables, timing, tools
from harness.bench import Bench

MB = 1 << 20
_STARTS = 15
_HEAPS_MB = (0, 200, 2000)
_RUN_MINUTES = (1, 10)
_SERVICES = ("flat", "recursive")
_LOOK_INTERVAL_S = 1


def start_up(bench: Bench) -> str:
    """Scalene writes its profile in one command and prints it in another."""
    folder, scalene = bench.folder, bench.executable("scalene")
    script, output = str(bench.programs / "empty.py"), str(folder / tools.OUTPUT_NAME)
    commands = {
        tools.PLAIN: [bench.python, script],
        "`heatline run`, with its report": [bench.executable("heatline"), "run", "-o", f"{output}.heatline", script],
        "`scalene run`, without its report": [scalene, "run", "-o", output, script],
    }
    rounds = [[timing.measure(*command).elapsed_s for command in commands.values()] for _ in range(_STARTS)]
    quartiles = [statistics.quantiles(times, n=4) for times in zip(*rounds, strict=True)]
    rows = [
        [name, f"{middle:.2f} s ({low:.2f} to {high:.2f})", f"{middle / quartiles[-1][1]:.2f}"]
        for name, (low, middle, high) in zip(commands, quartiles, strict=True)
    ]
    return tables.markdown(["An empty script", "Elapsed: median (quartiles)", "Share of Scalene's"], rows)


def added_memory(bench: Bench) -> str:
    def peak_mb(tool: str, heap_mb: int) -> float:
        return int(timing.alone(bench, tool, ["heap.py", str(heap_mb)]).output.split()[0]) / MB

    rows = []
    for heap_mb in _HEAPS_MB:
        plain, profiled = (peak_mb(tool, heap_mb) for tool in (tools.PLAIN, tools.HEATLINE))
        rows.append([f"{plain:.0f} MB", f"{profiled - plain:.1f} MB"])
    return tables.markdown(["The program's peak resident size", "Added by Heatline"], rows)


def growth(bench: Bench) -> str:
    """The services pause for most of the time, so they all run at once."""
    with contextlib.ExitStack() as stack:
        runs = {
            f"{kind}, {minutes} min": stack.enter_context(
                timing.Run(bench, tools.HEATLINE, ["service.py", str(minutes * 60), kind], limit_s=minutes * 120)
            )
            for kind, minutes in itertools.product(_SERVICES, _RUN_MINUTES)
        }
        journals = dict.fromkeys(runs, 0)
        while any(run.is_running for run in runs.values()):
            journals = {name: max(journals[name], _journal_bytes(run.folder)) for name, run in runs.items()}
            time.sleep(_LOOK_INTERVAL_S)
        rows = []
        for name, run in runs.items():
            run.wait()
            report = bench.executable("heatline"), "report", run.profile
            report_s = min(timing.measure(*report).elapsed_s for _ in range(5))
            sizes = (f"{size / MB:.3f} MB" for size in (journals[name], run.profile.stat().st_size))
            rows.append([name, *sizes, f"{report_s:.2f} s"])
    return tables.markdown(["Service", "Journal", "Profile", "`heatline report`"], rows)


def _journal_bytes(folder: Path) -> int:
    try:
        return sum(path.stat().st_blocks * 512 for path in folder.glob("*/*.journal"))
    except FileNotFoundError:  # the run has just ended
        return 0


def main() -> None:
    parts = {part.__name__: part for part in (start_up, added_memory, growth)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    bench, options = Bench.from_command_line(parser)
    for name in options.parts:
        print(parts[name](bench), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
