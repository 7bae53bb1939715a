"""The tables of a trace's analysis, as figures. The terminal and the workbook each write them in their own way."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from heatline.present.units import format_bytes, format_microseconds, format_share
from heatline.present.words import joined
from heatline.profiles.findings import Cell
from heatline.profiles.trace_analysis import GraphSummary, OpRow, TraceAnalysis, XlaModule

Row = TypeVar("Row")
Format = Callable[[float], str] | None  # how people read a column's figures; None for a column of text

_TEXT, _COUNT, _SHARE = None, "{:,}".format, functools.partial(format_share, decimals=1)


class ListingColumn(NamedTuple):
    heading: str
    format: Format
    cells: list[Cell]


@dataclass(frozen=True)
class Listing:
    title: str
    note: str
    columns: list[ListingColumn]  # the first names the row

    def __len__(self) -> int:
        return len(self.columns[0].cells) if self.columns else 0


def devices(analysis: TraceAnalysis) -> Listing:
    return _listing(
        "Devices",
        "busy is a share of the time from the first operation to the last",
        analysis.devices,
        ("Device", _TEXT, lambda device: device.name),
        ("Operations", _COUNT, lambda device: device.op_count),
        ("Time", format_microseconds, lambda device: device.time_us),
        ("Busy", _SHARE, lambda device: device.busy),
        ("Idle", format_microseconds, lambda device: device.idle_us),
        ("Communication", format_microseconds, lambda device: device.communication_us),
        ("Not overlapped", format_microseconds, lambda device: device.exposed_communication_us),
    )


def idle_reasons(analysis: TraceAnalysis) -> Listing:
    return _listing(
        "Why idle",
        "the cause is unknown where the capture lacks the next operation's launch",
        [(device.name, device.idle) for device in analysis.devices if device.idle and device.idle_us],
        ("Device", _TEXT, lambda row: row[0]),
        ("Waiting for the host", format_microseconds, lambda row: row[1].host_us),
        ("Between kernels", format_microseconds, lambda row: row[1].between_kernels_us),
        ("Communicating", format_microseconds, lambda row: row[1].communication_us or None),
        ("Other waits", format_microseconds, lambda row: row[1].other_us),
        ("Unknown", format_microseconds, lambda row: row[1].unknown_us or None),
    )


def all_listings(analysis: TraceAnalysis) -> Iterator[Listing]:
    """Those that have rows."""
    listings = [
        devices(analysis),
        idle_reasons(analysis),
        operation_types(analysis),
        operation_names(analysis),
        _operations("Name scopes", "with the scopes inside them", "Scope", analysis.scopes, analysis.device_time_us),
        host_operations(analysis),
        functions(analysis),
        *_graphs(analysis.graphs),
        _xla_modules(analysis.xla_modules),
    ]
    return filter(None, listings)


def operation_types(analysis: TraceAnalysis) -> Listing:
    note = "host time is that of the launches" if any(row.host_us for row in analysis.op_types) else ""
    return _operations("Operations by type", note, "Type", analysis.op_types, analysis.device_time_us)


def operation_names(analysis: TraceAnalysis) -> Listing:
    note = "the capture has no types" if analysis.op_count and not analysis.op_types else ""
    return _operations("Operations by name", note, "Name", analysis.op_names, analysis.device_time_us)


def costliest_operations(analysis: TraceAnalysis) -> Listing:
    """The one table for a short report."""
    return (operation_types(analysis) or operation_names(analysis)) if analysis.op_count else host_operations(analysis)


def host_operations(analysis: TraceAnalysis) -> Listing:
    return _operations("Host operations", "host time leaves out what ran inside", "Type", analysis.host_ops, None)


def functions(analysis: TraceAnalysis) -> Listing:
    return _listing(
        "Your functions" if analysis.sources else "Python functions",
        "a trace names the function, not the line",
        analysis.sources or analysis.frames,
        ("Function", _TEXT, lambda row: f"{row.place.file}:{row.place.line} {row.place.function}"),
        ("Operations", _COUNT, lambda row: row.op_count or None),
        ("Device time", format_microseconds, lambda row: row.device_us),
        ("Host operations", _COUNT, lambda row: row.host_op_count or None),
        ("Host time", format_microseconds, lambda row: row.host_us),
    )


def _operations(title: str, note: str, heading: str, rows: list[OpRow], whole: float | None) -> Listing:
    are_partial = any(row.bytes or row.flops for row in rows)
    return _listing(
        title,
        joined([note, "bytes and FLOPs count only where known"], "; ") if are_partial else note,
        rows,
        (heading, _TEXT, lambda row: row.name),
        ("Count", _COUNT, lambda row: row.count or None),
        ("Device time", format_microseconds, lambda row: row.device_us),
        ("Share", _SHARE, lambda row: row.device_us / whole if row.device_us and whole else None),
        ("Host calls", _COUNT, lambda row: row.host_count or None),
        ("Host time", format_microseconds, lambda row: row.host_us),
        ("With nested", format_microseconds, lambda row: row.host_total_us),
        ("Bytes", format_bytes, lambda row: row.bytes),
        ("Parameters", _COUNT, lambda row: row.parameters),
        ("FLOPs", _in_thousands, lambda row: row.flops),
    )


def _graphs(graphs: list[GraphSummary]) -> Iterator[Listing]:
    def counts(title: str, heading: str, of: Callable[[GraphSummary], dict[str, int]]) -> Listing:
        return _listing(
            title,
            "",
            [(name, graph.name, count) for graph in graphs for name, count in of(graph).items()],
            (heading, _TEXT, lambda row: row[0]),
            ("Graph", _TEXT, lambda row: row[1] if len(graphs) > 1 else None),
            ("Nodes", _COUNT, lambda row: row[2]),
        )

    yield _listing(
        "Graphs",
        "function libraries, and the FLOPs of nodes with unknown shapes, are left out",
        graphs,
        ("Graph", _TEXT, lambda graph: graph.name),
        ("Nodes", _COUNT, lambda graph: graph.nodes),
        ("Edges", _COUNT, lambda graph: graph.edges),
        ("Parameters", _COUNT, lambda graph: graph.parameters),
        ("FLOPs", _in_thousands, lambda graph: graph.flops),
        ("XLA clusters", _COUNT, lambda graph: len(graph.xla_clusters)),
    )
    yield counts("Nodes by type", "Type", lambda graph: graph.op_types)
    yield counts("Nodes by scope", "Scope", _nodes_by_scope)
    yield counts("Placement", "Device", lambda graph: graph.placement)
    yield counts("XLA clusters", "Cluster", lambda graph: graph.xla_clusters)


def _nodes_by_scope(graph: GraphSummary) -> dict[str, int]:
    return {scope.name: scope.nodes for scope in sorted(graph.scopes, key=lambda scope: -scope.nodes)}


def _xla_modules(modules: list[XlaModule]) -> Listing:
    return _listing(
        "XLA modules",
        "",
        modules,
        ("Module", _TEXT, lambda module: module.name),
        ("Number", _COUNT, lambda module: module.number),
        ("HLO files", _TEXT, lambda module: ", ".join(module.hlo_files)),
        ("Other files", _COUNT, lambda module: len(module.other_files) or None),
    )


def _listing(
    title: str, note: str, rows: Sequence[Row], *columns: tuple[str, Format, Callable[[Row], Cell]]
) -> Listing:
    """A column that the capture has nothing for is left out."""
    filled = (ListingColumn(heading, as_text, list(map(cell_of, rows))) for heading, as_text, cell_of in columns)
    return Listing(title, note, [column for column in filled if any(cell is not None for cell in column.cells)])


def _in_thousands(count: float) -> str:
    for prefix in ("", " k", " M", " G", " T", " P"):
        if count < 999.5 or prefix == " P":
            break
        count /= 1000
    return f"{count:.3g}{prefix}"
