"""NVIDIA devices as their driver shows them. Nothing here changes a setting or needs root."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import pynvml

Answer = TypeVar("Answer")

_REASONS = {
    pynvml.NVML_ERROR_LIBRARY_NOT_FOUND: "no NVIDIA driver is installed (its NVML library was not found)",
    pynvml.NVML_ERROR_DRIVER_NOT_LOADED: "the NVIDIA driver is not loaded",
    pynvml.NVML_ERROR_NO_PERMISSION: "this user may not talk to the NVIDIA driver",
    pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH: "the NVIDIA driver and its library differ in version",
}


class NvmlError(Exception):
    """NVML cannot be used at all. The message says why."""


class Gpu:
    """Each gauge is None where the driver cannot tell."""

    def __init__(self, index: int, handle: Any) -> None:
        self.index, self._handle = index, handle
        self.name: str = _ask(pynvml.nvmlDeviceGetName, handle) or "NVIDIA GPU"
        self.is_partitioned = bool((_ask(pynvml.nvmlDeviceGetMigMode, handle) or [0])[0])
        self._uuids: list[str] = [_ask(pynvml.nvmlDeviceGetUUID, each) or "" for each in (handle, *self._partitions())]
        self._last_sample_us = 0

    def is_named(self, name: str) -> bool:
        """By its index, or by the start of its UUID or of that of one of its MIG partitions."""
        if name.isdecimal():
            return int(name) == self.index
        if name.startswith("MIG-GPU-"):  # how drivers before 470 name a partition
            name = name.removeprefix("MIG-").partition("/")[0]
        return name.startswith(("GPU-", "MIG-")) and any(uuid.startswith(name) for uuid in self._uuids)

    def utilisation(self) -> float | None:
        rates = _ask(pynvml.nvmlDeviceGetUtilizationRates, self._handle)
        return None if rates is None else min(rates.gpu / 100, 1)

    def memory(self) -> tuple[int, int, int] | tuple[None, None, None]:
        """Total, used and free bytes. Only the second version leaves out the driver's reserve, as nvidia-smi does."""
        read = pynvml.nvmlDeviceGetMemoryInfo
        found = _ask(read, self._handle, pynvml.nvmlMemory_v2) or _ask(read, self._handle)
        return (found.total, found.used, found.free) if found else (None, None, None)

    def bytes_by_process(self) -> dict[int, int | None] | None:
        """Under WDDM, the usual kind of driver for Windows, processes are listed without a size."""
        processes = _ask(pynvml.nvmlDeviceGetComputeRunningProcesses, self._handle)
        return None if processes is None else {process.pid: process.usedGpuMemory for process in processes}

    def utilisation_by_process(self) -> dict[int, float] | None:
        """The means since the last call, of the processes that ran anything."""
        try:
            samples = pynvml.nvmlDeviceGetProcessUtilization(self._handle, self._last_sample_us)
        except pynvml.NVMLError as error:
            return {} if error.value in (pynvml.NVML_ERROR_NOT_FOUND, pynvml.NVML_SUCCESS) else None
        self._last_sample_us = max((sample.timeStamp for sample in samples), default=self._last_sample_us)
        shares: dict[int, list[float]] = {}
        for sample in samples:
            if sample.pid:  # the driver may leave entries blank
                shares.setdefault(sample.pid, []).append(sample.smUtil / 100)
        return {pid: sum(each) / len(each) for pid, each in shares.items()}

    def _partitions(self) -> list[Any]:
        count = _ask(pynvml.nvmlDeviceGetMaxMigDeviceCount, self._handle) if self.is_partitioned else 0
        handles = (_ask(pynvml.nvmlDeviceGetMigDeviceHandleByIndex, self._handle, i) for i in range(count or 0))
        return [handle for handle in handles if handle is not None]


@contextlib.contextmanager
def all_gpus() -> Iterator[list[Gpu]]:
    """Those that this user may open, as nvidia-smi numbers them. Raises NvmlError."""
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        raise NvmlError(_REASONS.get(error.value, f"NVML did not start (error {error.value})")) from error
    try:
        count = _ask(pynvml.nvmlDeviceGetCount) or 0
        handles = (_ask(pynvml.nvmlDeviceGetHandleByIndex, index) for index in range(count))
        yield [Gpu(index, handle) for index, handle in enumerate(handles) if handle is not None]
    finally:
        _ask(pynvml.nvmlShutdown)


def visible(gpus: Sequence[Gpu], setting: str | None) -> list[Gpu]:
    """What a value of CUDA_VISIBLE_DEVICES leaves, in its order. CUDA stops at the first entry that names no device."""
    if setting is None:
        return list(gpus)
    chosen: list[Gpu] = []
    for name in setting.split(","):
        named = [gpu for gpu in gpus if gpu.is_named(name.strip())]
        if len(named) != 1:
            break
        if named[0] not in chosen:
            chosen += named
    return chosen


def _ask(question: Callable[..., Answer], *arguments: object) -> Answer | None:
    try:
        return question(*arguments)
    except pynvml.NVMLError:
        return None
