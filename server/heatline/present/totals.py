"""The figures of a whole run, as the rows of a list."""

from collections.abc import Callable, Iterator

from heatline.analysis.beyond_lines import peak_resident_bytes, unrecorded_cpu_s
from heatline.present.beyond_lines import listed_resident_parts
from heatline.present.units import NOT_MEASURED, format_bytes, format_microseconds, format_seconds, format_share
from heatline.present.words import SEPARATOR, counted, sparkline
from heatline.profiles import scope
from heatline.profiles.rows import ResidentParts
from heatline.profiles.summary import Summary
from heatline.profiles.trace_analysis import TraceAnalysis

Total = tuple[str, str, str]  # a label, its figure, and a longer text that stands on its own


def of_run(summary: Summary) -> Iterator[Total]:
    totals = summary.totals
    yield _figure("Elapsed", summary.profile.elapsed_s, format_seconds, "From the program's start to its end")
    if summary.profile.paused_s:
        yield _figure("Paused", summary.profile.paused_s, format_seconds, "Part of the elapsed time, with no figures")
    cpu_s = totals.cpu_s if "cpu" in totals.samples else None
    yield _figure("CPU time", cpu_s, format_seconds, "Summed over threads and processes")
    if unrecorded_cpu_s(summary):
        remark = "The whole run with its children, whether or not it was recorded"
        yield _figure("CPU time by the kernel", summary.kernel.cpu_s, format_seconds, remark)
    if summary.startup.wall_s:
        yield _figure("Start-up", summary.startup.wall_s, format_seconds, "Elapsed while importing libraries")
    if totals.gc_s:
        yield _figure("Garbage collection", totals.gc_s, format_seconds, "Part of the CPU time")
    yield _figure("Peak memory", totals.peak_bytes, format_bytes, "The most allocated bytes alive at one time")
    if resident := peak_resident_bytes(summary):
        remark = "By the kernel's count" if summary.kernel.peak_resident_bytes else "Summed over processes"
        yield _figure("Peak resident", resident, format_bytes, remark)
    yield from _memory_timeline("Memory", summary.footprint_timeline)
    yield from _memory_timeline("Resident", summary.resident_timeline)
    yield _figure("Allocated", totals.alloc_bytes, format_bytes, "Freed or not")
    yield _figure("Copied", totals.copy_bytes, format_bytes, "By memcpy and memmove")
    if summary.process_count > 1:
        yield "Processes", str(summary.process_count), ""
    own_code = scope.describe(summary.scope)
    yield "Your code", own_code, f"Taken as your code: {own_code}"


def of_resident_size(parts: ResidentParts) -> Iterator[Total]:
    for name, meaning, size in listed_resident_parts(parts):
        yield _figure(name, size, format_bytes, meaning)


def of_gpus(summary: Summary) -> Iterator[Total]:
    if (gpu := summary.gpu) is None:
        return
    totals = summary.totals
    yield _figure("GPU time", totals.gpu_s, format_seconds, "Kernels, copies and memsets, summed over streams")
    yield _figure("Busy", gpu.busy_s, format_seconds, "With overlapping work counted once")
    yield _figure("Blocked on the GPU", totals.gpu_sync_s, format_seconds, "The host's time in synchronisation")
    yield _figure("Transferred", totals.gpu_copy_bytes, format_bytes, "Between host and device")
    yield _figure("Peak GPU memory", totals.gpu_peak_bytes, format_bytes, "The most bytes alive at one time")
    yield from _memory_timeline("GPU memory", gpu.memory_timeline)
    if gpu.torch_reserved_peak_bytes:
        yield _figure("PyTorch allocated", gpu.torch_allocated_peak_bytes, format_bytes, "At most, by its own count")
        yield _figure("PyTorch reserved", gpu.torch_reserved_peak_bytes, format_bytes, "At most, with its cache")
    for device in gpu.devices:
        load = NOT_MEASURED if device.utilisation is None else format_share(device.utilisation)
        memory = NOT_MEASURED if device.peak_bytes is None else format_bytes(device.peak_bytes)
        label, text = f"{device.index}: {device.name}", f"device-wide, coarse: load {load}, peak memory {memory}"
        yield label, text, f"{label}\n{text}\nOther programs on the device count too"


def of_trace(trace: TraceAnalysis) -> Iterator[Total]:
    if not trace.devices:
        return
    yield _figure("Device time in the trace", trace.device_time_us, format_microseconds, "Summed over operations")
    for device in trace.devices:
        busy = [] if device.busy is None else [f"{format_share(device.busy)} busy"]
        parts = [*busy, format_microseconds(device.time_us), counted(device.op_count, "operation")]
        yield device.name, SEPARATOR.join(parts), "\n".join([device.name, *parts])


def _figure(label: str, value: float | None, write: Callable[[float], str], remark: str) -> Total:
    figure = NOT_MEASURED if value is None else write(value)
    return label, figure, f"{label}: {figure}\n{remark}"


def _memory_timeline(label: str, levels: list[int] | None) -> Iterator[Total]:
    if levels:
        yield label, sparkline(levels), f"{label} over the run, up to {format_bytes(max(levels))}\n{sparkline(levels)}"
