"""The tables of a trace's analysis, as figures. The terminal and the workbook each write them in their own way."""

import enum
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from heatline.present.words import joined
from heatline.profiles.findings import Cell
from heatline.profiles.trace_analysis import GraphSummary, OpRow, SourceRow, TraceAnalysis, XlaModule

Row = TypeVar("Row")


class Unit(enum.Enum):
    TEXT = enum.auto()
    COUNT = enum.auto()
    LARGE_COUNT = enum.auto()
    MICROSECONDS = enum.auto()
    SHARE = enum.auto()
    BYTES = enum.auto()


class ListingColumn(NamedTuple):
    heading: str
    unit: Unit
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
        ("Device", Unit.TEXT, lambda device: device.name),
        ("Operations", Unit.COUNT, lambda device: device.op_count),
        ("Time", Unit.MICROSECONDS, lambda device: device.time_us),
        ("Busy", Unit.SHARE, lambda device: device.busy),
        ("Idle", Unit.MICROSECONDS, lambda device: device.idle_us),
        ("Communication", Unit.MICROSECONDS, lambda device: device.communication_us),
        ("Not overlapped", Unit.MICROSECONDS, lambda device: device.exposed_communication_us),
    )


def idle_reasons(analysis: TraceAnalysis) -> Listing:
    return _listing(
        "Why idle",
        "the cause is unknown where the capture lacks the next operation's launch",
        [(device.name, device.idle) for device in analysis.devices if device.idle and device.idle_us],
        ("Device", Unit.TEXT, lambda row: row[0]),
        ("Waiting for the host", Unit.MICROSECONDS, lambda row: row[1].host_us),
        ("Between kernels", Unit.MICROSECONDS, lambda row: row[1].between_kernels_us),
        ("Communicating", Unit.MICROSECONDS, lambda row: row[1].communication_us or None),
        ("Other waits", Unit.MICROSECONDS, lambda row: row[1].other_us),
        ("Unknown", Unit.MICROSECONDS, lambda row: row[1].unknown_us or None),
    )


def all_listings(analysis: TraceAnalysis) -> Iterator[Listing]:
    """Those that have rows."""
    whole = analysis.device_time_us
    listings = [
        devices(analysis),
        idle_reasons(analysis),
        operation_types(analysis),
        operation_names(analysis),
        _operations("Name scopes", "with the scopes inside them", "Scope", analysis.scopes, whole),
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
    def name(row: SourceRow) -> str:
        return f"{row.place.file}:{row.place.line} {row.place.function}"

    return _listing(
        "Your functions" if analysis.sources else "Python functions",
        "a trace names the function, not the line",
        analysis.sources or analysis.frames,
        ("Function", Unit.TEXT, name),
        ("Operations", Unit.COUNT, lambda row: row.op_count or None),
        ("Device time", Unit.MICROSECONDS, lambda row: row.device_us),
        ("Host operations", Unit.COUNT, lambda row: row.host_op_count or None),
        ("Host time", Unit.MICROSECONDS, lambda row: row.host_us),
    )


def _operations(title: str, note: str, heading: str, rows: list[OpRow], whole: float | None) -> Listing:
    are_partial = any(row.bytes or row.flops for row in rows)
    return _listing(
        title,
        joined([note, "bytes and FLOPs count only where known"], "; ") if are_partial else note,
        rows,
        (heading, Unit.TEXT, lambda row: row.name),
        ("Count", Unit.COUNT, lambda row: row.count or None),
        ("Device time", Unit.MICROSECONDS, lambda row: row.device_us),
        ("Share", Unit.SHARE, lambda row: row.device_us / whole if row.device_us and whole else None),
        ("Host calls", Unit.COUNT, lambda row: row.host_count or None),
        ("Host time", Unit.MICROSECONDS, lambda row: row.host_us),
        ("With nested", Unit.MICROSECONDS, lambda row: row.host_total_us),
        ("Bytes", Unit.BYTES, lambda row: row.bytes),
        ("Parameters", Unit.COUNT, lambda row: row.parameters),
        ("FLOPs", Unit.LARGE_COUNT, lambda row: row.flops),
    )


def _graphs(graphs: list[GraphSummary]) -> Iterator[Listing]:
    def counts(title: str, heading: str, of: Callable[[GraphSummary], dict[str, int]]) -> Listing:
        return _listing(
            title,
            "",
            [(name, graph.name, count) for graph in graphs for name, count in of(graph).items()],
            (heading, Unit.TEXT, lambda row: row[0]),
            ("Graph", Unit.TEXT, lambda row: row[1] if len(graphs) > 1 else None),
            ("Nodes", Unit.COUNT, lambda row: row[2]),
        )

    yield _listing(
        "Graphs",
        "function libraries, and the FLOPs of nodes with unknown shapes, are left out",
        graphs,
        ("Graph", Unit.TEXT, lambda graph: graph.name),
        ("Nodes", Unit.COUNT, lambda graph: graph.nodes),
        ("Edges", Unit.COUNT, lambda graph: graph.edges),
        ("Parameters", Unit.COUNT, lambda graph: graph.parameters),
        ("FLOPs", Unit.LARGE_COUNT, lambda graph: graph.flops),
        ("XLA clusters", Unit.COUNT, lambda graph: len(graph.xla_clusters)),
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
        ("Module", Unit.TEXT, lambda module: module.name),
        ("Number", Unit.COUNT, lambda module: module.number),
        ("HLO files", Unit.TEXT, lambda module: ", ".join(module.hlo_files)),
        ("Other files", Unit.COUNT, lambda module: len(module.other_files) or None),
    )


def _listing(title: str, note: str, rows: Sequence[Row], *columns: tuple[str, Unit, Callable[[Row], Cell]]) -> Listing:
    """A column that the capture has nothing for is left out."""
    filled = (ListingColumn(heading, unit, list(map(cell_of, rows))) for heading, unit, cell_of in columns)
    return Listing(title, note, [column for column in filled if any(cell is not None for cell in column.cells)])
