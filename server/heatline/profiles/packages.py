"""Cost by package and, within it, by function, for where the user's lines do not tell what it went to."""

import collections
import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from msgspec import field

from heatline.profiles import handover, modules
from heatline.profiles.costs import Costs, costs_by_stack
from heatline.profiles.groups import Groups
from heatline.profiles.leaks import Leaks
from heatline.profiles.model import NO_STACK, Metric, Profile, Scope
from heatline.profiles.overlap import WAITS
from heatline.profiles.rows import Figures, FunctionRow
from heatline.profiles.scope import is_own_code
from heatline.profiles.stacks import Line, StackTree
from heatline.profiles.waiting import Waits

OWN_CODE = "(your code)"
_LEAST_SHARE = 0.01  # of the time or the memory, for a function to get a row
_LEAST_BYTES = 5 << 20  # ten samples
_PASSED_ON = 0.8  # a function that leaves this much of its cost to one callee says no more than that callee
_OWN_WORK = 0.2
_DEEP = 15
_HIDING = {2: 0.75, 3: 0.5, 10: 0.25, _DEEP: 0.1}  # the share of a run that makes a launcher, by its depth in calls
_LEAST_HIDDEN_S, _LEAST_HIDDEN_BYTES = 0.1, 8 << 20


class LibraryFunctionRow(FunctionRow, kw_only=True):
    module: str
    total_wait_s: float | None = None
    caller: str | None = None  # the function outside its file, or its part of the standard library, that calls it most


class PackageRow(Figures, kw_only=True):
    """The cost whose innermost Python frame is in one package. `file` is its folder, and `line` is 0.

    Its `functions` are those that do the work or at which it divides, with what they call, the costliest first.
    """

    name: str
    functions: list[LibraryFunctionRow] = field(default_factory=list)


@dataclass(frozen=True)
class Libraries:
    """Cost that the user's lines say nothing about: what has no such line, and what lies deep under a launcher."""

    packages: list[PackageRow]
    launchers: list[Line]  # such as `uvicorn.run(app)`
    under: Callable[[Line], list[PackageRow]]  # the part of one launcher


