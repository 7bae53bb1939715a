"""The change of each call path, for a differential flame graph."""

from msgspec import Struct

from heatline.compare.amounts import Amount, total
from heatline.compare.comparison import Comparison
from heatline.compare.measures import Measure
from heatline.compare.noise import Change
from heatline.profiles.model import Function

ROOT = 0


class StackChange(Struct, frozen=True):
    """A function on top of an earlier path. Lines are left out, since edits move them."""

    parent: int
    function: Function | None  # as in the latest run that has this path; None for the root
    change: Change  # with everything on top of it


def compare_stacks(comparison: Comparison, measure: Measure) -> list[StackChange]:
    """The call paths of both sides. A parent comes before its children. `measure` must have `metrics`."""
    numbers: dict[tuple[int, str, str], int] = {}
    parents: list[int] = [ROOT]
    functions: list[Function | None] = [None]
    own_costs = []
    for run, matching, amounts in zip(comparison.runs, comparison.matchings, comparison.judges.amounts, strict=True):
        profile, path_of_stack = run.profile, [ROOT]
        for stack in profile.stacks[1:]:
            function, parent = profile.functions[profile.frames[stack.frame].function], path_of_stack[stack.parent]
            file = matching.file(function.file) or function.file
            number = numbers.setdefault((parent, file, function.name), len(parents))
            if number == len(parents):
                parents.append(parent)
                functions.append(None)
            functions[number] = function
            path_of_stack.append(number)
        own_costs.append([(path_of_stack[stack], amount) for stack, amount in amounts.by_stack(measure).items()])

    by_run = [_with_callees(costs, parents) for costs in own_costs]
    changes = (comparison.judges(measure, amounts) for amounts in zip(*by_run, strict=True))
    return list(map(StackChange, parents, functions, changes))


def _with_callees(own: list[tuple[int, Amount]], parents: list[int]) -> list[Amount]:
    parts: list[list[Amount]] = [[] for _ in parents]
    for path, amount in own:
        parts[path].append(amount)
    sums = []
    for path in reversed(range(len(parents))):
        sums.append(total(parts[path]))
        if path != ROOT:
            parts[parents[path]].append(sums[-1])
    return sums[::-1]
