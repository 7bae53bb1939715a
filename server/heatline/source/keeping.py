"""What a statement does with the memory that it makes: keep it somewhere that lasts, or build one result."""

import ast
import collections
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeGuard

from heatline.agent.probe.syntax import path_of
from heatline.source.syntax import Comprehension, Definition, Scope, Source, Statement, method_name, same_place, stores

_ADDING = frozenset(("append", "appendleft", "add", "extend", "insert", "setdefault", "update", "put", "put_nowait"))
_REMOVING = frozenset(("pop", "popleft", "popitem", "clear", "remove", "discard", "get_nowait"))
_CACHES = frozenset(("cache", "lru_cache"))
_BUILDING = (ast.ListComp, ast.SetComp, ast.DictComp)
_USING_A_VALUE = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Attribute, ast.BinOp, ast.Call, ast.keyword, ast.Return)
_MAPPING = frozenset(("map", "starmap", "imap", "apply"))
_JOINING = frozenset(("concat", "concatenate", "append", "vstack", "hstack", "cat", "union"))
_WRITING = frozenset(("write", "readinto", "fill"))
# What these return holds nothing of what they were given.
_REDUCING = frozenset(("len", "sum", "any", "all", "bool", "int", "float", "hash", "id", "print", "exit", "SystemExit"))
# The first word of a call that runs the program although its value is used, or builds although it is not.
_RUNNING = frozenset(("run", "serve", "main", "start", "listen", "train", "invoke"))
_FILLING = frozenset(("read", "load", "parse", "feed", "executemany", "executescript", "build"))


@dataclass(frozen=True)
class Keeper:
    """A statement that adds to a container which outlasts the call of its function, if it is in one."""

    statement: Statement
    container: str
    keeps_argument: bool
    scope: Scope


