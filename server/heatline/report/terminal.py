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
from rich.table import Table
from rich.text import Text

from heatline.analysis.ranking import THRESHOLDS, Thresholds, functions_that_matter, lines_that_matter, ranking_of
from heatline.present.units import NOT_MEASURED, format_bytes, format_seconds, format_share
from heatline.present.words import joined
from heatline.profiles.costs import seconds_by_thread
from heatline.profiles.rows import LineRow
from heatline.profiles.scope import describe
from heatline.profiles.summary import Summary
from heatline.report import cells, gpu_overview, tables

_WIDTH_WITHOUT_TERMINAL = 132
_TIMELINE_WIDTH = 16
_MOST_LISTED = 5
_MOST_VARIABLES = 10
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
    summary: Summary, stream: TextIO, saved_as: Path | None = None, least: Thresholds = THRESHOLDS
) -> None:
    console = print_parts(
        stream, lambda out: report_parts(summary, out.width, out.options.ascii_only, least, _REMEDIES)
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
    summary: Summary, width: int, ascii_only: bool, least: Thresholds, remedies: Mapping[str, str]
) -> Iterator[RenderableType]:
    """`remedies` are what this front end adds to the warnings, by their codes."""
    yield Text()
    yield cells.plain(f"Heatline: {summary.profile.program}", "bold")
    yield _overview(summary, ascii_only)
    for code, message in summary.notices:
        yield cells.plain(joined(["!", message, remedies.get(code)], " "), "yellow")
    ranking = ranking_of(summary, least)
    shown, count = lines_that_matter(summary, ranking, tables.MOST_LINES)
    if shown:
        yield cells.heading("Lines", "% CPU is a line's own share of all CPU time", len(shown), count)
        yield tables.line_table(summary, shown, width, ascii_only=ascii_only)
        yield from _legend(shown)
    if functions := functions_that_matter(summary, ranking):
        count = min(len(functions), tables.MOST_FUNCTIONS)
        yield cells.heading("Functions", "with what they call; % CPU is of all CPU time", count, len(functions))
        yield tables.function_table(summary, functions[:count], width)
    yield from _kernels(summary, width)
    yield from _findings(summary)
    yield from _memory_at_death(summary)
    yield from _variables(summary)
    yield from _processes(summary)
    if summary.profile.trace:
        from heatline.report import trace_terminal

        yield from trace_terminal.brief_parts(summary.profile.trace, width)
    yield Text()


def _overview(summary: Summary, ascii_only: bool) -> Table:
    grid = Table.grid(padding=(0, 2, 0, 0))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row("Elapsed", format_seconds(summary.profile.wall_s))
    if summary.profile.processes:
        grid.add_row("Sampled" if summary.totals.unsplit_s else "CPU time", _describe_cpu(summary))
        if (startup := summary.startup).cpu_s:
            memory = f", {format_bytes(startup.alloc_bytes)} allocated" if startup.alloc_bytes else ""
            cost = f"{format_seconds(startup.cpu_s)} ({format_share(startup.cpu_s / summary.totals.cpu_s)} of CPU time)"
            grid.add_row("Start-up", f"imports took {cost}{memory}")
    grid.add_row(
        "Memory", _describe_memory("allocated", summary.totals.peak_bytes, summary.footprint_timeline, ascii_only)
    )
    resident = summary.resident_timeline
    grid.add_row("", _describe_memory("resident", max(resident) if resident else None, resident, ascii_only))
    for label, text in gpu_overview.rows(summary.gpu, summary.totals, ascii_only) if summary.gpu else ():
        grid.add_row(label, text)
    grid.add_row("Your code", cells.plain(describe(summary.scope)))
    return grid


def _describe_cpu(summary: Summary) -> str:
    totals, processes = summary.totals, summary.profile.processes
    threads = sum(s > 0 for process in processes for s in seconds_by_thread(process).values())
    text = format_seconds(totals.cpu_s)
    if threads > 1:
        text += f", summed over {threads} threads" + (f" in {len(processes)} processes" if len(processes) > 1 else "")
    if totals.cpu_s and not totals.unsplit_s:
        kinds = (("Python", totals.python_s), ("native", totals.native_s), ("system", totals.system_s))
        text += ": " + ", ".join(f"{format_share(s / totals.cpu_s)} {kind}" for kind, s in kinds if s is not None)
    if totals.gc_s:
        text += f"; {format_seconds(totals.gc_s)} of it collecting garbage"
    if summary.outside_cpu_s > THRESHOLDS.notable_share * totals.cpu_s:
        text += f"; {format_seconds(summary.outside_cpu_s)} of it outside your code"
    return text


def _describe_memory(kind: str, peak: int | None, timeline: list[int] | None, ascii_only: bool) -> Text:
    if peak is None:
        return Text(f"{kind}: {NOT_MEASURED}")
    return Text(f"{kind}: peak {format_bytes(peak)}".ljust(24)) + cells.sparkline(
        timeline, _TIMELINE_WIDTH, ascii_only=ascii_only
    )


def _legend(rows: list[LineRow]) -> Iterator[Text]:
    notes = []
    if any(row.rough for row in rows):
        notes.append(cells.ROUGH_LEGEND)
    if any(map(tables.has_inferred_time, rows)):
        notes.append(f"{tables.INFERRED_MARK} includes time inferred from a library's own threads")
    if notes:
        yield Text("   ".join(notes), "dim")


def _kernels(summary: Summary, width: int) -> Iterator[RenderableType]:
    launched = [(row, kernel) for row in summary.lines for kernel in row.gpu_kernels or ()]
    if launched:
        costliest = sorted(launched, key=lambda pair: -pair[1].gpu_s)[: tables.MOST_KERNELS]
        yield cells.heading("Kernels", "the costliest, by the line that launched them")
        yield tables.kernel_table(summary, costliest, width)


def _findings(summary: Summary) -> Iterator[RenderableType]:
    if not summary.lines:
        return
    from heatline import advice  # its many rules are slow to import

    findings = advice.find(summary)
    if not findings:
        return
    shown = findings[:_MOST_LISTED]
    yield cells.heading("Findings", "`# heatline: ignore[code]` silences one", len(shown), len(findings))
    for finding in shown:
        place = cells.place(summary, finding.file, finding.line)
        yield Text("  ").join([cells.plain(place, "bold"), Text(finding.rule, "yellow"), Text(finding.cost.text)])
        yield Padding(cells.plain(f"{finding.problem} {finding.advice}"), (0, 0, 0, 2))
    if any(finding.rewritable for finding in findings):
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
    rows = [
        [cells.size(v.bytes, "green"), *map(cells.plain, (v.name, v.kind, cells.place(summary, v.file, v.line)))]
        for v in variables[:_MOST_VARIABLES]
    ]
    if rows:
        yield tables.plain_table(["Size", "Name", "Type", "Assigned at"], ["Size"], rows)


def _processes(summary: Summary) -> Iterator[Text]:
    cpu_s: dict[tuple[int, str], float] = collections.defaultdict(float)
    for process in summary.profile.processes:
        place = " on ".join(filter(None, [process.worker, process.node]))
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
