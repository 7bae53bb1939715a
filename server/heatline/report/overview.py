"""The head of the terminal report: what it says of the run and its GPUs as a whole."""

from collections.abc import Iterator

from rich.table import Table
from rich.text import Text

from heatline.analysis.beyond_lines import is_surprising, peak_resident_bytes, unrecorded_cpu_s
from heatline.analysis.ranking import THRESHOLDS
from heatline.present.beyond_lines import POOL_RULE, resident_parts, whose_resident_size
from heatline.present.units import NOT_MEASURED, format_bytes, format_seconds, format_share
from heatline.present.words import counted
from heatline.profiles.costs import seconds_by_thread
from heatline.profiles.rows import DeviceUse, Figures, GpuUse
from heatline.profiles.scope import describe
from heatline.profiles.summary import Summary
from heatline.report import cells

_TIMELINE_WIDTH = 16


def table(summary: Summary, ascii_only: bool) -> Table:
    totals, resident = summary.totals, summary.resident_timeline
    grid = Table.grid(padding=(0, 2, 0, 0))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    if summary.profile.narrowed_to:
        grid.add_row("Only", cells.plain(summary.profile.narrowed_to))
    elapsed_s = summary.profile.elapsed_s
    grid.add_row("Elapsed", NOT_MEASURED if elapsed_s is None else format_seconds(elapsed_s))
    if summary.profile.processes:
        grid.add_row("Sampled" if totals.unsplit_s else "CPU time", _describe_cpu(summary))
        if rest_s := unrecorded_cpu_s(summary):
            counted_s = format_seconds(summary.kernel.cpu_s or 0)
            grid.add_row(
                "", f"the kernel counted {counted_s} in all, of which {format_seconds(rest_s)} was not recorded"
            )
        if (startup := summary.startup).cpu_s:
            memory = f", {format_bytes(startup.alloc_bytes)} allocated" if startup.alloc_bytes else ""
            cost = f"{format_seconds(startup.cpu_s)} ({format_share(startup.cpu_s / totals.cpu_s)} of CPU time)"
            grid.add_row("Start-up", f"imports took {cost}{memory}")
    grid.add_row("Memory", _describe_memory("allocated", totals.peak_bytes, summary.footprint_timeline, ascii_only))
    grid.add_row("", _describe_memory("resident", peak_resident_bytes(summary), resident, ascii_only))
    if (parts := summary.resident_parts) and is_surprising(parts):
        grid.add_row("", f"{whose_resident_size(summary, parts)}: {resident_parts(parts)}")
        if parts.pool_bytes >= THRESHOLDS.notable_share * parts.total_bytes:
            grid.add_row("", Text(POOL_RULE[0].lower() + POOL_RULE[1:], "dim"))
    for label, text in _gpu_rows(summary.gpu, totals, ascii_only) if summary.gpu else ():
        grid.add_row(label, text)
    grid.add_row("Your code", cells.plain(describe(summary.scope)))
    return grid


def _describe_cpu(summary: Summary) -> str:
    totals, processes = summary.totals, summary.profile.processes
    threads = sum(s > 0 for process in processes for s in seconds_by_thread(process).values())
    text = format_seconds(totals.cpu_s)
    if threads > 1:
        text += f", summed over {threads} threads" + (f" in {len(processes)} processes" if len(processes) > 1 else "")
    if totals.cpu_s and not totals.unsplit_s:
        kinds = (("Python", totals.python_s), ("native", totals.native_s), ("system", totals.system_s))
        text += ": " + ", ".join(f"{format_share(s / totals.cpu_s)} {kind}" for kind, s in kinds if s is not None)
    if totals.gc_s:
        text += f"; {format_seconds(totals.gc_s)} of it collecting garbage"
    if summary.outside_cpu_s > THRESHOLDS.notable_share * totals.cpu_s:
        text += f"; {format_seconds(summary.outside_cpu_s)} of it outside your code"
    return text


def _describe_memory(kind: str, peak: int | None, timeline: list[int] | None, ascii_only: bool) -> Text:
    if peak is None:
        return Text(f"{kind}: {NOT_MEASURED}")
    return _with_timeline(f"{kind}: peak {format_bytes(peak)}", timeline, ascii_only)


def _with_timeline(text: str, timeline: list[int] | None, ascii_only: bool, top: int | None = None) -> Text:
    return Text(f"{text:22}  ") + cells.sparkline(timeline, _TIMELINE_WIDTH, ascii_only=ascii_only, top=top)


def _gpu_rows(gpu: GpuUse, totals: Figures, ascii_only: bool) -> Iterator[tuple[str, Text]]:
    if gpu.busy_s is None:
        yield "GPU time", Text(NOT_MEASURED)
    else:
        yield "GPU time", Text(_describe_gpu_time(totals))
        busy, top = [round(100 * share) for share in gpu.busy_timeline or ()], 100 * max(len(gpu.devices), 1)
        yield "", _with_timeline(f"busy for {format_seconds(gpu.busy_s)}", busy, ascii_only, top)
    yield "GPU memory", _describe_memory("allocated", totals.gpu_peak_bytes, gpu.memory_timeline, ascii_only)
    if gpu.torch_reserved_peak_bytes is not None:
        allocated, reserved = map(format_bytes, (gpu.torch_allocated_peak_bytes or 0, gpu.torch_reserved_peak_bytes))
        yield "", Text(f"PyTorch's peaks: {allocated} allocated, {reserved} reserved")
    for device in gpu.devices:
        several_hosts = len({each.host for each in gpu.devices}) > 1
        place = f" on {device.host}" if several_hosts else ""
        yield f"GPU {device.index}", cells.plain(f"{device.name}{place}: {_describe_gauges(device)}")


def _describe_gpu_time(totals: Figures) -> str:
    text = f"{format_seconds(totals.gpu_s or 0)} from {counted(totals.gpu_launches or 0, 'launch')}"
    if totals.gpu_copy_bytes:
        to_device, to_host = map(format_bytes, (totals.gpu_to_device_bytes or 0, totals.gpu_to_host_bytes or 0))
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