class Keeping:
    def __init__(self, source: Source) -> None:
        self.source = source

    def statement_at(self, line: int) -> Statement | None:
        inside = [each for each in self.source.statements if each.span.first <= line <= each.span.last]
        return inside[-1] if inside else None  # of `for x in xs: f(x)`, the body

    @functools.cached_property
    def keepers(self) -> list[Keeper]:
        """Without those whose container the file bounds or empties."""
        found = []
        for statement in self.source.statements:
            scope = self.source.scope(statement.node)
            for container, values in _additions(statement):
                if (name := path_of(container)) and self._lasts(name, scope) and not self._is_bounded(name):
                    given = self._derived(scope, _parameters(scope) - {"self", "cls"} | self._imported_objects(scope))
                    found.append(Keeper(statement, name, any(given & _held_names(each) for each in values), scope))
        return found

    def keeper_of(self, statement: Statement) -> Keeper | None:
        """The statement of the same function that keeps what this one makes, which may be this one itself."""
        scope = self.source.scope(statement.node)
        made = self._derived(scope, _assigned_names(statement.node))
        near = [each for each in self.keepers if each.scope is scope]
        for keeper in sorted(near, key=lambda each: each.statement != statement):
            kept = (value for _, values in _additions(keeper.statement) for value in values)
            if keeper.statement == statement or any(made & _held_names(value) for value in kept):
                return keeper
        return None

    def may_keep(self, statement: Statement) -> bool:
        """Whether what it makes may outlast its function by any other way than being returned."""
        scope = self.source.scope(statement.node)
        decorators = (
            each.func if isinstance(each, ast.Call) else each for each in getattr(scope, "decorator_list", [])
        )
        if any(self.source.full_name(each).rpartition(".")[2] in _CACHES for each in decorators):
            return True
        match statement.node:
            case ast.Expr(ast.Call(ast.Attribute(receiver))) if name := path_of(_base(receiver)):
                is_argument = name.partition(".")[0] in _parameters(scope) - {"self"}
                if is_argument or self._lasts(name, scope):
                    return True
        return self.keeper_of(statement) is not None

    def is_in_loop(self, statement: Statement) -> bool:
        return isinstance(statement.node, ast.While) or self.source.loop_around(statement.node) is not None

    def repeats(self, statement: Statement) -> bool:
        """Whether it may call one function many times."""
        return any(isinstance(node, Comprehension) or self._is_gathered(node) for node in statement.walk())

    def is_in_generator(self, statement: Statement) -> bool:
        nodes = self.source.nodes_in(self.source.scope(statement.node))
        return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes)

    def collects(self, statement: Statement) -> bool:
        """Whether it uses the value of a comprehension, or gathers those of a generator expression or of `map`."""
        value = _value(statement)
        if value is None or (isinstance(statement.node, ast.Expr) and not self._hands_on(value)):
            return False
        is_collecting = any(isinstance(node, _BUILDING) or self._is_gathered(node) for node in _held(value))
        return is_collecting and not self._runs_program(statement)

    def builds_by_call(self, statement: Statement) -> bool:
        """Whether it takes the result of a call, or has one fill an object."""
        value = _value(statement)
        if not (call := next((node for node in _held(value) if isinstance(node, ast.Call)), None) if value else None):
            return False
        is_unused = isinstance(statement.node, ast.Expr) and not isinstance(value, ast.Yield)
        fills = self._verb(call) in _FILLING or method_name(call) in _ADDING
        return (fills or not is_unused) and not self._runs_program(statement)

    def only_callers(self, statement: Statement) -> list[Statement] | None:
        """The statements from the module down to its coroutine, if each function on the way is used in one place.

        A task's stack does not show who made it, and an event loop enters it many times.
        """
        callers: list[Statement] = []
        if not isinstance(scope := self.source.scope(statement.node), ast.AsyncFunctionDef):
            return None
        while isinstance(scope, Definition):
            users = self._users.get(scope.name, [])
            if scope.decorator_list or len(users) != 1 or users[0] in callers:
                return None
            if not any(self.source.called_name(call) == scope.name for call in users[0].calls()):
                return None
            callers.insert(0, users[0])
            scope = self.source.scope(users[0].node)
        return callers

    def rebinds(self, statement: Statement) -> bool:
        """Whether it gives a variable or an attribute a new value, other than a longer list."""
        node = statement.node
        if not isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign):
            return False
        return not any(isinstance(each, ast.List | ast.ListComp) for each in statement.walk()) and not any(
            _additions(statement)
        )

    def rejoins(self, statement: Statement) -> bool:
        """Whether it replaces a value by that value joined with more, as in `table = concat([table, rows])`."""
        match statement.node:
            case ast.Assign([target], value):
                joins = (call for call in statement.calls() if self._verb(call) in _JOINING)
                return any(same_place(target, node) for call in joins for node in ast.walk(call)) and not isinstance(
                    value, ast.Tuple | ast.List
                )
        return False

    def adds(self, statement: Statement) -> bool:
        """Whether it or a later statement puts what it makes into any container that has no bound."""
        own = (path_of(container) or "" for container, _ in _additions(statement))
        return self.keeper_of(statement) is not None or not all(map(self._is_bounded, own))

    def writes_into_one(self, statement: Statement) -> bool:
        """Whether it writes into an object that was there before its loop or its function began."""
        match statement.node:
            case ast.Assign([ast.Subscript(target)]) | ast.AugAssign(ast.Subscript(target)):
                pass
            case ast.Expr(ast.Call(ast.Attribute(target)) as call) if self._verb(call) in _WRITING:
                pass
            case _:
                return False
        scope = self.source.scope(statement.node)
        rounds = self.source.loop_around(statement.node) or (scope if isinstance(scope, Definition) else statement.node)
        root = (path_of(_base(target)) or "").partition(".")[0]
        return not any(isinstance(node, ast.Name) and node.id == root for node in stores(rounds))

    def _hands_on(self, value: ast.expr) -> bool:
        return isinstance(value, ast.Yield) or (isinstance(value, ast.Call) and self._verb(value) not in _MAPPING)

    def _runs_program(self, statement: Statement) -> bool:
        """Whether it starts something that runs for long, or passes on a function that keeps what it is given."""
        keeping = {getattr(each.scope, "name", "") for each in self.keepers if each.keeps_argument}
        passed = (each for call in statement.calls() for each in (*call.args, *(word.value for word in call.keywords)))
        value = _value(statement)
        is_running = isinstance(value, ast.Call) and self._verb(value) in _RUNNING
        return is_running or any(path_of(each) in keeping for each in passed)

    def _is_gathered(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Call):
            return self._verb(node) in _MAPPING
        call = self.source.parent(node) if isinstance(node, ast.GeneratorExp) else None
        return isinstance(call, ast.Call) and self._verb(call) not in _RUNNING

    def _verb(self, call: ast.Call) -> str:
        return self.source.called_name(call).strip("_").partition("_")[0]

    def _lasts(self, container: str, scope: Scope) -> bool:
        root = container.partition(".")[0]
        if not isinstance(scope, Definition):
            return True
        nodes = self.source.nodes_in(scope)
        if any(isinstance(node, ast.Global | ast.Nonlocal) and root in node.names for node in nodes):
            return True
        if root in _parameters(scope):
            return root in ("self", "cls") and root != container and scope.name != "__init__"
        return not any(isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store) and n.id == root for n in nodes)

    def _imported_objects(self, scope: Scope) -> set[str]:
        """Those that a function reads and does not call. Flask passes its `request` in this way."""
        nodes = self.source.nodes_in(scope) if isinstance(scope, Definition) else []
        called = {(path_of(node.func) or "").partition(".")[0] for node in nodes if isinstance(node, ast.Call)}
        return {node.id for node in nodes if isinstance(node, ast.Name) and self.source.is_imported(node)} - called

    def _is_bounded(self, container: str) -> bool:
        return container.rpartition(".")[2] in self._bounded

    @functools.cached_property
    def _bounded(self) -> set[str]:
        found: list[ast.expr] = []
        for node in self.source.nodes:
            match node:
                case ast.Call(ast.Attribute(container, method)) if method in _REMOVING:
                    found.append(container)
                case ast.Subscript(container, _, ast.Del()):
                    found.append(container)
        for _, container, call in assignments(self.source.nodes):
            if isinstance(call, ast.Call):
                has_limit = any(each.arg in ("maxlen", "maxsize") for each in call.keywords)
                if has_limit or self.source.called_name(call).startswith("Weak"):
                    found.append(container)
        return {(path_of(each) or "").rpartition(".")[2] for each in found}

    def _derived(self, scope: Scope, names: set[str]) -> set[str]:
        """These variables of a function, and those that get values which may hold theirs."""
        found = set(names)
        for statement in self._statements_by_scope[scope]:
            if (value := _value(statement)) and found & _held_names(value):
                found |= _assigned_names(statement.node)
        return found

    @functools.cached_property
    def _statements_by_scope(self) -> dict[Scope, list[Statement]]:
        found: dict[Scope, list[Statement]] = collections.defaultdict(list)
        for statement in self.source.statements:
            found[self.source.scope(statement.node)].append(statement)
        return found

    @functools.cached_property
    def _users(self) -> dict[str, list[Statement]]:
        """The statements that mention each name or attribute."""
        found: dict[str, list[Statement]] = collections.defaultdict(list)
        for statement in self.source.statements:
            for node in statement.walk():
                if isinstance(node, ast.Name | ast.Attribute):
                    found[node.id if isinstance(node, ast.Name) else node.attr].append(statement)
        return found


