"""Tell growth that is the program's purpose, one result or one buffer, from a leak, and find what keeps a leak."""

import collections
import functools
from collections.abc import Iterator
from typing import NamedTuple

from heatline.profiles import blocking
from heatline.profiles.leaks.activity import Activity
from heatline.profiles.model import NO_STACK, Holding, Profile
from heatline.profiles.stacks import Line, StackTree
from heatline.source.keeping import Keeper, Keeping
from heatline.source.syntax import Source, Statement

_NEARLY_ALL = 0.95
_LEAST_COPIES = 3  # a table that doubles has allocated twice its size
_MOST_PARTS = 32  # of one buffer, such as a data frame's columns


class _Step(NamedTuple):
    """A frame of the user's."""

    code: Keeping
    statement: Statement
    is_called_back: bool  # a library's frame is further out, which may have called it many times


class Purposes:
    def __init__(self, profile: Profile, tree: StackTree) -> None:
        self._profile, self._tree = profile, tree
        self._code = functools.cache(lambda file: Keeping(Source(file, profile.sources.get(file, ""))))
        self._statement = functools.cache(lambda file, line: self._code(file).statement_at(line))
        self._steps = functools.cache(self._find_steps)
        self._steady = functools.cache(self._find_steady)

    def is_one_result(self, holding: Holding, activity: Activity, buckets: range) -> bool:
        """Whether a single run of one statement built it, during these buckets, as the value of that statement."""
        threads = frozenset(each.thread for each in activity.allocations(holding.stack)) or frozenset(
            activity.main_threads
        )
        steps, steady = self._steps(holding.stack), self._steady(activity, threads, buckets)
        if threads.isdisjoint(activity.main_threads) and (waiting := self._waiting_for_workers(activity, buckets)):
            steps, steady = waiting + [step for step in steps if step not in waiting], steady + waiting
        for index, step in enumerate(steps):
            code, statement, is_called_back = step
            inner = [each for each in steps[index + 1 :] if each.statement != statement]
            if step not in steady or code.is_in_loop(statement) or (is_called_back and code.keeper_of(statement)):
                return False
            if any(each.code.may_keep(each.statement) for each in inner):
                continue
            loops = (
                each.code.is_in_loop(each.statement) and not each.code.is_in_generator(each.statement) for each in inner
            )
            if code.collects(statement) or (code.builds_by_call(statement) and not any(loops)):
                return True
        return False

    def is_one_buffer(self, holding: Holding, activity: Activity) -> bool:
        """Whether it is a value that is made again and again, each time larger, in place of the last one."""
        held = holding.levels[-1].end_bytes
        large = sorted(
            (each for each in activity.allocations(holding.stack) if each.exact and each.count),
            key=lambda each: each.bucket,
        )
        if large and sum(each.weight for each in large) >= _LEAST_COPIES * held:
            early, middle, late = (each.weight / each.count for each in (large[0], large[len(large) // 2], large[-1]))
            if early < middle < late and 2 * early <= late and held <= _MOST_PARTS * late:
                return True
        # `text += more` grows its one block where it is.
        is_one_block = any(each.blocks == 1 and each.bytes >= _NEARLY_ALL * held for each in holding.contents)
        steps = self._steps(holding.stack)
        return (
            is_one_block
            and bool(steps)
            and self._tree.callee[holding.stack] is None
            and steps[-1].code.rebinds(steps[-1].statement)
        )

    def keeper_of(self, stack: int) -> Keeper | None:
        """The statement that keeps what the user's code on this stack has made."""
        return next(filter(None, (step.code.keeper_of(step.statement) for step in reversed(self._steps(stack)))), None)

    def keeper_of_arguments(self, activity: Activity, buckets: range) -> Keeper | None:
        """The statement most likely to keep objects that a library made, and passed to the user's code."""
        weights = activity.time_by_stack(range(len(activity.process.threads)), buckets)
        weights.update({each.stack: 0 for each in activity.process.holdings or () if each.levels[-1].bucket in buckets})
        steps = {step for stack in weights for step in self._steps(stack)}
        ran = {step.code.source.scope(step.statement.node) for step in steps}
        seen = {step.statement for step in steps}
        keepers = [each for file in self._profile.sources for each in self._code(file).keepers if each.keeps_argument]

        def likelihood(keeper: Keeper) -> tuple[bool, bool]:
            return keeper.statement.source.scope(keeper.statement.node) in ran, keeper.statement in seen

        best = max(keepers, key=likelihood, default=None)
        return best if best and (len(keepers) == 1 or any(likelihood(best))) else None

    def is_launcher(self, line: Line) -> bool:
        """Whether it only starts a library, as `uvicorn.run(app)` does."""
        statement, code = self._statement(*line), self._code(line[0])
        return statement is not None and not code.is_in_loop(statement) and not code.builds_by_call(statement)

    def main_line(self, activity: Activity, buckets: range) -> Line | None:
        """The innermost line of the user's that the main thread never left."""
        steady = self._steady(activity, frozenset(activity.main_threads), buckets)
        return (steady[-1].statement.span.file, steady[-1].statement.span.first) if steady else None

    def _waiting_for_workers(self, activity: Activity, buckets: range) -> list[_Step]:
        """The main thread's frames, if what other threads made is theirs."""
        for stack, _ in activity.time_by_stack(activity.main_threads, buckets).most_common(1):
            callee = self._tree.callee[stack]
            if callee is not None and blocking.manages_workers(self._profile.functions[callee]):
                return self._steady(activity, frozenset(activity.main_threads), buckets)
        return []

    def _find_steady(self, activity: Activity, threads: frozenset[int], buckets: range) -> list[_Step]:
        """The frames that these threads did not leave, the outermost first."""
        by_stack = activity.time_by_stack(threads, buckets)
        weights: collections.Counter[_Step] = collections.Counter()
        for stack, weight in by_stack.items():
            weights.update(dict.fromkeys(self._steps(stack), weight))
        return [step for step, weight in weights.items() if weight >= _NEARLY_ALL * by_stack.total()]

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
