"""Code lenses with the figures of functions and hot loops."""

import msgspec
from lsprotocol import types

from heatline.analysis import metrics
from heatline.lsp import wording
from heatline.lsp.documents import Document
from heatline.lsp.heatmap import Heatmap
from heatline.lsp.messages import Command, Place
from heatline.present.units import format_bytes, format_seconds


def code_lenses(heatmap: Heatmap, document: Document) -> list[types.CodeLens]:
    line_map = document.line_map
    if line_map is None:
        return []
    marked = [mark.row.line for mark, _, _ in heatmap.placed(document)]
    lenses, changes = [], heatmap.analysis.changes
    for costed in heatmap.analysis.blocks.get(document.file, ()):
        block = costed.block
        if (index := line_map.index(block.first_line)) is None:
            continue
        parts = [str(wording.time_portion(heatmap.analysis, heatmap.metric, costed.cost))]
        if costed.cost.gpu_total_s and heatmap.metric is not metrics.GPU:
            parts.append(f"{format_seconds(costed.cost.gpu_total_s)} GPU")
        if (peak := costed.cost.peak_bytes) and peak >= metrics.LEAST_BYTES:
            # A loop's peak is known only as an upper bound.
            parts.append(f"peak {format_bytes(peak)}" if costed.function else f"peak up to {format_bytes(peak)}")
        if costed.function and (gpu_peak := costed.function.gpu_peak_bytes) and gpu_peak >= metrics.LEAST_BYTES:
            parts.append(f"{format_bytes(gpu_peak)} on the GPU")
        if costed.function and changes and (trend := changes.function_trend(costed.function)):
            parts.append(trend.text)
        if line_map.is_edited(block.first_line, block.last_line):
            parts.append(wording.EDITED)
        title = ("" if costed.function else "loop: ") + wording.SEPARATOR.join(parts)
        hottest = next((line for line in marked if block.first_line <= line <= block.last_line), block.first_line)
        lenses.append(_lens(document, index, title, hottest))
    for traced in heatmap.analysis.traced.get(document.file, ()):
        place = traced.row.place
        if metrics.heat_level(traced.share) and (index := line_map.index(traced.first_line)) is not None:
            parts = [f"trace of {traced.subject}: {wording.traced_portion(traced)}"]
            parts += [wording.EDITED] * line_map.is_edited(place.line, place.last_line)
            lenses.append(_lens(document, index, wording.SEPARATOR.join(parts), place.line))
    return lenses


def _lens(document: Document, index: int, title: str, target_line: int) -> types.CodeLens:
    place = msgspec.to_builtins(Place(document.file, target_line))
    command = types.Command(title=title, command=Command.SHOW_PLACE, arguments=[place])
    return types.CodeLens(document.code_range(index), command)
