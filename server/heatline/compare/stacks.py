"""The change of each call path, for a differential flame graph."""

from msgspec import Struct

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
    for run, matching in zip(comparison.runs, comparison.matchings, strict=True):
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
        costs = [0] * len(parents)
        for process in profile.processes:
            for sample in process.samples:
                if sample.metric in measure.metrics:
                    costs[path_of_stack[sample.stack]] += sample.weight
        own_costs.append(costs)

    for costs in own_costs:
        costs += [0] * (len(parents) - len(costs))
        for number in range(len(parents) - 1, ROOT, -1):
            costs[parents[number]] += costs[number]
    unit = 1 if measure.counts_bytes else 1e-9
    changes = (comparison.judge(measure, [cost * unit for cost in each]) for each in zip(*own_costs, strict=True))
    return list(map(StackChange, parents, functions, changes))
