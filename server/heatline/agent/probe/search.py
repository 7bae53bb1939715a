"""Change inputs at random, and go on from those that reach something new in either version.

The changes use the constants in the code, and the values that its comparisons were seen to test. The seed is fixed.
"""

import ast
import datetime
import enum
import functools
import math
import random
import string
import types
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .coverage import Coverage
from .data import Walk, columns_of, is_scalar, lengths_of, replace_columns
from .shrinking import changed, mend_references, resize
from .snapshots import Snapshot
from .variants import Variant, is_float, is_number, like, redrawn

_LONGEST, _MOST_ALIKE = 5000, 300
_CHARACTERS = string.printable + " " * 12 + "éÉßİ٣²½\xa0"
_LARGEST_SAFE_CONSTANT = 10**7


def constants_in(sources: Iterable[str], snapshot: Snapshot) -> list[Any]:
    """Those of the code, and of the program's functions that it can call."""
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    found: list[Any] = [node.value for node in nodes if isinstance(node, ast.Constant) and node.value is not None]
    found += [None for node in nodes if isinstance(node, ast.Compare) and ast.unparse(node).endswith(" None")]
    functions = (value.fget if isinstance(value, property) else value for _, value, _ in snapshot.variables())
    pending: list[Any] = [function.__code__ for function in functions if isinstance(function, types.FunctionType)]
    while pending:
        each = pending.pop()
        if type(each) in (types.CodeType, tuple, frozenset):
            pending += getattr(each, "co_consts", each)
        elif type(each) in (int, float) or (type(each) is str and len(each) < 30):
            found.append(each)
    return list({(type(each), each): each for each in found if each is not ...}.values())


@dataclass
class _Parent:
    data: bytes
    pairs: list[tuple[Any, Any]]  # what its comparisons tested


