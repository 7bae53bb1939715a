"""A profile's figures by line and function, for one scope. Every front end reads profiles through this."""

import collections
import functools
from collections.abc import Callable, Iterable

from heatline.errors import Notice
from heatline.present.words import counted
from heatline.profiles import memory, totals
from heatline.profiles.costs import ALLOC, CPU, Costs, costs_by_stack
from heatline.profiles.gpu import GpuQueries
from heatline.profiles.imports import ImportRow, Imports
from heatline.profiles.leaks import Leaks
from heatline.profiles.model import GPU_FILE, Function, KernelTotals, Metric, Profile, Scope
from heatline.profiles.packages import Libraries, PackageRow, Packages
from heatline.profiles.rows import (
    Figures,
    FunctionRow,
    GpuUse,
    LibraryCall,
    LineRow,
    Region,
    ResidentParts,
    Startup,
    UnattributedRow,
)
from heatline.profiles.stacks import Line, StackTree
from heatline.profiles.waiting import Waits

_MOSTLY = 0.9
_FEW_SAMPLES = 20


class Summary:
    def __init__(self, profile: Profile, scope: Scope | None = None) -> None:
        self.profile = profile
        self.scope = scope or profile.scope
        self.measured = frozenset(metric for process in profile.processes for metric in process.measured)
        self._tree = StackTree(profile, self.scope)
        self._memory = memory.Holdings(self._tree, [(p, p) for p in profile.processes if p.holdings is not None])
        self.leaks = Leaks(profile, self.scope, self._tree)
        self._resident = memory.Holdings(
            self._tree, [(p, p.resident_growth) for p in profile.processes if p.resident_growth]
        )
        self._by_stack = costs_by_stack(profile.processes)
        self._stacks_by_line: dict[Line | None, list[int]] = collections.defaultdict(list)
        for stack in self._by_stack:
            self._stacks_by_line[self._tree.owning_line(stack)].append(stack)
        self._cpu_below = self._tree.subtree_sums({stack: c.cpu_s for stack, c in self._by_stack.items()})
        self._wall_below = self._tree.subtree_sums({stack: c.wall_s for stack, c in self._by_stack.items()})
        self._gpu = GpuQueries(profile, self._tree, self._by_stack)
        self.waits = Waits(profile, self._tree, self._by_stack)
        self._line_entries = self._tree.outermost(self._tree.line)

    @functools.cached_property
    def totals(self) -> Figures:
        """The whole run, summed over threads and processes. `peak_bytes` is the highest footprint."""
        row = Figures(file="", line=0)
        Costs.sum(list(self._by_line.values())).fill(row, self.measured, self.profile.wall_s)
        row.peak_bytes, row.gpu_peak_bytes = self._memory.peak(), self._gpu.memory.peak()
        row.resident_bytes = self._resident.peak()
        self._blank_unmeasured(row)
        return row

    @property
    def kernel(self) -> KernelTotals:
        return self.profile.kernel

    @functools.cached_property
    def unattributed(self) -> list[UnattributedRow]:
        return totals.unattributed(self.profile, [*self.lines, *self.packages])

    @property
    def resident_parts(self) -> ResidentParts | None:
        """Of the process whose resident size was the highest."""
        measured = filter(None, (process.resident_parts for process in self.profile.processes))
        return max(measured, key=lambda parts: parts.total_bytes, default=None)

    @property
    def recorded_s(self) -> float:
        """The elapsed time for which there are figures."""
        return max(self.profile.wall_s - self.profile.paused_s, 0)

    @functools.cached_property
    def process_count(self) -> int:
        return len({(process.node or process.host, process.pid) for process in self.profile.processes})

    @functools.cached_property
    def gpu(self) -> GpuUse | None:
        """None if no GPU was seen to be used."""
        return self._gpu.whole_run()

    @functools.cached_property
    def startup(self) -> Startup:
        costs = self._sum(stack for stack in self._by_stack if self._tree.importing[stack])
        return Startup(costs.cpu_s, costs.wall_s, costs.total(ALLOC) if ALLOC[0] in self.measured else None)

    @functools.cached_property
    def outside_cpu_s(self) -> float:
        """CPU time with no line of the scope on the stack, imports aside."""
        return self._sum(stack for stack in self._stacks_by_line.get(None, ()) if not self._tree.importing[stack]).cpu_s

    @functools.cached_property
    def outside_wait_s(self) -> float:
        """The same for waiting, of main threads alone: a library's other threads wait for as long as they live."""
        outside = {stack for stack in self._stacks_by_line.get(None, ()) if not self._tree.importing[stack]}
        return sum(
            sample.weight / 1e9
            for process in self.profile.processes
            for sample in process.samples
            if sample.metric == Metric.WAIT and sample.stack in outside and process.threads[sample.thread].is_main
        )

    @functools.cached_property
    def footprint_timeline(self) -> list[int] | None:
        return None if "footprint_timeline" in self.profile.unmeasured else self._memory.timeline(self.profile.wall_s)

    @functools.cached_property
    def resident_timeline(self) -> list[int] | None:
        return totals.resident_timeline(self.profile)

    @functools.cached_property
    def lines(self) -> list[LineRow]:
        """Each line in scope that was on a sampled stack, by file and number."""
        texts = functools.cache(self.profile.line_texts)
        rows = []
        for (file, number), entries in sorted(self._line_entries.items()):
            row = LineRow(file=file, line=number, text=texts(file).get(number))
            stacks = self._stacks_by_line.get((file, number), [])
            self._fill(row, self._by_line.get((file, number)) or Costs(), stacks, entries)
            if self._memory.processes:
                self._fill_memory(row)
            if self._resident.processes:
                row.resident_bytes = memory.resident_growth(
                    list(self._resident.of_line((file, number)).values()), self.profile
                )
                row.resident_at_peak_bytes = self._resident.at_peak_bytes((file, number))
            self._gpu.fill_line(row, stacks)
            self.waits.fill_line(row)
            self._blank_unmeasured(row)
            if self._has_samples_below(entries):
                rows.append(row)
        return rows

    @functools.cached_property
    def functions(self) -> list[FunctionRow]:
        """Each function in scope that was on a sampled stack, the costliest with its callees first."""
        stacks: dict[int, list[int]] = collections.defaultdict(list)
        for stack in self._by_stack:
            if owner := self._tree.owner[stack]:
                stacks[owner.function].append(stack)
        rows = []
        for index, entries in self._function_entries.items():
            if not self._has_samples_below(entries):
                continue
            function = self.profile.functions[index]
            row = FunctionRow(name=function.name, file=function.file, line=function.first_line)
            self._fill(row, self._sum(stacks[index]), stacks[index], entries)
            row.peak_bytes = self._memory.peak_below(entries, {index})
            row.resident_bytes = self._resident.peak_below(entries, {index})
            row.gpu_peak_bytes = self._gpu.memory.peak_below(entries, {index})
            if self._memory.processes:
                self.leaks.fill(row, stacks[index])
            self._blank_unmeasured(row)
            rows.append(row)
        return sorted(rows, key=lambda row: (-(row.total_s or 0), -(row.total_wall_s or 0), row.file, row.line))

    @functools.cached_property
    def packages(self) -> list[PackageRow]:
        """The cost with no frame in scope, the costliest package first."""
        return self._packages.outside()

    @functools.cached_property
    def all_packages(self) -> list[PackageRow]:
        """The same for all cost, also that of the lines."""
        return self._packages.everything()

    @functools.cached_property
    def libraries(self) -> Libraries:
        return self._packages.libraries()

    @functools.cached_property
    def imports(self) -> list[ImportRow]:
        """A second view of some of the cost of `lines` and `packages`."""
        return Imports(self.profile, self._tree, self.scope, self._by_stack).rows()

    @functools.cached_property
    def notices(self) -> list[Notice]:
        """What the recording could not do, and why the figures are few if they are."""
        return [*self.profile.notices, *filter(None, [self._explain_sparseness()])]

    @property
    def warnings(self) -> list[str]:
        return [notice.message for notice in self.notices]

    def library_calls(self, file: str, line: int) -> list[LibraryCall]:
        """What a line spent in code outside the scope, the costliest first."""
        stacks: dict[int, list[int]] = collections.defaultdict(list)
        for stack in self._stacks_by_line.get((file, line), ()):
            if (callee := self._tree.callee[stack]) is not None:
                stacks[callee].append(stack)
        calls = []
        for callee, its_stacks in stacks.items():
            function, costs = self.profile.functions[callee], self._sum(its_stacks)
            if function.file != GPU_FILE:
                figures = costs.cpu_s, costs.seconds(Metric.WAIT), costs.total(ALLOC)
                calls.append(LibraryCall(function.name, function.file, function.native, *figures))
        return sorted(calls, key=lambda call: (-call.cpu_s - call.wait_s, -call.alloc_bytes))

    def region(self, file: str, first_line: int, last_line: int) -> Region:
        """The cost with any of these lines on the stack."""
        entries = self._tree.without_nested(self._entries(file, first_line, last_line))
        functions = {self._tree.frame(stack).function for stack in entries}
        wall_s = sum(self._wall_below[stack] for stack in entries)
        region = Region(file=file, line=first_line, last_line=last_line, total_wall_s=wall_s)
        region.total_s = sum(self._cpu_below[stack] for stack in entries)
        region.gpu_total_s = self._gpu.seconds_below(entries)
        region.peak_bytes = self._memory.peak_below(entries, functions)
        return region

    def summing(self, value_of: Callable[[Line | None, Costs], float]) -> Callable[[FunctionRow | Region], float]:
        """Given a value for the costs of a stack and the line that owns them, sum it over all that a block calls."""
        below = self._tree.subtree_sums({s: value_of(self._tree.owning_line(s), c) for s, c in self._by_stack.items()})
        of_functions = {self.profile.functions[index]: entries for index, entries in self._function_entries.items()}

        def total(block: FunctionRow | Region) -> float:
            if isinstance(block, FunctionRow):
                entries = of_functions[Function(block.name, block.file, block.line)]
            else:
                entries = self._tree.without_nested(self._entries(block.file, block.line, block.last_line))
            return sum(below[stack] for stack in entries)

        return total

    def own_figures(self, file: str, first_line: int, last_line: int) -> Figures:
        """The sampled figures of these lines, added up. Imports are left out, here and in `inclusive_figures`."""
        numbers = range(first_line, last_line + 1)
        return self._figures(file, first_line, (s for n in numbers for s in self._stacks_by_line.get((file, n), ())))

    def inclusive_figures(
        self, file: str, first_line: int, last_line: int, without: Callable[[Function], bool] | None = None
    ) -> Figures:
        """The sampled figures of these lines and all that they call, less the calls of functions `without` picks."""
        entries = self._entries(file, first_line, last_line)
        stacks = self._tree.with_descendants(entries)
        if without:
            called = stacks.difference(entries)
            stacks -= self._tree.with_descendants([stack for stack in called if without(self._tree.function(stack))])
        return self._figures(file, first_line, stacks & self._by_stack.keys())

    def _entries(self, file: str, first_line: int, last_line: int) -> list[int]:
        return [s for number in range(first_line, last_line + 1) for s in self._line_entries.get((file, number), ())]

    def _figures(self, file: str, line: int, stacks: Iterable[int]) -> Figures:
        row = Figures(file=file, line=line)
        working = (stack for stack in stacks if not self._tree.importing[stack])
        self._sum(working).fill(row, self.measured, self.profile.wall_s)
        return row

    def _sum(self, stacks: Iterable[int]) -> Costs:
        return Costs.sum([self._by_stack[stack] for stack in stacks])

    def _has_samples_below(self, entries: list[int]) -> bool:
        return any(self._stacks_below[stack] for stack in entries)

    @functools.cached_property
    def _packages(self) -> Packages:
        return Packages(self.profile, self._tree, self.scope, self.leaks, self.waits)

    @functools.cached_property
    def _function_entries(self) -> dict[int, list[int]]:
        return self._tree.outermost(lambda frame: frame.function)

    @functools.cached_property
    def _stacks_below(self) -> list[float]:
        return self._tree.subtree_sums(dict.fromkeys([*self._by_stack, *self._resident.stacks()], 1))

    @functools.cached_property
    def _by_line(self) -> dict[Line | None, Costs]:
        return {line: self._sum(stacks) for line, stacks in self._stacks_by_line.items()}

    def _fill(self, row: Figures, costs: Costs, stacks: list[int], entries: list[int]) -> None:
        costs.fill(row, self.measured, self.profile.wall_s)
        row.total_s = round(sum(self._cpu_below[stack] for stack in entries), 9)
        if Metric.WAIT in self.measured:
            row.total_wall_s = round(sum(self._wall_below[stack] for stack in entries), 9)
        row.gpu_total_s = self._gpu.seconds_below(entries)
        imports = self._sum(stack for stack in stacks if self._tree.importing[stack])
        groups = (*CPU, Metric.WAIT), ALLOC, (Metric.GPU,)
        row.startup = any(imports.weights) and all(imports.total(g) >= _MOSTLY * costs.total(g) for g in groups)

    def _blank_unmeasured(self, row: Figures) -> None:
        for name in self.profile.unmeasured:
            if name in row.__struct_fields__ and name.endswith(("_s", "_bytes", "_timeline")):
                setattr(row, name, None)

    def _fill_memory(self, row: LineRow) -> None:
        line = row.file, row.line
        usages = list(self._memory.of_line(line).values())
        row.peak_bytes = memory.peak(usages)
        row.average_bytes = round(sum(usage.byte_seconds() for usage in usages) / (self.profile.wall_s or 1))
        row.at_peak_bytes = self._memory.at_peak_bytes(line)
        row.at_end_bytes = sum(usage.levels[-1].end_bytes for usage in usages if usage.levels)
        row.memory_timeline = memory.timeline(usages, self.profile.wall_s) if usages else []
        self.leaks.fill_line(row)

    def _explain_sparseness(self) -> Notice | None:
        if not self.profile.processes:
            return None  # the recording's own warning says why
        samples = self.totals.samples.get("cpu", 0) + self.totals.samples.get("wait", 0)
        if samples < _FEW_SAMPLES:
            few = f"there {'is' if samples == 1 else 'are'} only {counted(samples, 'time sample')}"
            profile = self.profile
            length, too_little = f"{profile.wall_s * 1000:.0f} ms", f"Too little was recorded to measure: {few}."
            if profile.paused_s:
                return Notice("mostly-paused", too_little)
            if profile.exit_code or profile.is_partial:  # another notice has the cause, and more work would not help
                return Notice("few-samples", too_little)
            remedy = "Give it more work to get reliable figures."
            if profile.exit_code is None:
                return Notice("few-samples", f"Only {length} were recorded, too little to measure: {few}. {remedy}")
            return Notice("few-samples", f"The program ended after {length}, too soon to measure: {few}. {remedy}")
        return None if self.lines else Notice("no-own-samples", "No sample landed in the code that was taken as yours.")
