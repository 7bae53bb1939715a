"""Tell growth that is the program's purpose, one result or one buffer, from a leak, and find what keeps a leak."""

import ast
import collections
import functools
import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from heatline.profiles import blocking
from heatline.profiles.leaks.activity import Activity
from heatline.profiles.leaks.shape import LEAST_BYTES
from heatline.profiles.model import NO_STACK, Holding, Profile, Sample
from heatline.profiles.stacks import Line, StackTree
from heatline.source.keeping import Keeper, Keeping
from heatline.source.syntax import Scope, Source, Statement

_NEARLY_ALL = 0.95
_STRAY_BUCKETS = 2
_LEAST_COPIES = 3  # a table that doubles has allocated twice its size
_WITHOUT_POOL = re.compile(r"_multiarray_umath|mmap\.|$")  # libraries that only write into maps, and the interpreter
_MOST_PARTS = 32  # of one buffer, such as a data frame's columns


class _Step(NamedTuple):
    """A frame of the user's."""

    code: Keeping
    statement: Statement
    is_called_back: bool  # a library's frame is further out, which may have called it many times

    @property
    def scope(self) -> Scope:
        return self.code.source.scope(self.statement.node)


class Purposes:
    def __init__(self, profile: Profile, tree: StackTree) -> None:
        self._profile, self._tree = profile, tree
        self._code = functools.cache(lambda file: Keeping(Source(file, profile.sources.get(file, ""))))
        self._statement = functools.cache(lambda file, line: self._code(file).statement_at(line))
        self._steps = functools.cache(self._find_steps)
        self._steady = functools.cache(self._find_steady)

    def by_callers(self, holdings: Iterable[Holding]) -> Iterable[list[Holding]]:
        """Those with the same frames of the user's together."""
        groups: dict[tuple[_Step, ...], list[Holding]] = collections.defaultdict(list)
        for holding in holdings:
            groups[tuple(self._steps(holding.stack))].append(holding)
        return groups.values()

    def is_one_result(self, holdings: list[Holding], activity: Activity) -> bool:
        """Whether a single run of one statement built one group of `by_callers`, as the value of that statement."""
        buckets, steps = activity.rise(holdings), self._steps(holdings[0].stack)
        threads = frozenset(each.thread for holding in holdings for each in activity.allocations(holding.stack))
        steady = self._steady(activity, threads or frozenset(activity.main_threads), buckets)
        if threads - activity.main_threads and (waiting := self._waiting_for_workers(activity, buckets)):
            steps, steady = waiting + [step for step in steps if step not in waiting], steady + waiting
        for index, (code, statement, _) in reversed(list(enumerate(steps))):
            if callers := code.only_callers(statement):
                steps = steady = [_Step(code, each, False) for each in (*callers, statement)] + steps[index + 1 :]
                break
        for index, step in enumerate(steps):
            code, statement, is_called_back = step
            inner = [each for each in steps[index + 1 :] if each.statement != statement]
            if step not in steady or code.is_in_loop(statement) or (is_called_back and code.keeper_of(statement)):
                return False
            has_loop = any(
                each.code.is_in_loop(each.statement) and not each.code.is_in_generator(each.statement) for each in inner
            )
            builds = code.collects(statement) or (code.builds_by_call(statement) and not has_loop)
            if builds and not any(each.code.may_keep(each.statement) for each in inner):
                return True
            if code.repeats(statement):
                return False
        return False

    def is_one_buffer(self, holding: Holding, activity: Activity) -> bool:
        """Whether it is a value that is made again and again, each time larger, or one map that is being filled."""
        held, steps = holding.levels[-1].end_bytes, self._steps(holding.stack)
        if any(step.code.rejoins(step.statement) for step in steps[-1:]):
            return True
        if activity.is_unhooked(holding) and not self.pool(holding, activity):
            # A map counts as it is touched, and a part of that lands on the lines nearby. So new ones must be kept.
            return not any(code.adds(each) and not code.writes_into_one(each) for code, each, _ in steps)
        if self.pool(holding, activity) and self._is_scratch(holding, activity):
            return True
        large = [each for each in activity.allocations(holding.stack) if each.exact and each.count]
        if large and sum(each.weight for each in large) >= _LEAST_COPIES * held:
            sizes = [each.weight / each.count for each in sorted(large, key=lambda each: each.bucket)]
            early, middle, late = sizes[0], sizes[len(sizes) // 2], sizes[-1]
            if early < middle < late and 2 * early <= late and held <= _MOST_PARTS * late:
                return True
        # `text += more` grows its one block where it is.
        if not any(each.blocks == 1 and each.bytes >= _NEARLY_ALL * held >= LEAST_BYTES for each in holding.contents):
            return False
        return self._tree.callee[holding.stack] is None and any(
            step.code.rebinds(step.statement) for step in steps[-1:]
        )

    def pool(self, holding: Holding, activity: Activity) -> str:
        """The folder of the library in whose own pool the memory lies, or nothing."""
        function = self._tree.function(holding.stack) if holding.stack else None
        folder, name = os.path.split(function.file if function and function.native else "")
        return folder if activity.is_unhooked(holding) and not _WITHOUT_POOL.match(name) else ""

    def _is_scratch(self, holding: Holding, activity: Activity) -> bool:
        """A pool holds on to what a variable lets go of, and so may grow under a line that keeps nothing."""
        steps = self._steps(holding.stack)
        takers = [step for step in steps if not isinstance(step.statement.node, ast.Return)]
        return (
            activity.is_mostly_let_go(holding)
            and any(step.code.rebinds(step.statement) for step in takers[-1:])
            and not any(step.code.may_keep(step.statement) for step in steps)
        )

    def keeper_of(self, stack: int) -> Keeper | None:
        """The statement that keeps what the user's code on this stack has made."""
        return next(filter(None, (step.code.keeper_of(step.statement) for step in reversed(self._steps(stack)))), None)

    def keeper_of_arguments(self, line: Line | None, activity: Activity, buckets: range) -> Keeper | None:
        """The statement most likely to keep objects that a library made under this line, and passed to the user."""
        stacks = {each.stack for each in activity.moments(range(len(activity.process.threads)), buckets)}
        chains = [self._steps(stack) for stack in stacks]
        statement, code = (self._statement(*line), self._code(line[0])) if line else (None, None)
        if code and statement and (code.is_in_loop(statement) or code.builds_by_call(statement)):
            # It starts no server, so only code that ran under it or beside it can have got the objects.
            chains = [chain for chain in chains if any(step.statement == statement for step in chain)]
            scopes = {step.scope for chain in chains for step in chain if step.is_called_back}
            keepers = [each for each in self._argument_keepers if each.scope in scopes]
        else:
            keepers = self._argument_keepers
        ran, seen = (
            {step.scope for chain in chains for step in chain},
            {step.statement for chain in chains for step in chain},
        )
        best = max(keepers, key=lambda each: (each.scope in ran, each.statement in seen), default=None)
        return best if best and (len(keepers) == 1 or best.scope in ran) else None

    def main_line(self, activity: Activity, buckets: range) -> Line | None:
        """The innermost line of the user's that the main thread never left."""
        steady = self._steady(activity, frozenset(activity.main_threads), buckets)
        return (steady[-1].statement.span.file, steady[-1].statement.span.first) if steady else None

    def _waiting_for_workers(self, activity: Activity, buckets: range) -> list[_Step]:
        """The main thread's frames, if what other threads made is theirs."""
        stacks = collections.Counter(each.stack for each in activity.moments(activity.main_threads, buckets))
        for stack, _ in stacks.most_common(1):
            callee = self._tree.callee[stack]
            if callee is not None and blocking.manages_workers(self._profile.functions[callee]):
                return self._steady(activity, frozenset(activity.main_threads), buckets)
        return []

    def _find_steady(self, activity: Activity, threads: frozenset[int], buckets: range) -> list[_Step]:
        """The frames that these threads did not leave, the outermost first."""
        by_stack: dict[int, list[Sample]] = collections.defaultdict(list)
        for sample in activity.moments(threads, buckets):
            by_stack[sample.stack].append(sample)
        steady = []
        for step in self._steps(max(by_stack, key=lambda stack: len(by_stack[stack]), default=NO_STACK)):
            outside = [each for stack, its in by_stack.items() if step not in self._steps(stack) for each in its]
            if len({each.bucket for each in outside}) <= min(_STRAY_BUCKETS, len(buckets) // 4):
                steady.append(step)
        return steady

    @functools.cached_property
    def _argument_keepers(self) -> list[Keeper]:
        return [each for file in self._profile.sources for each in self._code(file).keepers if each.keeps_argument]

    def _find_steps(self, stack: int) -> list[_Step]:
        steps, is_called_back = [], False
        for each in reversed(list(ancestry(self._profile, stack))):
            file, line = self._tree.line(self._tree.frame(each))
            if self._tree.callee[each] is not None:
                is_called_back |= "runpy" not in file
            elif statement := self._statement(file, line):
                steps.append(_Step(self._code(file), statement, is_called_back))
        return steps


def ancestry(profile: Profile, stack: int) -> Iterator[int]:
    """The stack, and then each that it lies on."""
    while stack != NO_STACK:
        yield stack
        stack = profile.stacks[stack].parent
