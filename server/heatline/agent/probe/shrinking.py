"""Small copies of a captured input, on which the original still runs to its end."""

import contextlib
from collections.abc import Callable, Collection, Iterator
from typing import Any

from . import alarm
from .data import Walk, columns_of, length_of, replace_columns
from .execute import TookTooLong
from .snapshots import Snapshot, dumps, load

SMALL, MEDIUM = 24, 1500
_HANDFUL = 5
_LONGEST_SIDE = 60
_SHORT_AXIS = 8
_CHANGE_LIMIT_S, _BYTES_PER_S = 2, 5e6
_QUICK_S = 0.002

Timer = Callable[[bytes], float | None]  # runs the original: its seconds, or None if it fails or is slow


def changed(data: bytes, change: Callable[[Snapshot], object]) -> bytes | None:
    """None if this change does not apply to these inputs."""
    with contextlib.suppress(Exception, TookTooLong), alarm.after(_CHANGE_LIMIT_S + len(data) / _BYTES_PER_S):
        change(snapshot := load(data))
        return dumps(snapshot)
    return None


def shrunk(data: bytes, most: int, fields: Collection[object], timer: Timer) -> bytes | None:
    """The work of a search or a recursion can grow so fast that only a handful of items will do."""
    for size in (most, _HANDFUL) if most == SMALL else (most,):
        for small in (changed(data, change) for change in _ways(data, size, fields)):
            if small and (quick := _with_less_work(small, size, timer)):
                return quick
    return None


def resize(snapshot: Snapshot, fields: Collection[object], positions: dict[int, list[int]]) -> Walk:
    """Collections of each of these lengths keep those positions, and an integer that was that length follows."""
    walk = Walk(fields, choose=lambda column, length: None if column.endswith("{}") else positions.get(length))
    walk.over(snapshot)
    _follow_lengths(snapshot, fields, {old: len(kept) for old, kept in positions.items()})
    return walk


def _follow_lengths(snapshot: Snapshot, fields: Collection[object], lengths: dict[int, int]) -> None:
    def follow(column: str, run: list[Any]) -> list[Any]:
        if "[" in column or type(run[0]) is not int or run[0] <= 2:
            return run
        return [next((max(lengths[run[0] - by] + by, 0) for by in (0, -1, 1) if run[0] - by in lengths), run[0])]

    Walk(fields, change=follow).over(snapshot)


def _ways(data: bytes, most: int, fields: Collection[object]) -> Iterator[Callable[[Snapshot], object]]:
    def cut(snapshot: Snapshot, *, mending: bool, only: str | None = None) -> None:
        lengths: dict[int, int] = {}
        outer: dict[str, int] = {}

        def choose(column: str, length: int) -> range | None:
            outer[column] = length
            is_nested = any(outer.get(column[:at], 0) > _SHORT_AXIS for at, sign in enumerate(column) if sign == "[")
            limit = min(most, _LONGEST_SIDE) if is_nested or length in square else most
            if length <= limit or column.endswith("{}") or only not in (None, column):
                return None
            lengths[length] = limit
            return range(limit)

        shapes = [_shape(value) for _, value, _ in snapshot.variables()]
        square = {size for shape in shapes if sum(size > _LONGEST_SIDE for size in shape) > 1 for size in shape}
        walk = Walk(fields, choose=choose).over(snapshot)
        _follow_lengths(snapshot, fields, lengths)
        if mending:
            mend_references(snapshot, fields, lengths, walk.dropped_keys)

    yield lambda snapshot: cut(snapshot, mending=False)
    yield lambda snapshot: cut(snapshot, mending=True)
    for name in [name for name, value, _ in load(data).variables() if (length_of(value) or 0) > most][:4]:
        yield lambda snapshot, name=name: cut(snapshot, mending=False, only=name)  # type: ignore[misc]


def mend_references(
    snapshot: Snapshot, fields: Collection[object], lengths: dict[int, int], dropped_keys: dict[Any, Any]
) -> None:
    """Indices and keys that led to items which are gone lead to ones that were kept."""
    mended = {}
    for column, values in columns_of(snapshot, fields).items():
        if all(type(value) in (int, str) and value in dropped_keys for value in values):
            mended[column] = [dropped_keys[value] for value in values]
        elif all(type(value) is int for value in values) and min(values) >= 0:
            fitting = [old for old, new in lengths.items() if new and max(values) < old]
            mended[column] = [value % lengths[min(fitting)] for value in values] if fitting else values
    replace_columns(snapshot, fields, mended)


def _shape(value: Any) -> list[int]:
    if type(value) in (list, tuple):
        return [len(value), *(_shape(value[0]) if value and value[0] is not value else ())]
    return list(getattr(value, "shape", ())) if length_of(value) else []


def _with_less_work(data: bytes, most: int, timer: Timer) -> bytes | None:
    """Large integers are lowered if they set the amount of work, as a number of steps does and a modulus does not."""
    seconds = timer(data)
    if seconds is not None and (seconds < _QUICK_S or most > SMALL):
        return data

    def lowered(names: set[str]) -> bytes | None:
        def lower(column: str, run: list[Any]) -> list[Any]:
            return [
                value % most + 1 if column in names and type(value) is int and value > most else value for value in run
            ]

        return changed(data, Walk((), change=lower).over)

    columns = columns_of(load(data), ())
    large = {column for column, values in columns.items() if any(type(v) is int and v > most for v in values)}
    best = lowered(large)
    if best is None or (least := timer(best)) is None or (seconds is not None and least > seconds / 3):
        return None if seconds is None else data
    for column in sorted(large)[:8]:
        other = lowered(large - {column})
        if other and (taken := timer(other)) is not None and taken < max(3 * least, _QUICK_S / 4):
            best, large = other, large - {column}
    return best