class Search:
    def __init__(self, coverages: Sequence[Coverage], constants: list[Any], ceilings: dict[str, float]) -> None:
        self._coverages, self._constants, self._ceilings = coverages, constants, ceilings
        self._numbers = [each for each in constants if is_number(each) and abs(each) < math.inf]
        self._integers = [each for each in constants if type(each) is int]
        self._texts = [each for each in constants if type(each) is str and each]
        self._chance = random.Random(0)
        self._parents: list[_Parent] = []
        self._features: set[object] = set()
        self._nearest: dict[object, tuple[float, _Parent]] = {}

    def note(self, data: bytes, *, is_seed: bool = False) -> bool:
        """Both versions have just run on this input. Returns whether it showed anything new."""
        parent = _Parent(data, [pair for each in self._coverages for run in each.pairs.values() for pair in run])
        features = {(n, feature) for n, each in enumerate(self._coverages) for feature in each.features}
        is_new = not features <= self._features
        self._features |= features
        self._parents += [parent] if is_new or is_seed else []
        for n, coverage in enumerate(self._coverages):
            for comparison, distance in coverage.distances.items():
                if distance < self._nearest.get((n, comparison), (math.inf,))[0]:
                    self._nearest[n, comparison] = distance, parent
        return is_new

    def __iter__(self) -> Iterator[Variant | None]:
        """Without end. None stands for a change that did not apply."""
        chance = self._chance
        while self._parents:
            near = [parent for distance, parent in self._nearest.values() if distance]
            parent = chance.choice(near if near and chance.random() < 0.3 else self._parents)
            data = changed(parent.data, functools.partial(self._change, parent=parent))
            yield Variant("values", "a changed input", data, is_random=True) if data else None

    def _change(self, snapshot: Snapshot, parent: _Parent) -> None:
        for _ in range(self._chance.choice((1, 1, 1, 2, 2, 3, 5))):
            change = self._change_items if self._chance.random() < 0.3 else self._change_scalars
            change(snapshot, parent)

    def _change_items(self, snapshot: Snapshot, parent: _Parent) -> None:
        chance, fields = self._chance, self._texts
        if not (lengths := lengths_of(snapshot, fields)):
            return
        column = chance.choice(list(lengths))
        which = chance.randrange(len(lengths[column]))
        if not (length := lengths[column][which]):
            return
        kept = self._positions(length, parent)
        if chance.random() < 0.5 and not column.endswith("{}"):
            walk = resize(snapshot, fields, {length: kept})
            if chance.random() < 0.5:
                mend_references(snapshot, fields, {length: len(kept)}, walk.dropped_keys)
            return
        count = iter(range(len(lengths[column]) + _LONGEST))
        Walk(fields, choose=lambda at, size: kept if at == column and next(count) == which else None).over(snapshot)

    def _positions(self, length: int, parent: _Parent) -> list[int]:
        chance, positions = self._chance, list(range(length))
        at, other = chance.randrange(length), chance.randrange(length)
        sizes = [n for n in (*self._numbers, *(side for pair in parent.pairs for side in pair)) if type(n) is int]
        match chance.randrange(9):
            case 0:
                return positions[:at] + positions[at + 1 :]
            case 1:
                return [*positions[:other], at, *positions[other:]]
            case 2:
                return chance.sample(positions, length)
            case 3:
                return chance.choices(positions, k=chance.choice((length, 2, 3, 4)))
            case 4 | 5 if sizes := [n for n in sizes if 0 < n < _LONGEST]:
                return [n % length for n in range(chance.choice(sizes) + chance.randint(-1, 1))]
            case 6:
                return chance.sample(positions, min(chance.randint(0, 3), length))
        return positions[min(at, other) : max(at, other) + 1]

    def _change_scalars(self, snapshot: Snapshot, parent: _Parent) -> None:
        chance = self._chance
        if not (columns := columns_of(snapshot, self._texts)):
            return
        column = chance.choice(list(columns))
        values, everything = columns[column], [value for each in columns.values() for value in each]
        roll, count = chance.random(), len(values)
        if roll < 0.2 and parent.pairs:
            self._meet_comparison(columns, column, *chance.sample(chance.choice(parent.pairs), 2))
        elif roll < 0.23 and count > 1 and type(values[0]) is str:
            self._move_boundary(values, chance.choice(list(columns.values())))
        elif roll < 0.33 and count > 1:
            values[:] = self._rearranged(values)
        else:
            at = chance.choice((0, count - 1, chance.randrange(count), chance.randrange(count)))
            run = range(at, min(at + chance.randint(2, 6), count))
            places = chance.choice(([at], [at], [at], run, range(count), chance.choices(range(count), k=3)))
            shared = self._scalar(values[at], values, everything) if chance.random() < 0.4 else ...
            for place in places:
                values[place] = self._scalar(values[place], values, everything) if shared is ... else shared
        for name, each in columns.items():
            ceiling = self._ceilings.get(name, math.inf)
            each[:] = [like(n, ceiling) if is_number(n) and self._is_too_large(n, ceiling) else n for n in each]
        replace_columns(snapshot, self._texts, columns)

    def _is_too_large(self, number: Any, ceiling: float) -> bool:
        if not abs(number) > ceiling:
            return False
        return abs(number) > _LARGEST_SAFE_CONSTANT or all(abs(number - each) > 1 for each in self._integers)

    def _meet_comparison(self, columns: dict[str, list[Any]], column: str, seen: Any, wanted: Any) -> None:
        """Put in what a comparison looked for: in place of the value that it saw, or by adding what was missing."""
        chance = self._chance
        if is_number(seen) and is_number(wanted):
            wanted += chance.choice((0, 0, 0, 1, -1))
        elif isinstance(wanted, list | tuple | set | frozenset | dict):
            wanted = chance.choice(sorted(filter(is_scalar, wanted), key=repr)[:50] or [seen])
        places = [(each, n) for each in columns.values() for n, value in enumerate(each) if _is_equal(value, seen)]
        if places and chance.random() < 0.7:
            values, at = chance.choice(places)
            values[at] = like(values[at], wanted) if is_number(values[at]) and is_number(wanted) else wanted
            return
        values, at = columns[column], chance.randrange(len(columns[column]))
        if is_number(values[at]) and is_number(seen) and is_number(wanted):
            values[at] = like(values[at], values[at] + like(values[at], wanted - seen) * chance.choice((1, 1, -1)))
        elif type(values[at]) is type(seen) is type(wanted) is str:
            values[at] = values[at].replace(seen, wanted, chance.choice((1, -1)))

    def _move_boundary(self, firsts: list[Any], seconds: list[Any]) -> None:
        """Two pairs of texts that differ, and become the same when each is joined."""
        if firsts is not seconds and len(firsts) == len(seconds) and type(seconds[0]) is str:
            middle, joint = firsts[1], self._chance.choice(["", *self._texts])
            firsts[:2] = firsts[0] + joint + middle, firsts[0]
            seconds[:2] = seconds[0], middle + joint + seconds[0]

    def _rearranged(self, values: list[Any]) -> list[Any]:
        chance = self._chance
        match chance.randrange(4):
            case 0 if len(set(map(type, values))) == 1 and (is_number(values[0]) or type(values[0]) is str):
                return sorted(values, reverse=chance.random() < 0.5)
            case 1:
                return redrawn(values, chance)
            case 2:
                # Small whole numbers add and multiply exactly, so they make ties.
                least = chance.choice((-3, 0, 1))
                return [like(v, chance.randint(least, 4)) if is_number(v) else v for v in values]
        return chance.choices(chance.choices(values, k=chance.randint(1, 3)), k=len(values))

    def _scalar(self, old: Any, column: list[Any], everything: list[Any]) -> Any:
        chance = self._chance
        roll = chance.random()
        if roll < 0.15 or old is None:
            return chance.choice(column)
        alike = [each for each in everything[:_MOST_ALIKE] if type(each) is type(old)] or [old]
        if roll < 0.25:
            return chance.choice(alike)
        if roll < 0.28 and None in self._constants:
            return None
        if type(old) is bool:
            return not old
        if isinstance(old, enum.Enum):
            return chance.choice(list(type(old)))
        if isinstance(old, datetime.date | datetime.timedelta):
            unit = chance.choice(("days", "days", "hours", "seconds", "milliseconds"))
            count = chance.choice((1, -1)) * chance.choice((1, 1, 7, 9, 31, 366, *self._numbers[:9]))
            return chance.choice((old, chance.choice(alike))) + datetime.timedelta(**{unit: count})
        if type(old) is bytes:
            return self._text(old.decode("latin-1")).encode("latin-1", "replace")
        if type(old) is str:
            return self._text(old)
        return like(old, self._number(old.item() if hasattr(old, "item") else old)) if is_number(old) else old

    def _number(self, old: Any) -> Any:
        chance = self._chance
        if self._numbers and chance.random() < 0.5:
            number = chance.choice(self._numbers) * chance.choice((1, 1, 1, 1, -1, 2, chance.randint(2, 9)))
            nudge = chance.choice((0, 0, 0, 1, -1))
            return number + nudge * (chance.choice((1, 0.5, 0.01, 1e-6)) if is_float(old) else 1)
        small = chance.choice((0, 1, -1, 2, chance.randint(-10, 10), chance.randint(0, 300)))
        return chance.choice((small, small, small, old + 1, old - 1, -old, old * 2, old * 10, old / 2, round(old, 0)))

    def _text(self, old: str) -> str:
        chance = self._chance
        known = chance.choice(self._texts) if self._texts else chance.choice(_CHARACTERS)
        codes = [ord(chance.choice(known)), *(n for n in self._integers if 9 <= n < 0xD000)]
        neighbour = chr(max(chance.choice(codes) + chance.randint(-1, 1), 0))
        spaced = chance.choice((f" {known}", f"{known} ", f" {known} "))
        letters = chance.choices(_CHARACTERS, k=3)
        piece = chance.choice((known, known, chance.choice(known), known.swapcase(), neighbour, spaced, *letters))
        if known in old and chance.random() < 0.15:
            return old.replace(known, piece, chance.choice((1, -1)))
        at = chance.randint(0, len(old))
        length = chance.choice([n for n in self._integers if 0 < n < 200] or [1]) + chance.randint(-1, 1)
        head, tail = old[:at], old[at:]
        with_piece = piece, piece + old, old + piece, head + piece + tail, head + piece + tail[1:]
        spliced = head + piece * 2 + tail, head + tail[1:], head, tail, "", f" {old} "
        reworked = old.upper(), old.title(), head + tail.swapcase(), old[::-1], old + old[::-1], old * 2
        return chance.choice((*with_piece, *spliced, *reworked, ((old or "a") * length)[:length]))


def _is_equal(value: Any, seen: Any) -> bool:
    return (type(value) is type(seen) or (is_number(value) and is_number(seen))) and bool(value == seen)
