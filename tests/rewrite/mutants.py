"""Single-site mutations of code, and an oracle that says whether one changed the behaviour.

Nothing here is shared with the verifier, so that the two cannot have the same blind spot by construction.
"""

import ast
import copy
import random
import signal
import warnings
from collections import deque
from collections.abc import Iterator

import numpy as np
import pandas as pd

OFF_BY_ONE = "off by one"
SWAPPED_COMPARISON = "swapped comparison"
DROPPED_EDGE_CASE = "dropped edge case"
WRONG_OPERATOR = "wrong operator"
KINDS = (OFF_BY_ONE, SWAPPED_COMPARISON, DROPPED_EDGE_CASE, WRONG_OPERATOR)

COMPARISONS = {
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
}
OPERATORS = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.FloorDiv, ast.FloorDiv: ast.Mult}
EXTREMES = {"min": "max", "max": "min"}
TIME_LIMIT_SECONDS = 0.2


def mutants(statements: list[ast.stmt]) -> Iterator[tuple[str, list[ast.stmt]]]:
    """Each distinct single-site mutation of the statements, as its kind and a mutated deep copy."""
    module = ast.Module(statements, [])
    positions = _position_names(module)
    seen = {ast.unparse(module)}
    for node in ast.walk(module):
        for kind, replacements in (
            (OFF_BY_ONE, _off_by_one(node, positions)),
            (SWAPPED_COMPARISON, _swapped_comparisons(node)),
            (DROPPED_EDGE_CASE, _dropped_edge_cases(node)),
            (WRONG_OPERATOR, _wrong_operators(node)),
        ):
            for old, new in replacements:
                mutated = _replaced(module, old, new)
                source = ast.unparse(mutated)
                if source not in seen:
                    seen.add(source)
                    yield kind, mutated.body


def _replaced(module, old, new):
    """A copy of the module with a node, or a list of statements, in the place of `old`."""
    copies = {}
    mutated = copy.deepcopy(module, copies)

    class Replace(ast.NodeTransformer):
        def visit(self, node):
            return copy.deepcopy(new) if node is copies[id(old)] else self.generic_visit(node)

    return ast.fix_missing_locations(Replace().visit(mutated))


def _with(node, **fields):
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _without(items, index):
    return items[:index] + items[index + 1 :]


def _calls(node, *names):
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in names


def _is_integer(node):
    return isinstance(node, ast.Constant) and type(node.value) is int


def _position_names(module):
    """The names that evidently hold positions. Adding one to any other subscript, such as a key, would only crash."""
    names = set()
    for node in ast.walk(module):
        if isinstance(node, ast.For | ast.comprehension):
            if _calls(node.iter, "range"):
                names.add(ast.unparse(node.target))
            elif _calls(node.iter, "enumerate") and isinstance(node.target, ast.Tuple):
                names.add(ast.unparse(node.target.elts[0]))
        elif isinstance(node, ast.Assign) and _is_position(node.value, ()):
            names.update(ast.unparse(target) for target in node.targets)
        elif isinstance(node, ast.AugAssign) and _is_integer(node.value):
            names.add(ast.unparse(node.target))
    return names


def _is_position(node, names):
    if isinstance(node, ast.BinOp):
        return _is_position(node.left, names) or _is_position(node.right, names)
    if _calls(node, "min", "max"):
        return any(_is_position(argument, names) for argument in node.args)
    return _is_integer(node) or _calls(node, "len") or (isinstance(node, ast.Name) and node.id in names)


