"""The report in a terminal."""

import collections
import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.text import Text

from heatline.analysis.listing import USUAL, Listing
from heatline.analysis.ranking import THRESHOLDS, Thresholds
from heatline.present.units import format_bytes, format_seconds
from heatline.present.words import joined
from heatline.profiles.costs import seconds_by_thread
from heatline.profiles.summary import Summary
from heatline.report import cells, overview, rankings, tables

_WIDTH_WITHOUT_TERMINAL = 132
_MOST_LISTED = 5
_MOST_VARIABLES = 10
_LEAST_THREAD_SHARE = 0.01  # of all CPU time; a pool's housekeeping stays below it
_REMEDIES = {
    "mostly-paused": "Resume a paused run with `heatline resume PID`.",
    "no-own-samples": "Use --profile-all or --profile-only.",
}


class PipeConsole(Console):
    """On a closed pipe rich ends the process with status 1, which is for the caller to decide."""

    def on_broken_pipe(self) -> None:
        self.quiet = True
        raise BrokenPipeError


def print_report(
    summary: Summary,
    stream: TextIO,
    saved_as: Path | None = None,
    least: Thresholds = THRESHOLDS,
    listing: Listing = USUAL,
) -> None:
    console = print_parts(
        stream, lambda out: report_parts(summary, out.width, out.options.ascii_only, least, _REMEDIES, listing)
    )
    if saved_as:
        console.print(cells.plain(f"Saved as {saved_as}", "dim"), soft_wrap=True)


def print_parts(stream: TextIO, parts_for: Callable[[Console], Iterable[RenderableType]]) -> Console:
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="replace")
    has_width = stream.isatty() or os.environ.get("COLUMNS", "").isdigit()
    width = None if has_width else _WIDTH_WITHOUT_TERMINAL
    console = PipeConsole(file=stream, width=width, highlight=False, emoji=False)
    for part in parts_for(console):
        console.print(_without_padding(console, part))
    return console


def print_table(stream: TextIO, labels: list[str], figures: list[str], rows: Iterable[list[str]]) -> None:
    """`labels` and `figures` are the headings of the columns of text and, after them, of numbers."""
    table = tables.plain_table(labels + figures, figures, (map(cells.plain, row) for row in rows))
    print_parts(stream, lambda _: [table])


def _without_padding(console: Console, part: RenderableType) -> Segments:
    """rich fills lines up with spaces, which wrap when a terminal is narrowed and litter a pasted report."""
    segments: list[Segment] = []
    for line in console.render_lines(part, pad=False):
        visible = "".join(segment.text for segment in line).rstrip()
        segments += [*Segment.adjust_line_length(line, cell_len(visible)), Segment.line()]
    return Segments(segments)


def report_parts(
    summary: Summary,
    width: int,
    ascii_only: bool,
    least: Thresholds,
    remedies: Mapping[str, str],
    listing: Listing = USUAL,
) -> Iterator[RenderableType]:
    """`remedies` are what this front end adds to the warnings, by their codes."""
    yield Text()
    yield cells.plain(f"Heatline: {summary.profile.program}", "bold")
    yield overview.table(summary, ascii_only)
    for code, message in summary.notices:
        yield cells.plain(joined(["!", message, remedies.get(code)], " "), "yellow")
    yield from rankings.parts(summary, listing, least, width, ascii_only)
    if listing.by:
        yield Text()
        return
    yield from _kernels(summary, width)
    yield from _findings(summary)
    yield from _memory_at_death(summary)
    yield from _variables(summary)
    yield from _threads(summary)
    yield from _processes(summary)
    if summary.profile.trace:
        from heatline.report import trace_terminal

        yield from trace_terminal.brief_parts(summary.profile.trace, width)
    yield Text()


def _kernels(summary: Summary, width: int) -> Iterator[RenderableType]:
    launched = [(row, kernel) for row in summary.lines for kernel in row.gpu_kernels or ()]
    if costliest := sorted(launched, key=lambda pair: -pair[1].gpu_s)[: tables.MOST_KERNELS]:
        yield cells.heading("Kernels", "the costliest, by the line that launched them")
        yield tables.kernel_table(summary, costliest, width)


