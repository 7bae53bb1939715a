"""What a loop runs over: its axis, and the item that each iteration gets."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from heatline.rewrite.candidate import Inapplicable
from heatline.rewrite.rules.vector import arrays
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

    def over(start: Linear, stop: Linear) -> Index:
        if shared is None:
            return Index(Axis(len(expressions.plan.loops), start, stop), Linear())
        if may_be_longer and (expressions.plan.seen(stop - start - shared.length) or 0) > 0:
            expressions.plan.require_at_least(stop - start, shared.length)
        elif expressions.plan.resolved(stop - start - shared.length) != Linear():
            expressions.plan.require(f"{stop - start} == {shared.length}")
            arrays.note_equal(expressions.plan, stop - start, shared.length)
        return Index(shared, start - shared.start)

    name = expressions.inputs.function(node.func) if isinstance(node, ast.Call) else None
    index: Index | None = None
    item: Symbolic | None = None
    match name, node:
        case "range", ast.Call(args=[*bounds], keywords=[]) if len(bounds) in (1, 2):
            index = item = over(*[Linear(), *map(expressions.linear, bounds)][-2:])
        case "enumerate", ast.Call(args=[inner, *more], keywords=keywords):
            axis, inner_item = iterate(expressions, inner, shared)
            start = (
                expressions.linear(first)
                if (first := next(iter([*more, *(k.value for k in keywords)]), None))
                else Linear()
            )
            return axis, (Index(axis, start - axis.start), inner_item)
        case "zip", ast.Call(args=[*inners], keywords=keywords) if inners and all(k.arg == "strict" for k in keywords):
            return _zipped(expressions, inners, shared, is_strict=bool(keywords))
        case None, ast.Call(ast.Attribute(owner, "iterrows" | "itertuples" as method), []):
            if isinstance(frame := expressions.evaluate(owner), DataFrame):
                index = over(Linear(), frame.length)
                is_tuple = method == "itertuples"
                row = Row(frame, index, "tuple" if is_tuple else "series")
                item = row if is_tuple else (RowLabel(frame, index), row)
        case None, ast.Subscript(owner, ast.Slice(lower, upper, None)):
            # A slice of a list is a copy, so it must not see what the loop writes.
            if isinstance(part := expressions.evaluate(owner), Part) and part.shape and not part.array.is_writable:
                start, stop = (
                    _edge(expressions, edge, default, part.shape[0])
                    for edge, default in ((lower, Linear()), (upper, part.shape[0]))
                )
                expressions.plan.require_at_least(stop - start, Linear(1))
                item = part.at(index := over(start, stop))
        case _:
            match expressions.evaluate(node):
                case RowLabel(frame):
                    item = RowLabel(frame, index := over(Linear(), frame.length))
                case FrameColumn() | Part() as whole if isinstance(whole, FrameColumn) or whole.shape:
                    part = whole.as_python(expressions.plan) if isinstance(whole, FrameColumn) else whole
                    item = part.at(index := over(Linear(), part.shape[0]))
    if index is None or index.axis is None or item is None:
        raise Inapplicable(f"it loops over `{ast.unparse(node)[:40]}`")
    return index.axis, item


def _zipped(
    expressions: "Expressions", nodes: Sequence[ast.expr], shared: Axis | None, *, is_strict: bool
) -> "tuple[Axis, Symbolic]":
    """It ends with its shortest argument, which in `zip(x, x[1:])` is the slice."""
    items = {}
    for node in sorted(nodes, key=lambda node: not isinstance(getattr(node, "slice", None), ast.Slice)):
        shared, items[node] = iterate(expressions, node, shared, may_be_longer=not is_strict)
    assert shared
    return shared, tuple(items[node] for node in nodes)


def _edge(expressions: "Expressions", node: ast.expr | None, default: Linear, size: Linear) -> Linear:
    edge = expressions.linear(node) if node else default
    edge = edge + size if not edge.terms and edge.constant < 0 else edge
    expressions.plan.require_at_least(edge, Linear())
    expressions.plan.require_at_least(size, edge)
    return edge