def _value(statement: Statement) -> ast.expr | None:
    """What it assigns, returns, evaluates or goes through."""
    value = getattr(statement.node, "value", None) or getattr(statement.node, "iter", None)
    return value.value if isinstance(value, ast.Await) else value


def assignments(nodes: Sequence[ast.AST]) -> Iterator[tuple[ast.stmt, ast.expr, ast.expr]]:
    for node in nodes:
        if isinstance(node, ast.AnnAssign) and node.value:
            yield node, node.target, node.value
        elif isinstance(node, ast.Assign):
            for target in node.targets:
                if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
                    yield from ((node, *pair) for pair in zip(target.elts, node.value.elts, strict=False))
                else:
                    yield node, target, node.value


def _additions(statement: Statement) -> Iterator[tuple[ast.expr, list[ast.expr]]]:
    """Each container that it adds to, with what it adds."""
    match statement.node:
        case ast.Assign(targets, value):
            yield from ((_base(each), [each.slice, value]) for each in targets if _is_keyed(each))
        case ast.AugAssign(target, ast.Add(), ast.List() | ast.ListComp() as value):
            yield _base(target), [value]
    for call in statement.calls():
        if isinstance(call.func, ast.Attribute) and call.func.attr in _ADDING:
            # A container's method returns nothing, unlike `np.append` or `frame.add`.
            if call.func.attr != "setdefault" and isinstance(statement.source.parent(call), _USING_A_VALUE):
                continue
            yield _base(call.func.value), [*call.args, *(each.value for each in call.keywords)]


def _is_keyed(target: ast.expr) -> TypeGuard[ast.Subscript]:
    """A constant key replaces what was there."""
    return isinstance(target, ast.Subscript) and not isinstance(target.slice, ast.Constant)


def _base(container: ast.expr) -> ast.expr:
    """`SEEN` of `SEEN[key]` and of `SEEN.setdefault(key, [])`."""
    match container:
        case ast.Subscript(value) | ast.Call(ast.Attribute(value, "setdefault" | "get")):
            return _base(value)
    return container


def _held(node: ast.AST) -> Iterator[ast.AST]:
    """The parts of an expression that its value may hold on to, the outermost first."""
    if isinstance(node, ast.Call) and (path_of(node.func) or "").removeprefix("sys.") in _REDUCING:
        return
    yield node
    for child in ast.iter_child_nodes(node):
        yield from _held(child)


def _held_names(value: ast.AST) -> set[str]:
    return {node.id for node in _held(value) if isinstance(node, ast.Name)}


def _assigned_names(statement: ast.stmt) -> set[str]:
    """The variables that get its value, or an item or an attribute with it."""
    targets = [*getattr(statement, "targets", []), *filter(None, [getattr(statement, "target", None)])]
    if isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call):
        targets = [call.func] if method_name(call) in _ADDING | _WRITING else []
    return {node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)}


def _parameters(scope: Scope) -> set[str]:
    arguments = ast.walk(scope.args) if isinstance(scope, Definition) else ()
    return {node.arg for node in arguments if isinstance(node, ast.arg)}
