"""Which branches an input takes, and how near its comparisons come to their other outcome."""

import ast
import math
import numbers
from dataclasses import dataclass
from typing import Any

_NAME = "__heatline_coverage__"
_MOST_PAIRS = 8


@dataclass(frozen=True)
class Branch:
    test: str
    outcome: bool
    code: str  # what then runs


class Coverage:
    """Of one version of the code. `tree` reports to it when it runs with `globals`."""

    def __init__(self, source: str) -> None:
        self.branches: list[Branch] = []
        self.reached: set[int] = set()  # by any run
        self.features: set[tuple[int, int]] = set()  # of the last run
        self.distances: dict[int, float] = {}  # the least between the sides of each comparison, in the last run
        self.pairs: dict[int, list[tuple[Any, Any]]] = {}  # some of what each compared in the last run
        self._left: dict[int, Any] = {}
        self.tree: ast.Module = _Instrumenter(self.branches).visit(ast.parse(source))
        self.globals = {_NAME: self}

    def begin_run(self) -> None:
        self.features, self.distances, self.pairs = set(), {}, {}

    def enter(self, number: int) -> bool:
        self.reached.add(number)
        self.features.add((number, 0))
        return True

    def test(self, number: int, value: object) -> bool:
        outcome = bool(value)
        self.enter(number + (not outcome))
        return outcome

    def operand(self, number: int, value: Any, is_first: bool) -> Any:
        """Operands of one comparison have consecutive numbers."""
        self._left[number] = value
        if not is_first:
            self._compare(-number, self._left.get(number - 1), value)
        return value

    def _compare(self, number: int, left: Any, right: Any) -> None:
        if isinstance(left, numbers.Real) and isinstance(right, numbers.Real):
            try:
                gap = float(left) - float(right)
            except OverflowError:
                return
            self.features.add((number, 2 if math.isnan(gap) else (gap > 0) - (gap < 0)))
            if abs(gap) < self.distances.get(number, math.inf):
                self.distances[number] = abs(gap)
                self.pairs[number] = [(left, right)]
        elif isinstance(left, str | bytes | tuple):
            self.features.add((number, type(left) is type(right) and isinstance(left, str) and left == right))
            if len(pairs := self.pairs.setdefault(number, [])) < _MOST_PAIRS:
                pairs.append((left, right))


def _call(method: str, *arguments: ast.expr | int) -> ast.expr:
    given = [each if isinstance(each, ast.expr) else ast.Constant(each) for each in arguments]
    return ast.Call(ast.Attribute(ast.Name(_NAME, ast.Load()), method, ast.Load()), given, [])


def _text(nodes: Any) -> str:
    return "\n".join(map(ast.unparse, nodes if isinstance(nodes, list) else [nodes]))


class _Instrumenter(ast.NodeTransformer):
    def __init__(self, branches: list[Branch]) -> None:
        self._branches = branches
        self._operands = 0

    def _test(self, node: ast.expr, yes: str, no: str) -> ast.expr:
        """Each operand of `and`, `or` and `not` is a branch of its own."""
        if isinstance(node, ast.BoolOp):
            return ast.BoolOp(node.op, [self._test(each, yes, no) for each in node.values])
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return ast.UnaryOp(node.op, self._test(node.operand, no, yes))
        if isinstance(node, ast.Constant):
            return node
        number, text = len(self._branches), ast.unparse(node)
        self._branches += [Branch(text, True, yes), Branch(text, False, no)]
        return _call("test", number, self.visit(node))

    def _branching(self, node: Any) -> Any:
        arms = ("", "") if isinstance(node, ast.Assert) else (_text(node.body), _text(node.orelse))
        test, node.test = self._test(node.test, *arms), ast.Constant(None)
        self.generic_visit(node)
        node.test = test
        return node

    visit_If = visit_IfExp = visit_While = visit_Assert = _branching

    def _entered(self, node: Any) -> Any:
        head = ast.unparse(node).partition("\n")[0].rstrip(":").strip()
        number = len(self._branches)
        self._branches.append(Branch(head, True, _text(node.body)))
        self.generic_visit(node)
        node.body.insert(0, ast.Expr(_call("enter", number)))
        return node

    visit_For = visit_ExceptHandler = visit_match_case = _entered

    def visit_comprehension(self, node: ast.comprehension) -> ast.comprehension:
        node.iter, node.ifs = self.visit(node.iter), [self._test(each, "", "") for each in node.ifs]
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        first = self._operands + 1
        self._operands += 1 + len(node.comparators)
        sides = [_call("operand", first + n, side, n == 0) for n, side in enumerate([node.left, *node.comparators])]
        return ast.Compare(sides[0], node.ops, sides[1:])
