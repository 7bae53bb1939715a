"""The stack tree seen through a scope: who owns each stack's cost."""

import collections
import functools
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypeVar

from heatline.profiles import handover
from heatline.profiles import scope as scopes
from heatline.profiles.blocking import own_name
from heatline.profiles.model import NO_STACK, Frame, Function, Profile, Scope

Key = TypeVar("Key", bound=Hashable)
Line = tuple[str, int]

_IMPORT_MACHINERY = "<frozen importlib._bootstrap"
# The ways into an import. The machinery's other functions also serve tools such as `py_compile`, which import nothing.
_IMPORT_STEPS = frozenset(
    {
        *("__import__", "_gcd_import", "_find_and_load", "_find_and_load_unlocked", "_handle_fromlist"),
        *("_lock_unlock_module", "_load", "_load_unlocked", "_exec"),
        *("module_from_spec", "create_module", "exec_module", "load_module", "get_code"),
    }
)


class StackTree:
    def __init__(self, profile: Profile, scope: Scope) -> None:
        self._profile = profile
        self._stacks = profile.stacks
        self._splits_files = bool(scope.functions)
        own = functools.cache(functools.partial(scopes.is_own_code, scope))
        self._in_scope = [scopes.includes_function(scope, function) for function in profile.functions]
        size = max(len(profile.stacks), 1)
        self.owner: list[Frame | None] = [None] * size
        """The innermost frame in scope."""
        self.callee: list[int | None] = [None] * size
        """The outermost function below the owner: the library call that it made or handed over."""
        self.importing = [False] * size
        """Whether an import is running below the user's innermost line."""
        files = [function.file for function in profile.functions]
        imports = [f.file.startswith(_IMPORT_MACHINERY) and own_name(f) in _IMPORT_STEPS for f in profile.functions]
        self._scoped_stacks = []
        before_task: set[int] = set()  # the stacks of a worker that has not reached what was handed over
        handovers = {index for index, file in enumerate(files) if file == handover.HANDOVER.file}
        owner, callee, importing = self.owner, self.callee, self.importing
        for index, stack in enumerate(self._stacks[1:], 1):
            parent, frame = stack.parent, profile.frames[stack.frame]
            function = frame.function
            if self._in_scope[function]:
                owner[index] = frame
                self._scoped_stacks.append(index)
            else:
                owner[index] = owner[parent]
                callee[index] = function if callee[parent] is None or parent in before_task else callee[parent]
                if function in handovers or (parent in before_task and handover.leads_to_task(self.function(index))):
                    before_task.add(index)
            importing[index] = imports[function] or (importing[parent] and not own(files[function]))

    def frame(self, stack: int) -> Frame:
        return self._profile.frames[self._stacks[stack].frame]

    def function(self, stack: int) -> Function:
        return self._profile.functions[self.frame(stack).function]

    def line(self, frame: Frame) -> Line:
        return self._profile.functions[frame.function].file, frame.line

    def owning_line(self, stack: int) -> Line | None:
        owner = self.owner[stack]
        return None if owner is None else self.line(owner)

    def innermost_beside_owner(self, stack: int) -> Line | None:
        """The innermost line in the owner's file. It is not the owner's own if the scope has only part of that file."""
        owning = self.owning_line(stack)
        while owning and self._splits_files:
            if (line := self.line(self.frame(stack)))[0] == owning[0]:
                return line
            stack = self._stacks[stack].parent
        return owning

    def subtree_sums(self, values: Mapping[int, float]) -> list[float]:
        """For each stack, its value plus those of all the stacks on top of it."""
        sums = [0.0] * len(self.owner)
        for stack, value in values.items():
            sums[stack] = value
        for index in range(len(sums) - 1, 0, -1):
            sums[self._stacks[index].parent] += sums[index]
        return sums

    def outermost(self, key_of: Callable[[Frame], Key]) -> dict[Key, list[int]]:
        """The stacks at which each key in scope first appears. Their subtrees count a recursion only once."""
        found: dict[Key, list[int]] = collections.defaultdict(list)
        open_keys: set[Key] = set()
        children = self._children_towards_scope
        pending = list(children.get(NO_STACK, ()))
        while pending:
            stack = pending.pop()
            frame = self.frame(abs(stack))
            if stack < 0:
                open_keys.remove(key_of(frame))
                continue
            if self._in_scope[frame.function] and (key := key_of(frame)) not in open_keys:
                open_keys.add(key)
                found[key].append(stack)
                pending.append(-stack)
            pending.extend(children.get(stack, ()))
        return found

    def with_descendants(self, stacks: list[int]) -> set[int]:
        found: set[int] = set()
        pending = list(stacks)
        while pending:
            if (stack := pending.pop()) not in found:
                found.add(stack)
                pending.extend(self._children[stack])
        return found

    def without_nested(self, stacks: list[int]) -> list[int]:
        """Drop each stack that lies on top of another one in the list."""
        nested = self.with_descendants([child for stack in stacks for child in self._children[stack]])
        return [stack for stack in stacks if stack not in nested]

    def children_towards(self, stacks: Iterable[int]) -> dict[int, list[int]]:
        """The part of the tree that leads to these stacks."""
        kept = {NO_STACK}
        for stack in stacks:
            while stack not in kept:
                kept.add(stack)
                stack = self._stacks[stack].parent
        children: dict[int, list[int]] = {}
        for stack in sorted(kept - {NO_STACK}):
            children.setdefault(self._stacks[stack].parent, []).append(stack)
        return children

    @functools.cached_property
    def _children_towards_scope(self) -> dict[int, list[int]]:
        """The tree without the branches that stay in libraries, which are most of it."""
        return self.children_towards(self._scoped_stacks)

    @functools.cached_property
    def _children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.owner]
        for index in range(1, len(children)):
            children[self._stacks[index].parent].append(index)
        return children