class Packages:
    """Only the waiting that held the program up is counted, since idle threads wait for as long as they live."""

    def __init__(self, profile: Profile, tree: StackTree, scope: Scope, leaks: Leaks, waits: Waits) -> None:
        self._tree, self._profile = tree, profile
        self._groups = Groups(profile, tree, _without_idle_waiting(profile, waits), leaks)
        self._names = modules.ModuleNames(self._profile)
        self._is_own = functools.cache(functools.partial(is_own_code, scope))
        self._package_of = functools.cache(self._find_package)
        functions = self._profile.functions
        has_file = [modules.has_file(each.file) and not each.native for each in functions]
        self._has_name = [
            has and (each.name == "<module>" or not each.name.endswith(">"))
            for has, each in zip(has_file, functions, strict=True)
        ]
        self._leads_to_task = [handover.leads_to_task(each) for each in functions]
        size = len(self._tree.owner)
        self._home: list[int | None] = [None] * size
        """For each stack, the function that decides its package. None if it has no Python frame."""
        self._named: list[int | None] = [None] * size
        """Its innermost function that is not a lambda, a comprehension or generated."""
        self._depth = [0] * size
        """How many Python frames are on top of its owner, less those that only start a worker's task."""
        for index, stack in enumerate(self._profile.stacks[1:], 1):
            parent, number = stack.parent, self._profile.frames[stack.frame].function
            function, home = functions[number], self._home[parent]
            if not function.native:
                is_home = has_file[number] or home is None or self._is_own(function.file)
            else:  # a package's Python code stands for the extensions that it calls
                is_home = home is not None and self._is_own(functions[home].file)
                is_home = is_home and modules.is_importable(function.file)
            self._home[index] = number if is_home else home
            self._named[index] = number if self._has_name[number] else self._named[parent]
            if self._tree.callee[index] is not None:
                self._depth[index] = self._depth[parent] + (has_file[number] and not self._leads_to_task[number])

    def outside(self) -> list[PackageRow]:
        """Of the stacks with no frame in scope."""
        return self._rows(stack for stack in self._groups.stacks if self._tree.owner[stack] is None)

    def everything(self) -> list[PackageRow]:
        return self._rows(self._groups.stacks)

    def libraries(self) -> Libraries:
        """Imports are left out, since they have a table of their own."""
        working = [stack for stack in self._groups.stacks if not self._tree.importing[stack]]
        launchers = sorted(set(self._launchers(working)))
        inside = [stack for stack in working if self._tree.callee[stack] is not None]

        def rows_of(*owners: Line | None) -> list[PackageRow]:
            rows = self._rows(stack for stack in inside if self._tree.owning_line(stack) in owners)
            return [row for row in rows if row.name != OWN_CODE]

        return Libraries(rows_of(None, *launchers), launchers, functools.cache(rows_of))

    def _launchers(self, stacks: list[int]) -> Iterator[Line]:
        """The lines that hide much of the run: a tenth of it many calls deep, or most of it a few calls deep."""
        seconds, sizes = self._weights(stacks)
        # A line such as `subprocess.run(...)` says well enough what it waits for.
        costs = self._groups.costs
        shallow = {stack: costs[stack].cpu_s for stack in seconds if self._depth[stack] < _DEEP}
        for weights, whole, least in (
            ({**seconds, **shallow}, sum(seconds.values()), _LEAST_HIDDEN_S),
            (sizes, sum(sizes.values()), _LEAST_HIDDEN_BYTES),
        ):
            for depth, share in _HIDING.items() if whole >= least else ():
                hidden: dict[Line | None, float] = collections.defaultdict(float)
                for stack in (stack for stack in weights if self._depth[stack] >= depth):
                    hidden[self._tree.owning_line(stack)] += weights[stack]
                yield from (line for line, amount in hidden.items() if line and amount >= share * whole)

    def _weights(self, stacks: Collection[int]) -> tuple[Mapping[int, float], Mapping[int, float]]:
        """The time and the memory of each stack."""
        costs, held = self._groups.costs, self._groups.held_bytes
        seconds = {stack: _seconds(costs[stack]) for stack in stacks if stack in costs}
        return seconds, {stack: held[stack] for stack in stacks if stack in held}

    def _find_package(self, function: int) -> tuple[str, str]:
        file = self._profile.functions[function].file
        return (OWN_CODE, "") if self._is_own(file) else self._names.package(file)

    def _rows(self, stacks: Iterable[int]) -> list[PackageRow]:
        rows: dict[str, PackageRow] = {}
        members: dict[str, list[int]] = collections.defaultdict(list)

        def row_of(function: int) -> PackageRow:
            name, folder = self._package_of(function)
            if name not in rows:
                rows[name] = PackageRow(name=name, file=folder, line=0)
            return rows[name]

        for stack in stacks:
            if (home := self._home[stack]) is not None:
                members[row_of(home).name].append(stack)
        working = {stack for its in members.values() for stack in its if not self._tree.importing[stack]}
        for function, its_row in self._functions(working):
            row_of(function).functions.append(its_row)
        for name, row in rows.items():
            self._groups.fill(row, members[name], members[name])
        seconds = {name: _seconds(self._groups.sum(members[name])) for name in rows}
        costly = (row for row in rows.values() if row.functions or row.peak_bytes or _has_cost(row))
        return sorted(costly, key=lambda row: (-seconds[row.name], -(row.peak_bytes or 0), row.name))

    def _functions(self, stacks: set[int]) -> list[tuple[int, LibraryFunctionRow]]:
        entries, calls = self._calls(stacks)
        own: dict[int | None, list[int]] = collections.defaultdict(list)
        for stack in stacks:
            own[self._named[stack]].append(stack)
        chosen: dict[int, int] = {}
        seconds, sizes = self._weights(stacks)
        chosen.update(self._telling(sizes, _LEAST_BYTES, entries, calls, own))
        chosen.update(self._telling(seconds, 0, entries, calls, own))
        found = []
        for number, main_entry in chosen.items():
            function = self._profile.functions[number]
            module, caller = self._names.module(function.file), self._caller(main_entry)
            row = LibraryFunctionRow(
                name=function.name, file=function.file, line=function.first_line, module=module, caller=caller
            )
            inclusive = self._tree.with_descendants(entries[number]) & stacks
            self._groups.fill(row, own[number], inclusive, number)
            total = self._groups.sum(inclusive)
            row.total_wait_s = None if row.wait_s is None else total.seconds(Metric.WAIT)
            found.append((-_seconds(total), -(row.peak_bytes or 0), number, row))
        return [(number, row) for _, _, number, row in sorted(found)]

    def _calls(self, stacks: Iterable[int]) -> tuple[dict[int, list[int]], dict[int, dict[int, list[int]]]]:
        """The stacks at which each function first appears, and the same by the function that appeared before it."""
        entries: dict[int, list[int]] = collections.defaultdict(list)
        calls: dict[int, dict[int, list[int]]] = collections.defaultdict(dict)
        children = self._tree.children_towards(stacks)
        path: dict[int, None] = {}
        pending = list(children.get(NO_STACK, ()))
        while pending:
            if (stack := pending.pop()) < 0:
                path.popitem()
                continue
            function = self._tree.frame(stack).function
            if self._has_name[function] and function not in path:
                entries[function].append(stack)
                if path:
                    calls[next(reversed(path))].setdefault(function, []).append(stack)
                path[function] = None
                pending.append(-stack)
            pending.extend(children.get(stack, ()))
        return entries, calls

    def _telling(
        self,
        weights: Mapping[int, float],
        least: float,
        entries: Mapping[int, list[int]],
        calls: Mapping[int, Mapping[int, list[int]]],
        own: Mapping[int | None, list[int]],
    ) -> Iterator[tuple[int, int]]:
        """The functions that do the work or at which it divides, each with the stack at which it costs the most."""
        functions, below = self._profile.functions, self._tree.subtree_sums(weights)
        is_standard = functools.cache(lambda number: number is None or modules.is_standard(functions[number].file))
        standard = self._tree.subtree_sums({s: weight for s, weight in weights.items() if is_standard(self._named[s])})
        least = max(least, _LEAST_SHARE * below[NO_STACK])
        for function, its in entries.items():
            total = sum(below[stack] for stack in its)
            if not total or total < least or self._is_own(functions[function].file):
                continue
            works = sum(weights.get(stack, 0) for stack in own.get(function, ())) >= _OWN_WORK * total
            callees = (sum(below[stack] for stack in each) for each in calls.get(function, {}).values())
            # `Thread.run` and an event loop divide all the work, and are the cause of none.
            dispatches = is_standard(function) and sum(standard[stack] for stack in its) < total / 2
            dispatches |= self._leads_to_task[function]
            if works or not (dispatches or max(callees, default=0) >= _PASSED_ON * total):
                yield function, max(its, key=below.__getitem__)

    def _caller(self, stack: int) -> str | None:
        def part(number: int) -> object:
            file = self._profile.functions[number].file
            return self._package_of(number) if modules.is_standard(file) else file

        own = part(self._tree.frame(stack).function)
        while stack := self._profile.stacks[stack].parent:
            if self._has_name[number := self._tree.frame(stack).function] and part(number) != own:
                name = self._profile.functions[number].name
                return None if self._leads_to_task[number] or name == "<module>" else name
        return None


def _without_idle_waiting(profile: Profile, waits: Waits) -> dict[int, Costs]:
    found = dict(costs_by_stack(profile.processes))
    for stack, costs in found.items():
        for metric in WAITS:
            if costs.weights[metric]:
                costs.weights[metric] = costs.estimated[metric] = round(1e9 * waits.critical_s([stack], metric))
                costs.counts[metric] *= bool(costs.weights[metric])
    return found


def _seconds(costs: Costs) -> float:
    return costs.cpu_s + costs.seconds(Metric.WAIT)


def _has_cost(row: Figures) -> bool:
    return any(row.samples.values()) or bool(row.total_s or row.resident_bytes or row.gpu_s)
