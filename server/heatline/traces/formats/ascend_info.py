"""Ascend's `info.json`, for its core counts. Its host name and MAC address are never decoded."""

import msgspec

from heatline.traces.inputs import Input
from heatline.traces.model import Cores


class _Device(msgspec.Struct):
    ai_core_num: int
    aiv_num: int | None = None


class _Info(msgspec.Struct):
    devices: list[_Device] = msgspec.field(name="DeviceInfo")


def recognises(head: str) -> bool:
    return head.lstrip().startswith("{") and '"DeviceInfo"' in head and '"ai_core_num"' in head


def read(source: Input) -> Cores:
    try:
        devices = msgspec.json.decode(source.text(), type=_Info, strict=False).devices
        device = next(device for device in devices if 0 < device.ai_core_num < 10_000)
    except (ValueError, msgspec.DecodeError, RecursionError, StopIteration) as error:
        raise source.unreadable("is an info.json without core counts", "copy it again, or give --cores") from error
    return Cores(device.ai_core_num, device.aiv_num, "from info.json")
