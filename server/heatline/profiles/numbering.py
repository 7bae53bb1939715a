"""Fill a new profile's tables, so that equal functions, frames and stacks get one number."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

from msgspec.structs import astuple

from heatline.profiles.model import NO_STACK, Frame, Function, Profile, Stack

Item = TypeVar("Item")


class Numbering(Generic[Item]):
    def __init__(self, items: list[Item]) -> None:
        self._items = items
        self._numbers: dict[Item, int] = {}

    def __call__(self, item: Item) -> int:
        number = self._numbers.setdefault(item, len(self._items))
        if number == len(self._items):
            self._items.append(item)
        return number


class Tables:
    def __init__(self, profile: Profile) -> None:
        profile.stacks.append(Stack(NO_STACK, 0))
        self.function: Numbering[Function] = Numbering(profile.functions)
        self.frame: Numbering[Frame] = Numbering(profile.frames)
        self._stacks = profile.stacks
        self._stack_numbers: dict[tuple[int, int], int] = {}

    def stack(self, stack: Stack) -> int:
        return self._child((stack.parent, stack.frame))

    def stacks(self, tree: Iterable[tuple[int, int]], frames: Sequence[int]) -> list[int]:
        """The numbers of another tree's stacks, each given as its parent and frame there, less its placeholder."""
        if len(self._stacks) == 1 and len(set(frames)) == len(frames):  # most runs have no other, and nothing to join
            self._stacks += [Stack(parent, frames[frame]) for parent, frame in tree]
            return list(range(len(self._stacks)))
        numbers, known = [NO_STACK], self._stack_numbers.get
        for parent, frame in tree:
            key = numbers[parent], frames[frame]
            numbers.append(known(key) or self._child(key))
        return numbers

    def _child(self, key: tuple[int, int]) -> int:
        if not self._stack_numbers:
            self._stack_numbers.update(zip(map(astuple, self._stacks[1:]), itertools.count(1)))
        number = self._stack_numbers.setdefault(key, len(self._stacks))
        if number == len(self._stacks):
            self._stacks.append(Stack(*key))
        return number
