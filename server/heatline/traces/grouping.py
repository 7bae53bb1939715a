"""Number what is equal, group events by columns of those numbers, and add up their figures."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from heatline.traces.model import Floats, Indices, Mask

Item = TypeVar("Item", bound=Hashable)
Number = TypeVar("Number", int, float)

_MOST_COUNTED = 1 << 22  # possible keys; with more, sorting takes less memory


def numbered(items: Iterable[Item]) -> tuple[list[Item], Indices]:
    """Each distinct item once, and for each of `items` which of them it is."""
    numbers: dict[Item, int] = {}
    which = np.array([numbers.setdefault(item, len(numbers)) for item in items], np.int32)
    return list(numbers), which


def sum_known(figures: Iterable[Number | None]) -> Number | None:
    """None if none of them is known."""
    known = [figure for figure in figures if figure is not None]
    return sum(known) if known else None


def distinct_rows(keys: Sequence[Indices]) -> tuple[list[tuple[int, ...]], Indices]:
    """Each distinct row of keys, and for each event which of them it has. A key may be NOWHERE."""
    sizes = [int(key.max(initial=0)) + 2 for key in keys]
    combined = np.zeros(len(keys[0]), np.int64)
    for key, size in zip(keys, sizes, strict=True):
        combined *= size
        combined += key
        combined += 1
    if combined.max(initial=0) < _MOST_COUNTED:
        is_used = np.bincount(combined) > 0
        distinct, which = np.flatnonzero(is_used), (np.cumsum(is_used, dtype=np.int32) - 1)[combined]
    else:
        distinct = np.unique(combined)
        which = np.searchsorted(distinct, combined).astype(np.int32)
    return list(zip(*((column - 1).tolist() for column in np.unravel_index(distinct, sizes)), strict=True)), which


def group(
    keys: Sequence[Indices], figures: Iterable[Floats | Indices | Mask | None]
) -> Iterator[tuple[tuple[int, ...], tuple[float, ...]]]:
    """Each distinct row of keys, with the sum of each figure over its events. None stands for their number."""
    rows, which = distinct_rows(keys)
    sums = [np.bincount(which, figure, len(rows)).tolist() for figure in figures]
    return zip(rows, zip(*sums, strict=True), strict=True)
