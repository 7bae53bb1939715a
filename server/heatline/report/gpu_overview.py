"""What the terminal report says of the GPUs as a whole."""

from collections.abc import Iterator

from rich.text import Text

from heatline.present.units import NOT_MEASURED, format_bytes, format_seconds, format_share
from heatline.present.words import counted
from heatline.profiles.rows import DeviceUse, Figures, GpuUse
from heatline.report import cells

_TIMELINE_WIDTH = 16


def rows(gpu: GpuUse, totals: Figures, ascii_only: bool) -> Iterator[tuple[str, Text]]:
    def line(text: str, timeline: list[int] | None, top: int | None = None) -> Text:
        return Text(text.ljust(22) + "  ") + cells.sparkline(timeline, _TIMELINE_WIDTH, ascii_only=ascii_only, top=top)

    if gpu.busy_s is None:
        yield "GPU time", Text(NOT_MEASURED)
    else:
        yield "GPU time", Text(_describe_time(totals))
        busy = [round(100 * share) for share in gpu.busy_timeline or ()]
        yield "", line(f"busy for {format_seconds(gpu.busy_s)}", busy, top=100 * max(len(gpu.devices), 1))
    if totals.gpu_peak_bytes is None:
        yield "GPU memory", Text(f"allocated: {NOT_MEASURED}")
    else:
        yield "GPU memory", line(f"allocated: peak {format_bytes(totals.gpu_peak_bytes)}", gpu.memory_timeline)
    if gpu.torch_reserved_peak_bytes is not None:
        allocated, reserved = map(format_bytes, (gpu.torch_allocated_peak_bytes or 0, gpu.torch_reserved_peak_bytes))
        yield "", Text(f"PyTorch's peaks: {allocated} allocated, {reserved} reserved")
    for device in gpu.devices:
        several_hosts = len({each.host for each in gpu.devices}) > 1
        place = f" on {device.host}" if several_hosts else ""
        yield f"GPU {device.index}", cells.plain(f"{device.name}{place}: {_describe_gauges(device)}")


def _describe_time(totals: Figures) -> str:
    text = f"{format_seconds(totals.gpu_s or 0)} from {counted(totals.gpu_launches or 0, 'launch')}"
    if totals.gpu_copy_bytes:
        to_device, to_host = (
            format_bytes(size or 0) for size in (totals.gpu_to_device_bytes, totals.gpu_to_host_bytes)
        )
        text += f"; {to_device} copied to the device, {to_host} back"
    if totals.gpu_sync_s:
        text += f"; the host waited {format_seconds(totals.gpu_sync_s)} for it"
    return text


def _describe_gauges(device: DeviceUse) -> str:
    def figures(load: float | None, peak: int | None, of_total: str = "") -> str:
        parts = [] if load is None else [f"load {format_share(load)}"]
        return ", ".join(parts + ([] if peak is None else [f"peak {format_bytes(peak)}{of_total}"]))

    of_total = f" of {format_bytes(device.total_bytes)}" if device.total_bytes else ""
    whole = figures(device.utilisation, device.peak_bytes, of_total)
    own = figures(device.own_utilisation, device.own_peak_bytes)
    if not whole:
        return f"load and memory {NOT_MEASURED}"
    return f"{whole} (device-wide and coarse)" + (f"; this program's {own}" if own else "")
