"""What a loop runs over: its axis, and the item that each iteration gets."""

import ast
from dataclasses import dataclass
from typing import TYPE_CHECKING

from heatline.rewrite.candidate import Inapplicable
from heatline.rewrite.rules.vector.arrays import Index, Part
from heatline.rewrite.rules.vector.frames import DataFrame, FrameColumn, Row, RowLabel
from heatline.rewrite.rules.vector.linear import Linear
from heatline.rewrite.rules.vector.values import Axis

if TYPE_CHECKING:
    from heatline.rewrite.rules.vector.expressions import Expressions, Symbolic


@dataclass(frozen=True)
class Triangle:
    """`range(i + 1, n)` or `range(i)` inside a loop over i: all that it ever covers, and a test against its edge."""

    axis: Axis
    symbol: str
    edge: Index


def triangular_range(expressions: "Expressions", node: ast.expr) -> Triangle | None:
    if not (isinstance(node, ast.Call) and expressions.inputs.function(node.func) == "range" and len(node.args) < 3):
        return None
    start, stop = [Index(None, Linear()), *(expressions.index(expressions.evaluate(each)) for each in node.args)][-2:]
    if not (isinstance(start, Index) and isinstance(stop, Index)):
        return None
    depth = len(expressions.plan.loops)
    if start.axis and not stop.axis:
        return Triangle(Axis(depth, start.axis.start + start.offset, stop.offset), ">=", start)
    if stop.axis and not start.axis:
        return Triangle(Axis(depth, start.offset, stop.axis.stop - 1 + stop.offset), "<", stop)
    return None


def iterate(
    expressions: "Expressions", node: ast.expr, shared: Axis | None, *, may_be_longer: bool = False
) -> "tuple[Axis, Symbolic]":
    """The loop's axis, and its item. `shared` is the axis of an earlier argument of `zip`."""

    plan = expressions.plan

    def over(start: Linear, stop: Linear) -> tuple[Axis, Index]:
        axis = shared or Axis(len(plan.loops), start, stop)
        if may_be_longer and (plan.seen(stop - start - axis.length) or 0) > 0:
            plan.require_at_least(stop - start, axis.length)
        elif plan.resolved(stop - start - axis.length) != Linear():
            plan.require_equal(stop - start, axis.length)
        return axis, Index(axis, start - axis.start)

    name = expressions.inputs.function(node.func) if isinstance(node, ast.Call) else None
    match name, node:
        case "range", ast.Call(args=[*bounds], keywords=[]) if len(bounds) in (1, 2):
            return over(*[Linear(), *map(expressions.linear, bounds)][-2:])
        case "enumerate", ast.Call(args=[inner, *more], keywords=keywords):
            axis, item = iterate(expressions, inner, shared)
            more += [keyword.value for keyword in keywords]
            start = expressions.linear(more[0]) if more else Linear()
            return axis, (Index(axis, start - axis.start), item)
        case "zip", ast.Call(args=[*inners], keywords=keywords) if inners and all(k.arg == "strict" for k in keywords):
            # It ends with its shortest argument, which in `zip(x, x[1:])` is the slice.
            items = {}
            for inner in sorted(inners, key=lambda inner: not isinstance(getattr(inner, "slice", None), ast.Slice)):
                shared, items[inner] = iterate(expressions, inner, shared, may_be_longer=not keywords)
            assert shared
            return shared, tuple(items[inner] for inner in inners)
        case None, ast.Call(ast.Attribute(owner, "iterrows" | "itertuples" as method), []):
            if isinstance(frame := expressions.evaluate(owner), DataFrame):
                axis, index = over(Linear(), frame.length)
                if method == "itertuples":
                    return axis, Row(frame, index, "tuple")
                return axis, (RowLabel(frame, index), Row(frame, index, "series"))
        case None, ast.Subscript(owner, ast.Slice(lower, upper, None)):
            # A slice of a list is a copy, so it must not see what the loop writes.
            if isinstance(part := expressions.evaluate(owner), Part) and part.shape and not part.array.is_writable:
                start = _edge(expressions, lower, Linear(), part.shape[0])
                stop = _edge(expressions, upper, part.shape[0], part.shape[0])
                plan.require_at_least(stop - start, Linear(1))
                axis, index = over(start, stop)
                return axis, part.at(index)
        case _:
            whole = expressions.evaluate(node)
            if isinstance(whole, RowLabel):
                axis, index = over(Linear(), whole.frame.length)
                return axis, RowLabel(whole.frame, index)
            part = whole.as_python(plan) if isinstance(whole, FrameColumn) else whole
            if isinstance(part, Part) and part.shape:
                axis, index = over(Linear(), part.shape[0])
                return axis, part.at(index)
    raise Inapplicable(f"it loops over `{ast.unparse(node)[:40]}`")


def _edge(expressions: "Expressions", node: ast.expr | None, default: Linear, size: Linear) -> Linear:
    edge = expressions.linear(node) if node else default
    edge = edge + size if not edge.terms and edge.constant < 0 else edge
    expressions.plan.require_at_least(edge, Linear())
    expressions.plan.require_at_least(size, edge)
    return edge
