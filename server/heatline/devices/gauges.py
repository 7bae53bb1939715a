"""Read the load and memory of the GPUs that the program uses, on a thread: a call to the driver can take long."""

import contextlib
import platform
import threading
import uuid
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from heatline.devices import nvml
from heatline.errors import Notice
from heatline.profiles.model import Device, Reading

_FIRST_INTERVAL_S = 0.2  # the driver averages over at least 1/6 s
_MOST_READINGS = 1024
_PATIENCE_S = 2.0


class _Log:
    """One device's readings."""

    def __init__(self, gpu: nvml.Gpu) -> None:
        self.gpu = gpu
        self.total_bytes = gpu.memory()[0]
        self.pids: frozenset[int] = frozenset()
        self.readings: list[Reading] = []
        # In a container the driver may know processes by the host's ids, in one of its lists or in both.
        self.was_in_memory_list = self.was_in_load_list = False
        self.hides_sizes = False

    def read(self, time_s: float) -> None:
        sizes, loads = self.gpu.bytes_by_process(), self.gpu.utilisation_by_process()
        own_sizes = [size for pid, size in (sizes or {}).items() if pid in self.pids and size is not None]
        own_loads = [load for pid, load in (loads or {}).items() if pid in self.pids]
        self.was_in_memory_list |= bool(own_sizes)
        self.was_in_load_list |= bool(own_loads)
        self.hides_sizes |= None in (sizes or {}).values()
        own_load = None if loads is None else min(sum(own_loads), 1)
        own_bytes = None if sizes is None else sum(own_sizes)
        self.readings.append(
            Reading(round(time_s, 3), self.gpu.utilisation(), self.gpu.memory()[1], own_load, own_bytes)
        )

    def thin(self) -> None:
        """Of each pair, keep the one with more memory in use, so that the peak survives."""
        pairs = (self.readings[index : index + 2] for index in range(0, len(self.readings), 2))
        self.readings = [max(pair, key=lambda reading: reading.used_bytes or 0) for pair in pairs]

    def as_device(self) -> Device:
        """Absence from a list means 0 only if the driver is known to use the program's ids in it."""
        unknown = {"own_bytes": self.was_in_memory_list, "own_utilisation": self.was_in_load_list}
        blanks = {field: None for field, is_known in unknown.items() if not is_known}
        readings = [replace(reading, **blanks) for reading in self.readings]
        gpu, host = self.gpu, platform.node()
        return Device(host=host, index=gpu.index, name=gpu.name, total_bytes=self.total_bytes, readings=readings)


class Gauges:
    def __init__(self, elapsed_s: Callable[[], float]) -> None:
        self._elapsed_s = elapsed_s
        self._logs: dict[int, _Log] = {}  # replaced, never changed, since the thread goes through it
        self._problem: str | None = None
        self._should_stop = threading.Event()
        self._thread = threading.Thread(target=self._read_until_stopped, daemon=True)
        self._session = contextlib.ExitStack()
        self._gpus: list[nvml.Gpu] = []
        try:
            self._gpus = self._session.enter_context(nvml.all_gpus())
        except nvml.NvmlError as error:
            self._problem = str(error)

    def add_user(self, pid: int, uuids: list[str], *, start_reading: bool) -> None:
        for each in map(uuid.UUID, uuids):
            gpu = next((gpu for gpu in self._gpus if gpu.is_named(f"GPU-{each}") or gpu.is_named(f"MIG-{each}")), None)
            if gpu is None:
                self._problem = self._problem or "NVML does not show a device that the program used"
                continue
            if gpu.index not in self._logs:
                self._logs = {**self._logs, gpu.index: _Log(gpu)}
            self._logs[gpu.index].pids |= {pid}
        if start_reading and self._logs and self._thread.ident is None:
            self._thread.start()

    def close(self) -> None:
        self._should_stop.set()
        if self._thread.is_alive():
            self._thread.join(_PATIENCE_S)
        if not self._thread.is_alive():
            self._session.close()

    def devices(self) -> list[Device]:
        return [log.as_device() for _, log in sorted(self._logs.items())]

    def notices(self) -> Iterator[Notice]:
        if self._problem:
            yield Notice("no-gpu-gauges", f"The GPU's load and memory were not read, because {self._problem}.")
        for index, log in sorted(self._logs.items()):
            if log.gpu.is_partitioned:
                yield Notice(
                    "gpu-mig", f"GPU {index} is partitioned with MIG, so its driver does not measure its load."
                )
            elif log.hides_sizes and not log.was_in_memory_list:
                figures = "memory" if log.was_in_load_list else "load and memory"
                yield Notice(
                    "no-gpu-share",
                    f"This program's share of the {figures} of GPU {index} was not measured: the driver does not tell "
                    f"it, as is usual on Windows (WDDM). That device's figures are those of all programs.",
                )
            elif log.readings and not log.was_in_memory_list and not log.was_in_load_list:
                yield Notice(
                    "no-gpu-share",
                    f"This program's share of GPU {index} is not known: the driver does not list it by its process id, "
                    "as happens in containers. That device's load and memory are those of all programs.",
                )

    def _read_until_stopped(self) -> None:
        interval_s = _FIRST_INTERVAL_S
        while True:
            for log in self._logs.values():
                log.read(self._elapsed_s())
            if any(len(log.readings) >= _MOST_READINGS for log in self._logs.values()):
                interval_s *= 2
                for log in self._logs.values():
                    log.thin()
            if self._should_stop.wait(interval_s):
                return
