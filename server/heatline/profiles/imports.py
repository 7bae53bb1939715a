"""What imports cost, by the user's statement and by module."""

import collections
import functools
import re
from collections.abc import Iterable, Mapping

from msgspec import Struct, field

from heatline.profiles.costs import ALLOC, Costs
from heatline.profiles.groups import Groups
from heatline.profiles.model import NO_STACK, Profile, Scope
from heatline.profiles.modules import ModuleNames
from heatline.profiles.rows import Figures
from heatline.profiles.scope import is_own_code
from heatline.profiles.stacks import Line, StackTree

NO_LINE: Line = "", 0
_NAMED = re.compile(r"\s*(?:from|import)\s+([\w.]+)")


class ModuleCost(Struct, frozen=True):
    """Running a module's own code, and finding and loading those that it imports."""

    name: str
    file: str
    cpu_s: float
    wall_s: float
    total_wall_s: float  # with the modules that it imports
    alloc_bytes: int | None


class ImportRow(Figures, kw_only=True):
    """One package that a line of the user's imported, with all that this imported in turn.

    Only `total_s` and `total_wall_s` include the user's further imports, which have rows of their own. `file` is empty
    if no line of the user's was running.
    """

    name: str
    text: str | None = None
    modules: list[ModuleCost] = field(default_factory=list)  # the costliest first


class Imports:
    """Whatever the scope, the lines are those of the user's own files."""

    def __init__(self, profile: Profile, tree: StackTree, scope: Scope, costs: Mapping[int, Costs]) -> None:
        self._tree, self._profile = tree, profile
        self._groups = Groups(profile, tree, costs)
        self._wall_below = tree.subtree_sums({stack: each.wall_s for stack, each in costs.items()})
        self._names = ModuleNames(self._profile)
        is_own = functools.cache(functools.partial(is_own_code, scope))
        size = len(self._tree.owner)
        self._own = [NO_STACK] * size
        """For each stack, the innermost one on the way to it whose frame is the user's."""
        self._start = [NO_STACK] * size
        """Where the user's innermost import began."""
        self._first = [NO_STACK] * size
        self._last = [NO_STACK] * size
        """The outermost and the innermost module that has run since then."""
        importing = self._tree.importing
        for index, stack in enumerate(self._profile.stacks[1:], 1):
            parent, function = stack.parent, self._tree.function(index)
            self._own[index] = index if is_own(function.file) and not function.native else self._own[parent]
            if importing[index] and not importing[parent]:
                self._start[index] = index
            elif start := self._start[parent]:
                module = index if function.name == "<module>" and function.file != "<string>" else NO_STACK
                self._start[index] = start
                self._first[index], self._last[index] = self._first[parent] or module, module or self._last[parent]

    def rows(self) -> list[ImportRow]:
        """The slowest first."""
        stacks: dict[Line, dict[str, list[int]]] = collections.defaultdict(lambda: collections.defaultdict(list))
        for stack in self._groups.stacks:
            if self._start[stack]:
                stacks[self._line(stack)][self._package(stack)].append(stack)
        cpu_below = self._tree.subtree_sums({stack: each.cpu_s for stack, each in self._groups.costs.items()})
        nested = self._nested_starts()
        texts = functools.cache(self._profile.line_texts)
        rows = []
        for (file, number), by_package in stacks.items():
            # No frame says which module is being looked for, compiled or linked.
            if len(by_package) > 1 and (unnamed := by_package.pop("", None)):
                max(by_package.values(), key=lambda its: self._groups.sum(its).wall_s).extend(unnamed)
            for package, its in by_package.items():
                text = texts(file).get(number)
                row = ImportRow(file=file, line=number, text=text, name=self._name(its, text), startup=True)
                self._groups.fill(row, its, its)
                inner = nested[(file, number), package]
                row.total_s = row.cpu_s + sum(cpu_below[start] for start in inner)
                if row.total_wall_s is not None:
                    row.total_wall_s += sum(self._wall_below[start] for start in inner)
                row.modules = self._modules(its, row.alloc_bytes is not None)
                rows.append(row)
        return sorted(rows, key=lambda row: (-row.cpu_s - (row.wait_s or 0), row.file, row.line, row.name))

    def _line(self, stack: int) -> Line:
        own = self._own[self._start[stack]]
        return self._tree.line(self._tree.frame(own)) if own else NO_LINE

    def _module(self, stack: int) -> str:
        return self._names.module(self._tree.function(stack).file) if stack else ""

    def _package(self, stack: int) -> str:
        return self._module(self._first[stack]).partition(".")[0]

    def _nested_starts(self) -> dict[tuple[Line, str], list[int]]:
        """By line and package, where the user's further imports began within that import."""
        nested: dict[tuple[Line, str], list[int]] = collections.defaultdict(list)
        for start in set(self._start) - {NO_STACK}:
            if self._start[outer := self._profile.stacks[start].parent]:
                nested[self._line(outer), self._package(outer)].append(start)
        return nested

    def _name(self, stacks: Iterable[int], text: str | None) -> str:
        """`import a.b` runs `a` too, so it goes by the costlier."""
        seconds: dict[str, float] = collections.defaultdict(float)
        for first in {self._first[stack] for stack in stacks} - {NO_STACK}:
            seconds[self._module(first)] += self._wall_below[first]
        if seconds:
            return max(sorted(seconds), key=seconds.__getitem__)
        return named[1] if (named := _NAMED.match(text or "")) else "(unknown)"

    def _modules(self, stacks: Iterable[int], has_memory: bool) -> list[ModuleCost]:
        own: dict[str, list[int]] = collections.defaultdict(list)
        entries: set[int] = set()
        for stack in stacks:
            if module := self._last[stack]:
                own[self._tree.function(module).file].append(stack)
            while module and module not in entries:
                entries.add(module)
                module = self._last[self._profile.stacks[module].parent]
        total_s: dict[str, float] = collections.defaultdict(float)
        for entry in entries:
            total_s[self._tree.function(entry).file] += self._wall_below[entry]
        found = []
        for file, seconds in total_s.items():
            costs = self._groups.sum(own[file])
            allocated = costs.total(ALLOC) if has_memory else None
            found.append(ModuleCost(self._names.module(file), file, costs.cpu_s, costs.wall_s, seconds, allocated))
        return sorted(found, key=lambda module: (-module.wall_s, -module.total_wall_s, module.name))