def _moves_with_its_constant(node):
    """Whether this is like `1`, `-1` or `i + 1`, which the mutation of constants already shifts."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        return _is_integer(node.right)
    return _is_integer(node.operand if isinstance(node, ast.UnaryOp) else node)


def _off_by_one(node, positions):
    bounds = []
    if _is_integer(node):
        for value in (node.value + 1, node.value - 1):
            yield node, ast.Constant(value) if value >= 0 else ast.UnaryOp(ast.USub(), ast.Constant(-value))
    elif _calls(node, "range"):
        bounds = node.args[:2]
        if len(node.args) == 1:
            yield node, _with(node, args=[ast.Constant(1), *node.args])
    elif isinstance(node, ast.Slice):
        bounds = [bound for bound in (node.lower, node.upper) if bound]
    elif isinstance(node, ast.Subscript):
        indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        bounds = [index for index in indices if _is_position(index, positions)]
    for bound in bounds:
        if not _moves_with_its_constant(bound):
            yield bound, ast.BinOp(bound, ast.Add(), ast.Constant(1))
            yield bound, ast.BinOp(bound, ast.Sub(), ast.Constant(1))


def _swapped_comparisons(node):
    if isinstance(node, ast.Compare):
        for i, operator in enumerate(node.ops):
            for other in COMPARISONS.get(type(operator), []):
                yield node, _with(node, ops=[*node.ops[:i], other(), *node.ops[i + 1 :]])
    elif isinstance(node, ast.BoolOp):
        yield node, _with(node, op=ast.Or() if isinstance(node.op, ast.And) else ast.And())
    elif _calls(node, *EXTREMES):
        yield node.func, _with(node.func, id=EXTREMES[node.func.id])
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in EXTREMES:
        yield node.func, _with(node.func, attr=EXTREMES[node.func.attr])


def _dropped_edge_cases(node):
    if isinstance(node, ast.If | ast.IfExp):
        yield node, node.orelse or ast.Pass()
        yield node, node.body
    elif isinstance(node, ast.BoolOp):
        for i in range(len(node.values)):
            rest = _without(node.values, i)
            yield node, rest[0] if len(rest) == 1 else _with(node, values=rest)
    elif isinstance(node, ast.comprehension):
        for i in range(len(node.ifs)):
            yield node, _with(node, ifs=_without(node.ifs, i))
    elif isinstance(node, ast.Break | ast.Continue):
        yield node, ast.Pass()
    elif _calls(node, "abs"):
        yield node, node.args[0]
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        if node.func.attr in ("lower", "strip"):
            yield node, node.func.value
        elif node.func.attr == "get" and len(node.args) == 2:
            yield node, ast.Subscript(node.func.value, node.args[0], ast.Load())


def _wrong_operators(node):
    if isinstance(node, ast.BinOp | ast.AugAssign) and type(node.op) in OPERATORS:
        yield node, _with(node, op=OPERATORS[type(node.op)]())


def behaves_differently(old_function, new_function, generate, seed, draws=400) -> bool:
    """Whether any drawn input tells the two apart: by result, changed arguments, exception type, or never ending.

    It uses a timer signal, so it must be called from the main thread.
    """
    chance = random.Random(seed)
    previous = signal.signal(signal.SIGVTALRM, _interrupt)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for _ in range(draws):
                arguments = generate(chance)
                if _outcome(old_function, arguments) != _outcome(new_function, arguments):
                    return True
        return False
    finally:
        signal.signal(signal.SIGVTALRM, previous)


class _OutOfTime(BaseException):
    pass


def _interrupt(_number, _frame):
    raise _OutOfTime


def _outcome(function, arguments):
    """The timer counts processor time, so that a busy machine does not make a function look endless."""
    arguments = copy.deepcopy(arguments)
    result = raised = None
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, TIME_LIMIT_SECONDS)
        try:
            result = function(*arguments)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except _OutOfTime:
        return "endless"
    except Exception as error:
        raised = type(error)
    return raised, _described(result), _described(arguments)


def _described(value, parents=()):
    """A form of the value that is equal only for equal contents of the same types. A dictionary's order counts."""
    if value is None or isinstance(value, int | float | complex | str | bytes | np.generic):
        return type(value), repr(value)
    if id(value) in parents:
        return "cycle", parents.index(id(value))
    if isinstance(value, set | frozenset):
        return type(value), frozenset(_described(member) for member in value)
    if isinstance(value, list | tuple | deque):
        parts = value
    elif isinstance(value, dict):
        parts = value.items()
    elif isinstance(value, np.ndarray):
        parts = [str(value.dtype), value.shape, value.tolist()]
    elif isinstance(value, pd.Series):
        parts = [value.name, str(value.dtype), value.index.tolist(), value.tolist()]
    elif isinstance(value, pd.DataFrame):
        parts = value.items()
    elif hasattr(value, "__dict__"):
        parts = sorted(vars(value).items())
    elif hasattr(value, "__slots__"):
        parts = [(name, getattr(value, name)) for name in value.__slots__ if hasattr(value, name)]
    else:
        parts = [repr(value)]
    return type(value), tuple(_described(part, (*parents, id(value))) for part in parts)
