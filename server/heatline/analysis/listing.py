"""The user's choice of rows: `--by`, `--top` and `--sort`."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from msgspec.structs import replace

from heatline.analysis.ranking import THRESHOLDS, lines_that_matter, ranking_of
from heatline.errors import HeatlineError
from heatline.profiles.rows import Figures, LineRow
from heatline.profiles.summary import Summary

Grouping = Literal["line", "function", "package", "import"]
Row = TypeVar("Row", bound=Figures)

_UNITS = "_s", "_bytes"
_FIGURES = ("cpu_s", *(name for name in LineRow.__struct_fields__ if name.endswith(_UNITS)))
_COMMON = "time, cpu, total, wait, await, alloc, peak, resident, leak, copy or gpu"


@dataclass(frozen=True)
class Listing:
    by: Grouping | None = None
    top: int | None = None
    sort: str | None = None  # a field of the rows; None for the usual order

    def shows(self, grouping: Grouping) -> bool:
        return self.by in (None, grouping)

    def ordered(self, rows: Sequence[Row]) -> list[Row]:
        """Rows without the figure are left out."""
        if (figure := self.sort) is None:
            return list(rows)
        return sorted((row for row in rows if getattr(row, figure, None)), key=lambda row: -getattr(row, figure))

    def chosen(self, rows: Sequence[Row]) -> list[Row]:
        return self.ordered(rows)[: self.top]


USUAL = Listing()


def ranked_lines(summary: Summary) -> list[LineRow]:
    """All that have a cost, the hottest first. As in any ranking, those that only import are left out."""
    ranking = ranking_of(summary, replace(THRESHOLDS, least_share=sys.float_info.min))
    return lines_that_matter(summary, ranking, len(summary.lines))[0]


def figure_named(name: str) -> str | None:
    """A field of `report --json`, with or without its unit. None for "time", the usual order."""
    if name == "time":
        return None
    for figure in (name.replace("-", "_") + unit for unit in ("", *_UNITS)):
        if figure in _FIGURES:
            return figure
    raise HeatlineError("usage", f"there is no figure {name!r} to sort by", f"use {_COMMON}, or a field of the JSON")
