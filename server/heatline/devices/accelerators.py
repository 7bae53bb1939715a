"""The machine's NVIDIA and Ascend devices, and how much of each is in use."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator

from msgspec import Struct

from heatline.devices import nvml
from heatline.present.words import some_of

_NPU_SMI_PATIENCE_S = 30

# `npu-smi info` gives each chip two rows: "NPU Name | Health | ...", and "Chip | Bus-Id | AICore(%) used / total".
# Chips with HBM have a second pair of sizes, and that one is their memory.
_NPU_CHIP = re.compile(
    r"^\| *(?P<index>\d+) +(?P<name>\S+) *\|[^|\n]*\|[^|\n]*\| *\n"
    r"\| *(?P<chip>\d+)[ \d]*\|[^|\n]*\| *(?P<load>\S+)(?: +(?P<used>\d+) */ *(?P<total>\d+))+ *\|",
    re.MULTILINE,
)


class Accelerator(Struct):
    kind: str  # "nvidia" or "ascend"
    index: int  # as the vendor's tool numbers it
    chip: int | None  # an Ascend card can have several
    name: str
    load: float | None  # from 0 to 1
    total_bytes: int | None
    used_bytes: int | None
    free_bytes: int | None


class Inventory(Struct):
    devices: list[Accelerator] = []
    notes: list[str] = []  # what is missing from the list, and why


def take_inventory() -> Inventory:
    nvidia, ascend = _nvidia(), _ascend()
    notes = nvidia.notes if nvidia.devices or not ascend.devices else []
    return Inventory(nvidia.devices + ascend.devices, notes + ascend.notes)


def summarise() -> str:
    """In one line."""
    inventory = take_inventory()
    return some_of(device.name for device in inventory.devices) or " ".join(inventory.notes)


def _nvidia() -> Inventory:
    try:
        with nvml.all_gpus() as gpus:
            shown = nvml.visible(gpus, os.environ.get("CUDA_VISIBLE_DEVICES"))
            devices = [
                Accelerator("nvidia", gpu.index, None, gpu.name, gpu.utilisation(), *gpu.memory()) for gpu in shown
            ]
            return Inventory(devices, list(_notes_on(gpus, shown)))
    except nvml.NvmlError as error:
        return Inventory(notes=[f"No NVIDIA GPU can be used: {error}."])


def _notes_on(gpus: list[nvml.Gpu], shown: list[nvml.Gpu]) -> Iterator[str]:
    if not gpus:
        yield "The NVIDIA driver shows no GPU."
    if len(shown) < len(gpus):
        yield f"CUDA_VISIBLE_DEVICES hides {len(gpus) - len(shown)} of {len(gpus)} NVIDIA GPUs."
    for gpu in shown:
        if gpu.is_partitioned:
            yield f"GPU {gpu.index} is partitioned with MIG, so its driver does not measure its load."


def _ascend() -> Inventory:
    if not (tool := shutil.which("npu-smi")):
        return Inventory()
    try:
        done = subprocess.run(
            [tool, "info"], capture_output=True, text=True, errors="replace", timeout=_NPU_SMI_PATIENCE_S, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return Inventory(notes=[f"Ascend devices are not listed: {error}."])
    if chips := list(map(_read_chip, _NPU_CHIP.finditer(done.stdout))):
        return Inventory(chips)
    return Inventory(notes=[f"`npu-smi info` listed no Ascend device, and ended with status {done.returncode}."])


def _read_chip(rows: re.Match[str]) -> Accelerator:
    used, total = int(rows["used"]) << 20, int(rows["total"]) << 20
    name = f"Ascend {rows['name'].removeprefix('Ascend')}"
    load = int(rows["load"]) / 100 if rows["load"].isdecimal() else None
    return Accelerator("ascend", int(rows["index"]), int(rows["chip"]), name, load, total, used, total - used)
