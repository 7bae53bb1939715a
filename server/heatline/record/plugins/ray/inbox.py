"""Read what a Ray job's driver has put into the run folder: its own notes, and its workers' deliveries."""

import collections
import contextlib
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from heatline.agent.journal.reader import Journal
from heatline.agent.ray_driver import DELIVERY_SUFFIX, INBOX, NOTES_SUFFIX
from heatline.agent.ray_node import SOURCE_PREFIX, WORKER_PREFIX
from heatline.record.runfolder import RunFolder


class Node(Struct, frozen=True):
    id: str
    host: str
    address: str


class Notes(Struct, kw_only=True):
    """Of one connection to a cluster."""

    pid: int
    node: Node | None = None
    script: str | None = None
    folders: list[str] = []  # where the driver's copies of the job's modules may be
    thread: int | None = None  # Heatline's own
    swept: list[str] = []  # the nodes whose journals were fetched at the end
    failure: str | None = None


class Heading(Struct, kw_only=True):
    job: str
    node: Node
    sent_ns: int  # on the node's monotonic clock


class Delivery(Heading, kw_only=True):
    """One worker so far, with the processes that it forked."""

    pid: int
    journals: list[Journal]
    files: dict[str, str]  # the digest of each file of the user's that the node has
    resident: list[tuple[int, int]]
    thread: int | None = None  # Heatline's own
    rank: int | None = None
    refusal: str | None = None  # why it is not recorded


class Inbox:
    def __init__(self, folder: RunFolder) -> None:
        self._path = folder.path / INBOX
        notes = sorted(self._path.glob(f"*{NOTES_SUFFIX}"))
        self.notes = {path.stem: msgspec.json.decode(path.read_bytes(), type=Notes) for path in notes}
        """By job."""
        self._workers = sorted(self._path.glob(f"{WORKER_PREFIX}*{DELIVERY_SUFFIX}"))
        self.worker_count = len(self._workers)
        self.clock_offsets_ns: dict[Node, int] = {}
        """What to add to a node's clock. It is too much by the time that its quickest delivery took."""
        for path in self._workers:
            arrived_ns, text = _open(path)
            heading = msgspec.json.decode(text, type=Heading)
            offset = arrived_ns - heading.sent_ns
            self.clock_offsets_ns[heading.node] = min(offset, self.clock_offsets_ns.get(heading.node, offset))
        drivers = (notes.node for notes in self.notes.values() if notes.node)
        self.node_names = _name_nodes({*self.clock_offsets_ns, *drivers})

    def deliveries(self) -> Iterator[Delivery]:
        return (msgspec.json.decode(_open(path)[1], type=Delivery) for path in self._workers)

    def source(self, digest: str) -> str | None:
        with contextlib.suppress(FileNotFoundError):
            return _open(self._path / f"{SOURCE_PREFIX}{digest}{DELIVERY_SUFFIX}")[1].decode()
        return None


def _open(path: Path) -> tuple[int, bytes]:
    arrived_ns, _, data = path.read_bytes().partition(b"\n")
    return int(arrived_ns), zlib.decompress(data)


def _name_nodes(nodes: Iterable[Node]) -> dict[Node, str]:
    """By host name, else by address, else by the start of Ray's id: the first that tells a node from all others."""
    choices = {node: (node.host, node.address, f"{node.host}-{node.id[:8]}") for node in nodes}
    counts = collections.Counter(name for names in choices.values() for name in set(names))
    return {node: next((name for name in names if counts[name] == 1), node.id) for node, names in choices.items()}