def _findings(summary: Summary) -> Iterator[RenderableType]:
    if not (summary.lines or summary.leaks.found):
        return
    from heatline import advice  # its many rules are slow to import

    if not (findings := advice.find(summary)):
        return
    shown = findings[:_MOST_LISTED]
    yield cells.heading("Findings", "`# heatline: ignore[code]` silences one", len(shown), len(findings))
    for finding in shown:
        place = cells.place(summary, finding.file, finding.line)
        yield Text("  ").join([cells.plain(place, "bold"), Text(finding.rule, "yellow"), Text(finding.cost.text)])
        yield Padding(cells.plain(f"{finding.problem} {finding.advice}"), (0, 0, 0, 2))
    from heatline.analysis.prospects import Prospects

    if any(finding.rewritable for finding in map(Prospects(summary).flagged, findings)):
        yield Text("`heatline optimize SCRIPT` looks for faster code, and checks it by running it.", "dim")


def _memory_at_death(summary: Summary) -> Iterator[Text]:
    if summary.profile.signal in (None, "SIGINT"):
        return
    holding = sorted((row for row in summary.lines if row.at_end_bytes), key=lambda row: -(row.at_end_bytes or 0))
    if holding:
        yield Text(f"\nMemory held when {summary.profile.signal} came", "bold")
    for row in holding[:_MOST_LISTED]:
        place, code = cells.place(summary, row.file, row.line), (row.text or "").strip()[:60]
        yield cells.plain(f"  {place}  {format_bytes(row.at_end_bytes or 0)}  {code}")


def _variables(summary: Summary) -> Iterator[RenderableType]:
    if (variables := summary.profile.variables) is None:
        return
    note = "at exit, each with all that it holds" if variables else "none: at exit, your modules had no variable"
    yield cells.heading("Largest variables", note)
    rows = []
    for each in variables[:_MOST_VARIABLES]:
        texts = each.name, each.kind, cells.place(summary, each.file, each.line)
        rows.append([cells.figure(each, "bytes", "green"), *map(cells.plain, texts)])
    if rows:
        yield tables.plain_table(["Size", "Name", "Type", "Assigned at"], ["Size"], rows)


def _threads(summary: Summary) -> Iterator[Text]:
    """Those of one name are added up, as `--thread` takes them together."""
    cpu_s: dict[str, list[float]] = collections.defaultdict(list)
    from_threading = set()
    for process in summary.profile.processes:
        for index, time in seconds_by_thread(process).items():
            thread = process.threads[index]
            cpu_s[thread.name].append(time)
            if thread.other_names and not thread.is_main:
                from_threading.add(thread.name)
    least = _LEAST_THREAD_SHARE * sum(map(sum, cpu_s.values()))
    busy = sorted((name for name in cpu_s if sum(cpu_s[name]) > least), key=lambda name: -sum(cpu_s[name]))
    if len(busy) < 2 or from_threading.isdisjoint(busy):
        return
    busiest = busy[:_MOST_LISTED]
    yield cells.heading("Threads", "by CPU time; `heatline report --thread NAME` shows one", len(busiest), len(busy))
    for name in busiest:
        several = f" ({len(cpu_s[name]):,} threads)" if len(cpu_s[name]) > 1 else ""
        yield cells.plain(f"  {format_seconds(sum(cpu_s[name])):>7}  {name}{several}")


def _processes(summary: Summary) -> Iterator[Text]:
    cpu_s: dict[tuple[int, str], float] = collections.defaultdict(float)
    for process in summary.profile.processes:
        place = joined([process.worker, process.node], " on ")
        name = f"{process.name} ({place})" if place else process.name
        cpu_s[process.pid, name] += sum(seconds_by_thread(process).values())
    if len(cpu_s) < 2:
        return
    busiest = sorted(cpu_s.items(), key=lambda item: -item[1])[:_MOST_LISTED]
    in_cluster = any(process.worker or process.node for process in summary.profile.processes)
    flags = "--worker NAME` or `--node NAME" if in_cluster else "--process PID"
    yield cells.heading("Processes", f"by CPU time; `heatline report {flags}` shows one", len(busiest), len(cpu_s))
    for (pid, name), time in busiest:
        yield cells.plain(f"  {pid:>7}  {format_seconds(time):>7}  {name}")
