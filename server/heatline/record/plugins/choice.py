"""The plugins that a run's options call for. Each is imported only if it is wanted."""

from collections.abc import Iterator
from pathlib import Path

from heatline.record.options import RunOptions
from heatline.record.plugins import Plugin, marks
from heatline.record.plugins.gpu_gauges import GpuGauges
from heatline.record.plugins.omitting import Omitting


def plugins_for(options: RunOptions) -> Iterator[Plugin]:
    if options.marks or marks.is_used_by(options.program):
        yield marks.Marks()
    if not options.no_gpu:
        yield GpuGauges()
    if options.is_traced:
        from heatline.record.plugins.trace_capture import TraceCapture

        yield TraceCapture(options.trace_after or 0)
    if options.ray:
        from heatline.record.plugins.ray import RayJob

        yield RayJob()
    if options.variables:
        from heatline.record.plugins.variables import Variables

        yield Variables()
    if options.retainers:
        from heatline.record.plugins.retainers import Retainers

        yield Retainers()
    if options.capture_into:
        from heatline.record.plugins.capturing import Capturing

        yield Capturing(Path(options.capture_into))
    yield Omitting(options.omitted)
