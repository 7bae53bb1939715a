"""Code lenses with the figures of functions and hot loops."""

from collections.abc import Iterator

import msgspec
from lsprotocol import types

from heatline.analysis import metrics
from heatline.analysis.ranking import heat_level, is_worth_showing
from heatline.lsp.documents import TextDocument
from heatline.lsp.heatmap import Heatmap
from heatline.lsp.messages import Command, Place
from heatline.lsp.shown import Shown
from heatline.present.figures import EDITED, inclusive_portion, inclusive_seconds, trace_portion
from heatline.present.units import format_bytes, format_seconds
from heatline.present.words import SEPARATOR
from heatline.profiles.rows import FunctionRow, Region


def profile_lenses(heatmap: Heatmap, document: TextDocument) -> Iterator[types.CodeLens]:
    marked = [mark.row.line for mark, _, _ in heatmap.placed(document)]
    for block, cost in heatmap.shown.blocks.get(document.file, ()):
        parts = list(_figures(heatmap, cost))
        if isinstance(cost, FunctionRow) and heatmap.shown.changes:
            parts += heatmap.shown.changes.function_trends(cost)
        hottest = next((line for line in marked if block.first_line <= line <= block.last_line), block.first_line)
        yield from _lens(document, block.first_line, block.last_line, parts, hottest)


def _figures(heatmap: Heatmap, block: FunctionRow | Region) -> Iterator[str]:
    """Only the chosen metric has a share, as on the lines below."""
    spots, metric = heatmap.spots, heatmap.metric
    is_loop = isinstance(block, Region)
    bound = "up to " if is_loop else ""  # a loop's peak is known only as an upper bound
    is_peak = metric in (metrics.PEAK_MEMORY, metrics.GPU_MEMORY)
    yield f"{'loop: ' if is_loop else ''}{bound if is_peak else ''}{inclusive_portion(spots, metric, block)}"
    if metric.counts_bytes and (time_s := spots.inclusive_value(metrics.TIME, block)):
        yield inclusive_seconds(spots, time_s)
    if block.gpu_total_s and metric is not metrics.GPU:
        yield f"{format_seconds(block.gpu_total_s)} GPU"
    if is_worth_showing(block.peak_bytes) and metric is not metrics.PEAK_MEMORY:
        yield f"peak {bound}{format_bytes(block.peak_bytes or 0)}"
    if is_worth_showing(block.gpu_peak_bytes) and metric is not metrics.GPU_MEMORY:
        yield f"{format_bytes(block.gpu_peak_bytes or 0)} on the GPU"


def trace_lenses(shown: Shown, document: TextDocument) -> Iterator[types.CodeLens]:
    for function in shown.trace_functions.get(document.file, ()):
        if heat_level(function.share):
            place, title = function.row.place, f"trace of {function.subject}: {trace_portion(function)}"
            yield from _lens(document, function.first_line, place.last_line, [title], place.line)


def _lens(document: TextDocument, first: int, last: int, parts: list[str], target: int) -> Iterator[types.CodeLens]:
    """The lines are as the profile numbers them. There is no lens if the first is gone."""
    if (line_map := document.line_map) and (index := line_map.index(first)) is not None:
        title = SEPARATOR.join([*parts, EDITED] if line_map.is_edited(first, last) else parts)
        place = msgspec.to_builtins(Place(document.file, target))
        yield types.CodeLens(
            document.code_range(index), types.Command(title=title, command=Command.SHOW_PLACE, arguments=[place])
        )
