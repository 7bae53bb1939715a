"""The part of recording a Ray job that runs in its workers, where Heatline is not installed."""

import _thread
import atexit
import contextlib
import hashlib
import importlib.util
import json
import os
import shutil
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .journal.reader import Description, Journal, JournalError, read
from .recorder import Recorder

LIBRARY_KEY = "library"
WORKER_PREFIX, SOURCE_PREFIX = "worker-", "source-"
RECORD, FINISH = "record", "finish"

_CONTROL_KEY = "control"
_DELIVERIES = "deliveries/"
_NAMESPACE = b"heatline"
_PATIENCE_S = 10
_FACTS_FILE = "facts.json"
_LIBRARY_FILE = "libheatline.so"
_LARGEST_SOURCE_BYTES = 20 << 20
_MOST_RESIDENT_POINTS = 256
_REST_PER_WORK = 200  # a large journal is delivered less often


class ControlMessage(NamedTuple):
    state: str
    options: dict[str, int]
    is_paused: bool
    interval_s: float


class JobStore:
    """One job's keys in the store of Ray's head node."""

    def __init__(self, job_id: str) -> None:
        from ray.experimental.internal_kv import internal_kv_get_gcs_client

        self._client: Any = internal_kv_get_gcs_client()
        self._prefix = f"{job_id}/"

    def put(self, key: str, data: bytes) -> None:
        self._client.internal_kv_put(self._key(key), data, True, _NAMESPACE, timeout=_PATIENCE_S)

    def get(self, key: str) -> bytes:
        return self._client.internal_kv_get(self._key(key), _NAMESPACE, timeout=_PATIENCE_S) or b""

    def put_control(self, control: ControlMessage) -> None:
        self.put(_CONTROL_KEY, json.dumps(control).encode())

    def get_control(self) -> ControlMessage | None:
        """None once the job is over."""
        return ControlMessage(*json.loads(text)) if (text := self.get(_CONTROL_KEY)) else None

    def deliver(self, deliveries: dict[str, bytes]) -> None:
        """Each replaces an earlier one of its name, so the store never holds more than one for each worker."""
        for name, data in deliveries.items():
            self.put(_DELIVERIES + name, data)

    def take_deliveries(self) -> Iterator[tuple[str, bytes]]:
        for key in self._client.internal_kv_keys(self._key(_DELIVERIES), _NAMESPACE, timeout=_PATIENCE_S):
            name = key.decode().rpartition("/")[2]
            data = self.get(_DELIVERIES + name)
            self._client.internal_kv_del(key, False, _NAMESPACE, timeout=_PATIENCE_S)
            yield name, data

    def clear(self) -> None:
        self._client.internal_kv_del(self._key(""), True, _NAMESPACE, timeout=_PATIENCE_S)

    def _key(self, name: str) -> bytes:
        return (self._prefix + name).encode()


def describe_node() -> dict[str, str]:
    node = _ray_node()
    return {"id": node.node_id, "host": os.uname().nodename, "address": node.node_ip_address}


def node_of(delivery_name: str) -> str:
    return delivery_name.split("-")[1]


def record_worker(job_id: str) -> None:
    store = JobStore(job_id)
    if (control := store.get_control()) and control.state == RECORD:
        _Worker(job_id, store).start(control)


def sweep(job_id: str) -> dict[str, bytes]:
    """The deliveries of all this node's workers, living or dead. Nothing is left on the node."""
    folder, packer = _node_folder(job_id), _Packer()
    deliveries: dict[str, bytes] = {}
    for facts in folder.glob(f"*/{_FACTS_FILE}"):
        with contextlib.suppress(OSError, ValueError):  # its last delivery then stands
            deliveries.update(packer.pack(facts.parent, json.loads(facts.read_bytes())))
    shutil.rmtree(folder, ignore_errors=True)
    return deliveries


def _ray_node() -> Any:
    from ray._private.worker import global_worker

    return global_worker.node


def _node_folder(job_id: str) -> Path:
    """In Ray's own temporary folder, which a node's workers share even if they run in containers."""
    node = _ray_node()
    return Path(node.get_session_dir_path(), f"heatline-{job_id}-{node.node_id[:12]}")


