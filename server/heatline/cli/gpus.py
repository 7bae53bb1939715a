"""List this machine's NVIDIA and Ascend devices, with their load and memory."""

import argparse
import sys

import msgspec

from heatline.devices.accelerators import take_inventory
from heatline.present.units import NOT_MEASURED, format_bytes, format_share
from heatline.report import json_report, terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the list as JSON")


def execute(options: argparse.Namespace) -> int:
    inventory = take_inventory()
    if options.json:
        print(msgspec.json.encode({"schema": json_report.SCHEMA, **msgspec.structs.asdict(inventory)}).decode())
        return 0
    rows = []
    for device in inventory.devices:
        label = f"GPU {device.index}" if device.chip is None else f"NPU {device.index}.{device.chip}"
        row = [label, device.name, NOT_MEASURED if device.load is None else format_share(device.load)]
        sizes = device.total_bytes, device.used_bytes, device.free_bytes
        rows.append(row + [NOT_MEASURED if size is None else format_bytes(size) for size in sizes])
    if rows:
        terminal.print_table(sys.stdout, ["Device", "Name"], ["Load", "Total", "Used", "Free"], rows)
    for note in inventory.notes:
        print(note)
    return 0
