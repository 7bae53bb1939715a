"""Which breakdowns belong to a line of a document."""

import functools
from collections.abc import Callable, Iterator

from heatline.lsp.documents import TextDocument
from heatline.lsp.shown import Shown, ShownProfile
from heatline.present import breakdown
from heatline.present.breakdown import Breakdown
from heatline.present.figures import EDITED
from heatline.profiles.rows import FunctionRow, LineRow

_STALE = f"This code was {EDITED}. The figures are those of the old code."


def breakdowns_at(shown: Shown, document: TextDocument, index: int) -> Iterator[Callable[[], Breakdown]]:
    """The profile's, the variables' and the trace's. They may be slow to make, but no longer need the document."""
    line_map = document.line_map
    if line_map is None or (number := line_map.origin(index)) is None:
        return

    def remarks(first_line: int, last_line: int) -> list[str]:
        return [_STALE] if line_map.is_edited(first_line, last_line) else []

    if isinstance(shown, ShownProfile):
        row: LineRow | FunctionRow | None = shown.spots.lines.get(document.file, {}).get(number)
        lines = number, number
        for block, cost in shown.blocks.get(document.file, ()):
            # In a function of one line, the line's own row says more.
            if isinstance(cost, FunctionRow) and block.header_line == number != block.last_line:
                row, lines = cost, (block.first_line, block.last_line)
        if row:
            changes = shown.changes.of_row(row) if shown.changes else {}
            only = [f"Only {shown.filter_label}."] if shown.filter_label else []
            yield functools.partial(breakdown.of_row, shown.spots, row, changes, remarks(*lines) + only)
        variables = shown.loaded.profile.variables or ()
        if assigned := [each for each in variables if (each.file, each.line) == (document.file, number)]:
            yield functools.partial(breakdown.of_variables, assigned, remarks(number, number))
    for function in shown.trace_functions.get(document.file, ()):
        if (place := function.row.place).line == number:
            yield functools.partial(breakdown.of_trace_function, function, remarks(place.line, place.last_line))