class _Worker:
    def __init__(self, job_id: str, store: JobStore) -> None:
        self._store, self._packer = store, _Packer()
        self._facts: dict[str, Any] = {"job": job_id, "node": describe_node(), "pid": os.getpid(), "resident": []}
        self._folder = _node_folder(job_id) / f"{WORKER_PREFIX}{self._facts['node']['id']}-{os.urandom(6).hex()}"
        self._is_in_ray = _thread.allocate_lock()

    def start(self, control: ControlMessage) -> None:
        try:
            self._start_recorder(control)
        except Exception as error:
            self._facts["refusal"] = str(error).replace(str(self._folder.parent) + "/", "") or type(error).__name__
            shutil.rmtree(self._folder, ignore_errors=True)
        # The first delivery is made at once, so the driver knows of this node, however short the job is.
        self._store.deliver(self._packer.pack(self._folder, self._facts))
        if "refusal" not in self._facts:
            atexit.register(self._stop_delivering)
            # Unlike one of `threading`, this thread is not seen by a task that lists or joins them all.
            _thread.start_new_thread(self._deliver_until_finished, (control.interval_s,))

    def _start_recorder(self, control: ControlMessage) -> None:
        if _LIBRARY_FILE in Path("/proc/self/maps").read_text(errors="replace"):
            raise RuntimeError("another recording had begun in them, as in any child of a program that Heatline runs")
        self._folder.mkdir(mode=0o700, parents=True)
        library = self._folder.with_name(_LIBRARY_FILE)
        if not library.exists():
            draft = self._folder / _LIBRARY_FILE
            draft.write_bytes(self._store.get(LIBRARY_KEY))
            draft.replace(library)
        (self._folder / "pause").write_bytes(bytes([control.is_paused]))
        self._save_facts()
        self._recorder = Recorder(str(library))
        self._recorder.start(str(self._folder), control.options)
        self._recorder.follow_forks()
        atexit.register(self._recorder.stop)

    def _deliver_until_finished(self, interval_s: float) -> None:
        self._facts["thread"] = _thread.get_native_id()
        while True:
            with contextlib.suppress(OSError):
                self._save_facts()
            time.sleep(interval_s)
            # If the head is restarting or the disk is full, the next turn may do better.
            with self._is_in_ray, contextlib.suppress(Exception):
                if not (control := self._store.get_control()):
                    break
                if control.state == RECORD:
                    began_s = time.thread_time()
                    self._store.deliver(self._packer.pack(self._folder, self._facts))
                    interval_s = max(control.interval_s, _REST_PER_WORK * (time.thread_time() - began_s))
                    with (self._folder / "pause").open("r+b") as switch:  # in place, for the recorder maps it
                        switch.write(bytes([control.is_paused]))
        self._recorder.stop()  # a detached actor outlives its job
        shutil.rmtree(self._folder, ignore_errors=True)

    def _stop_delivering(self) -> None:
        """The interpreter ends its other threads wherever they are, which Ray's C++ code does not survive."""
        if os.getpid() == self._facts["pid"]:
            self._is_in_ray.acquire(timeout=_PATIENCE_S)

    def _save_facts(self) -> None:
        points = self._facts["resident"]
        if len(points) >= _MOST_RESIDENT_POINTS:
            del points[1::2]
        pages = int(Path("/proc/self/statm").read_bytes().split()[1])
        points.append((time.monotonic_ns(), pages * os.sysconf("SC_PAGE_SIZE")))
        if "WORLD_SIZE" in os.environ and (rank := os.environ.get("RANK", "")).isdecimal():  # as Ray Train sets them
            self._facts["rank"] = int(rank)
        draft = self._folder / f"{_FACTS_FILE}.tmp"
        draft.write_text(json.dumps(self._facts))
        draft.replace(self._folder / _FACTS_FILE)


class _Packer:
    """Packs a worker's folder as `record.plugins.ray.inbox` reads it. A file's text is packed only the first time."""

    def __init__(self) -> None:
        self._digests: dict[str, str | None] = {}

    def pack(self, folder: Path, facts: dict[str, Any]) -> dict[str, bytes]:
        deliveries: dict[str, bytes] = {}
        journals: list[Journal] = []
        for path in folder.glob("*.journal"):
            with contextlib.suppress(JournalError):  # a forked child may not have written its header yet
                journals.append(read(path))
        files = {
            name: digest
            for journal in journals
            for name in journal.files
            if (digest := self._digest(journal.description, name, deliveries))
        }
        document = {**facts, "journals": journals, "files": files, "sent_ns": time.monotonic_ns()}
        deliveries[folder.name] = zlib.compress(json.dumps(document, separators=(",", ":")).encode(), 1)
        return deliveries

    def _digest(self, description: Description, name: str, deliveries: dict[str, bytes]) -> str | None:
        """None for a library, and for a file that is not on this node."""
        if name not in self._digests:
            self._digests[name] = None
            path = Path(description.folder, name)
            is_library = "-packages/" in name or path.is_relative_to(description.standard_library)
            if path.suffix == ".py" and not is_library:
                with contextlib.suppress(OSError, SyntaxError, ValueError):
                    if path.is_file() and path.stat().st_size <= _LARGEST_SOURCE_BYTES:
                        text = importlib.util.decode_source(path.read_bytes()).encode()
                        self._digests[name] = digest = hashlib.sha256(text).hexdigest()
                        deliveries[SOURCE_PREFIX + digest] = zlib.compress(text, 1)
        return self._digests[name]
