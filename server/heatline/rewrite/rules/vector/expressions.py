"""Translate the loop's expressions."""

import ast
import contextlib
import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from heatline.agent.probe import syntax
from heatline.rewrite.candidate import Inapplicable, expression
from heatline.rewrite.rules.vector import arrays, calls, operators, reductions
from heatline.rewrite.rules.vector.arrays import Index, Part
from heatline.rewrite.rules.vector.frames import DataFrame, FrameColumn, Row, RowLabel, require_plain_index
from heatline.rewrite.rules.vector.inputs import Inputs, literal_number
from heatline.rewrite.rules.vector.iteration import iterate, triangular_range
from heatline.rewrite.rules.vector.kinds import BOOL, INT
from heatline.rewrite.rules.vector.linear import Linear
from heatline.rewrite.rules.vector.plan import Blocks, VectorPlan
from heatline.rewrite.rules.vector.values import ROW_DEPTH, Axis, Bound, Value, fill, literal


@dataclass(frozen=True)
class ListValue:
    """A list, or a list of lists, with an element for each iteration of `axes`."""

    element: Value
    axes: tuple[Axis, ...]
    mask: Value | None = None


Symbolic = Value | Part | Index | DataFrame | FrameColumn | Row | RowLabel | ListValue | tuple["Symbolic", ...]
"""A symbolic value: what an expression stands for, over all iterations."""


class Expressions:
    def __init__(self, plan: VectorPlan, written: set[str], block_size: int = 0) -> None:
        self.block_size = block_size
        self.plan = plan
        self.inputs = Inputs(plan, written)
        self.variables: dict[str, Symbolic] = {}
        self.unsettled: set[str] = set()
        """What the loop assigns. Unless it is among `variables`, its value comes from an earlier iteration."""
        self._row: Axis | None = None
        self.inlining = 0

    def value(self, node: ast.expr) -> Value:
        return self.as_value(self.evaluate(node))

    def test(self, node: ast.expr) -> Value:
        if isinstance(node, ast.BoolOp):
            return self._logical(node, self.test)
        return operators.truth(self.plan, self.value(node))

    def as_value(self, symbolic: Symbolic) -> Value:
        match symbolic:
            case Value():
                return symbolic
            case Index():
                return arrays.loop_variable(self.plan, symbolic)
            case Part():
                return arrays.load(self.plan, self.completed(symbolic))
        raise Inapplicable("it computes with something that is not a number")

    def completed(self, part: Part) -> Part:
        if not part.shape:
            return part
        self._row = self._row or Axis(ROW_DEPTH, Linear(), part.shape[-1])
        return arrays.with_row(self.plan, part, self._row)

    def evaluate(self, node: ast.expr) -> Symbolic:
        plan = self.plan
        if (number := literal_number(node)) is not None and not isinstance(node, ast.Attribute):
            return replace(literal(number), code=ast.unparse(node), inline=ast.unparse(node))
        match node:
            case ast.Constant():
                return literal(node.value)
            case ast.Name() | ast.Attribute():
                return self._named(node)
            case ast.Tuple():
                return tuple(map(self.evaluate, node.elts))
            case ast.Subscript():
                return self._subscript(node)
            case ast.BinOp(left=ast.List(elts=[element]), op=ast.Mult()):
                return ListValue(self.value(element), (Axis(len(plan.loops), Linear(), self.linear(node.right)),))
            case ast.BinOp(op=ast.MatMult()):
                return calls.dot(plan, self.value(node.left), self.value(node.right))
            case ast.BinOp():
                return self._binary(node)
            case ast.UnaryOp(op=ast.USub()):
                return operators.negative(plan, self.value(node.operand))
            case ast.UnaryOp(op=ast.Not()):
                return replace(~self.test(node.operand), bound=Bound(1, 1))
            case ast.BoolOp():
                return self._logical(node, self._boolean)
            case ast.Compare():
                return self._compare(node)
            case ast.IfExp():
                test = self.test(node.test)
                with plan.where(test):
                    yes = self.value(node.body)
                with plan.where(~test):
                    no = self.value(node.orelse)
                return operators.choose(plan, test, yes, no)
            case ast.ListComp():
                outer_mask = plan.mask
                with self.comprehension(node) as axes:
                    return self._listing(self.evaluate(node.elt), axes, plan.mask is not outer_mask)
            case ast.Call():
                return self._call(node)
        raise Inapplicable(f"it uses `{ast.unparse(node)[:40]}`")

    def linear(self, node: ast.expr) -> Linear:
        """An integer that is the same in all iterations."""
        index = self.index(self.evaluate(node))
        if not isinstance(index, Index) or index.axis:
            raise Inapplicable("the length of an inner loop depends on an outer one")
        return index.offset

    def index(self, symbolic: Symbolic) -> Index | Value:
        if isinstance(symbolic, Index):
            return symbolic
        value = self.as_value(symbolic)
        if value.axes or value.kind != INT or value.is_mixed or value.inline is None:
            return value
        is_literal = syntax.number_in(expression(value.inline)) is not None
        atom = value.inline if value.inline.replace(".", "_").isidentifier() else f"({value.inline})"
        return Index(None, Linear(int(value.constant or 0)) if is_literal else Linear.of(atom))

    def bind(self, target: ast.expr, symbolic: Symbolic) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            if isinstance(symbolic, Part) and symbolic.shape:
                self.plan.require_equal(symbolic.shape[0], Linear(len(target.elts)))
                symbolic = tuple(self.settled(symbolic.at(Index(None, Linear(n)))) for n in range(len(target.elts)))
            if not isinstance(symbolic, tuple) or len(symbolic) != len(target.elts):
                raise Inapplicable("it unpacks something that is not a row of numbers")
            for inner, part in zip(target.elts, symbolic, strict=True):
                self.bind(inner, part)
        elif isinstance(target, ast.Name):
            symbolic = self.settled(symbolic)
            is_own = not self.inlining and target.id in self.unsettled
            if isinstance(symbolic, Index) and symbolic.axis:
                self.plan.loop_names.setdefault((symbolic.axis, symbolic.offset), (target.id, is_own))
            elif isinstance(symbolic, Value):
                symbolic = self.plan.temporary(target.id, symbolic, is_users_name=is_own)
            self.variables[target.id] = symbolic
        else:
            raise Inapplicable(f"it assigns to `{ast.unparse(target)}`")

    def settled(self, symbolic: Symbolic) -> Symbolic:
        """An element is read now, and copied if the loop may write over it. A row stays a view, as in the loop."""
        if isinstance(symbolic, tuple):
            return tuple(map(self.settled, symbolic))
        if not isinstance(symbolic, Part) or symbolic.shape:
            return symbolic
        value = self.as_value(symbolic)
        if symbolic.array.is_writable and value.is_view:
            return self.plan.temporary("old", replace(value, code=f"{value.code}.copy()", is_view=False))
        return value

    @contextlib.contextmanager
    def loop(self, target: ast.expr, iterable: ast.expr) -> Iterator[Axis]:
        plan, triangle = self.plan, triangular_range(self, iterable)
        axis, item = (triangle.axis, Index(triangle.axis, Linear())) if triangle else iterate(self, iterable, None)
        if plan.loops:
            plan.require_work(*plan.loops, axis)
        else:
            plan.outermost_length = plan.seen(axis.length) or 0
            if self.block_size:
                plan.blocks = Blocks(axis, plan.names.fresh("begin"), plan.names.fresh("end"), self.block_size)
        plan.loops.append(axis)
        self.bind(target, item)
        if triangle:
            inside = operators.compare(plan, triangle.symbol, self.as_value(item), self.as_value(triangle.edge))
            with plan.where(plan.temporary("inside", inside)):
                yield axis
        else:
            yield axis
        plan.loops.pop()

    @contextlib.contextmanager
    def comprehension(self, node: ast.ListComp | ast.GeneratorExp) -> Iterator[tuple[Axis, ...]]:
        outer, self.inlining = dict(self.variables), self.inlining + 1
        with contextlib.ExitStack() as stack:
            axes = []
            for generator in node.generators:
                axes.append(stack.enter_context(self.loop(generator.target, generator.iter)))
                for condition in generator.ifs:
                    stack.enter_context(self.plan.where(self.plan.temporary("mask", self.test(condition))))
            yield tuple(axes)
        self.variables, self.inlining = outer, self.inlining - 1

    def scalar(self, symbolic: Symbolic) -> Value:
        """For `+=`, which would change a row in place."""
        if (value := self.as_value(symbolic)).is_row:
            raise Inapplicable("it changes a row in place")
        return value

    def applied(self, function: ast.expr, arguments: Sequence[Symbolic]) -> Value:
        """A call of a well-known function, or of a lambda that is written in place.

        The body of a named function is never copied into the loop, since replacing or editing it must still work.
        """
        is_hidden = isinstance(function, ast.Name) and function.id in self.variables
        if not is_hidden and (name := self.inputs.function(function)):
            return calls.call(self.plan, name, ast.unparse(function), list(map(self.as_value, arguments)))
        if not isinstance(function, ast.Lambda):
            why = ", whose logic must stay in one place" if syntax.path_of(function) in self.plan.region.helpers else ""
            raise Inapplicable(f"it calls {ast.unparse(function)}{why}")
        names = [each.arg for each in function.args.args]
        if len(names) != len(arguments) or syntax.parameters(function) != set(names):
            raise Inapplicable("it calls a lambda with default or extra arguments")
        outer, self.inlining = dict(self.variables), self.inlining + 1
        for name, argument in zip(names, arguments, strict=True):
            self.bind(ast.Name(name), argument)
        result = self.value(function.body)
        self.variables, self.inlining = outer, self.inlining - 1
        return result

    def _named(self, node: ast.Name | ast.Attribute) -> Symbolic:
        path = syntax.path_of(node) or ""
        if path in self.variables:
            return self.variables[path]
        if path in self.unsettled:
            raise Inapplicable(f"an iteration uses the {path} of an earlier one")
        root, owner_seen = path.partition(".")[0], self.plan.observed.get(path.rpartition(".")[0])
        is_data = owner_seen is None or owner_seen.shape != ()
        if isinstance(node, ast.Name) or not (is_data or root in self.variables or root in self.unsettled):
            return self.inputs.get(path)
        match self.evaluate(node.value), node.attr:
            case Row(form="tuple") as row, "Index":
                return RowLabel(row.frame, row.index)
            case Row() as row, name if row.form == "tuple" or name not in ("name", "size", "index", "values"):
                return row.cell(self.plan, name)
            case DataFrame() as frame, "index":
                return RowLabel(frame, Index(None, Linear()))
            case DataFrame() as frame, "shape":
                return (Index(None, frame.length),)
            case DataFrame() as frame, name:
                return frame.column(self.plan, name)
            case FrameColumn() as column, "values" | "iloc" | "iat":
                return column.as_numpy(self.plan)
            case Part() as part, "shape" if not part.array.is_list:
                return tuple(Index(None, size) for size in part.shape)
            case Part() as part, "size" if len(part.shape) == 1 and not part.array.is_list:
                return Index(None, part.shape[0])
        raise Inapplicable(f"it uses `{ast.unparse(node)}`")

    def _subscript(self, node: ast.Subscript) -> Symbolic:
        if cell := self.cell(node):
            frame, name, index = cell
            return frame.column(self.plan, name).as_numpy(self.plan).at(index)
        if isinstance(node.value, ast.Attribute) and node.value.attr == "iloc":
            match self.evaluate(node.value.value), self.index(self.evaluate(node.slice)):
                case DataFrame() as frame, Index() as index:
                    return Row(frame, index, "series")
        match self.evaluate(node.value), node.slice:
            case Row(form="series") as row, ast.Constant(value=str(name)):
                return row.cell(self.plan, name)
            case DataFrame() as frame, ast.Constant(value=str(name)):
                return frame.column(self.plan, name)
            case FrameColumn() as column, _:
                return column.by_label(self.plan).at(self.index(self.evaluate(node.slice)))
            case tuple() as items, ast.Constant(value=int(position)) if position < len(items):
                chosen: Symbolic = items[position]
                return chosen
            case Part() as part, ast.Slice(ast.expr() as lower, ast.expr() as upper, None) if len(part.shape) == 1:
                return self._window(part, self.index(self.evaluate(lower)), self.index(self.evaluate(upper)))
            case Part() as part, key if part.array.is_list:
                return part.at(self.index(self.evaluate(key)))
            case Part() as part, _:
                keys = list(node.slice.elts) if isinstance(node.slice, ast.Tuple) else [node.slice]
                while keys and ast.unparse(keys[-1]) == ":":
                    keys.pop()
                return functools.reduce(Part.at, (self.index(self.evaluate(key)) for key in keys), part)
        raise Inapplicable(f"it uses `{ast.unparse(node)[:40]}`")

    def _window(self, part: Part, lower: Index | Value, upper: Index | Value) -> Value:
        """`x[i : i + width]`, as a row for each iteration."""
        if not (isinstance(lower, Index) and isinstance(upper, Index) and lower.axis and lower.axis is upper.axis):
            raise Inapplicable("it takes slices of different lengths")
        width = upper.offset - lower.offset
        self._row = self._row or Axis(ROW_DEPTH, Linear(), width)
        if self.plan.resolved(self._row.length - width) != Linear():
            raise Inapplicable("it takes slices of different lengths")
        return arrays.windows(self.plan, part, lower, self._row)

    def cell(self, node: ast.expr) -> tuple[DataFrame, str, Index] | None:
        """`frame.at[label, "name"]`, where the label is that of the loop's row."""
        match node:
            case ast.Subscript(ast.Attribute(owner, "at" | "loc"), ast.Tuple([key, ast.Constant(str(name))])):
                match self.evaluate(owner), self.evaluate(key):
                    case DataFrame() as frame, RowLabel() as label if label.frame is frame and label.index.axis:
                        self.plan.require(f"{frame.path}.index.is_unique")
                        return frame, name, label.index
                    case DataFrame() as frame, Index(axis, offset) as index if axis and axis.start + offset == Linear():
                        require_plain_index(self.plan, frame.path)
                        return frame, name, index
        return None

    def _binary(self, node: ast.BinOp) -> Symbolic:
        left, right = self.evaluate(node.left), self.evaluate(node.right)
        if isinstance(node.op, ast.Add | ast.Sub) and Index in (type(left), type(right)):
            a, b = self.index(left), self.index(right)
            if isinstance(a, Index) and isinstance(b, Index):
                if isinstance(node.op, ast.Add) and not (a.axis and b.axis):
                    return Index(a.axis or b.axis, a.offset + b.offset)
                if isinstance(node.op, ast.Sub) and not b.axis:
                    return Index(a.axis, a.offset - b.offset)
            left, right = a, b
        return operators.binary(self.plan, node.op, self.as_value(left), self.as_value(right))

    def _boolean(self, node: ast.expr) -> Value:
        if (value := self.value(node)).kind.dtype != "bool":
            raise Inapplicable("it uses `and` or `or` on numbers")
        return operators.truth(self.plan, value)

    def _logical(self, node: ast.BoolOp, read: Callable[[ast.expr], Value]) -> Value:
        plan, is_and = self.plan, isinstance(node.op, ast.And)
        result = read(node.values[0])
        for operand in node.values[1:]:
            with plan.where(result if is_and else ~result):
                other = read(operand)
            is_mixed = result.kind != other.kind or result.is_mixed or other.is_mixed
            joined = result & other if is_and else result | other
            result = replace(joined, kind=result.kind, is_mixed=is_mixed, bound=Bound(1, 1))
        return result

    def _compare(self, node: ast.Compare) -> Value:
        (op, *more), left, (right, *rest) = node.ops, node.left, node.comparators
        if more:
            return self.value(ast.BoolOp(ast.And(), [ast.Compare(left, [op], [right]), ast.Compare(right, more, rest)]))
        if symbol := operators.COMPARISONS.get(type(op)):
            return operators.compare(self.plan, symbol, self.value(left), self.value(right))
        items = right.elts if isinstance(right, ast.Tuple | ast.List | ast.Set) else []
        if not items or not isinstance(op, ast.In | ast.NotIn):
            raise Inapplicable(f"it uses `{ast.unparse(node)[:40]}`")
        value = self.plan.temporary("item", self.value(left))
        options = list(map(self.value, items))
        if any(not isinstance(item, ast.Constant) for item in items):
            raise Inapplicable("it searches a list that is not constant")
        found = functools.reduce(operator.or_, (operators.compare(self.plan, "==", value, each) for each in options))
        return replace(found if isinstance(op, ast.In) else ~found, bound=Bound(1, 1))

    def _listing(self, element: Symbolic, axes: tuple[Axis, ...], is_filtered: bool) -> ListValue:
        if isinstance(element, ListValue) and not element.mask and not is_filtered and len(axes) == 1:
            return ListValue(element.element, (*axes, *element.axes))
        if len(axes) > 1 and not is_filtered:  # one flat list
            return ListValue(self.as_value(element), axes, literal(True))
        return ListValue(self.as_value(element), axes, self.plan.mask if is_filtered else None)

    def _call(self, node: ast.Call) -> Symbolic:
        is_hidden = (syntax.path_of(node.func) or "").partition(".")[0] in self.variables
        name = None if is_hidden else self.inputs.function(node.func)
        if node.keywords:
            raise Inapplicable(f"it calls {ast.unparse(node.func)} with keywords")
        match name, node.func, node.args:
            case "len", _, [argument]:
                return Index(None, self._length(self.evaluate(argument)))
            case "list", _, [ast.Call() as ranged] if self.inputs.function(ranged.func) == "range":
                axis, index = iterate(self, ranged, None)
                return ListValue(self.as_value(index), (axis,))
            case "sum" | "any" | "all" | "min" | "max", _, [ast.GeneratorExp() | ast.ListComp() as items]:
                return self._reduce(name or "", items)
            case "sum", _, [row]:
                return reductions.built_in_sum_of_row(self.plan, self.value(row))
            case None, ast.Attribute(owner, "to_numpy" | "tolist" as method), []:
                if isinstance(column := self.evaluate(owner), FrameColumn):
                    return column.as_numpy(self.plan) if method == "to_numpy" else column.as_python(self.plan)
            case None, ast.Attribute(owner, "dot"), [other]:
                return calls.dot(self.plan, self.value(owner), self.value(other))
            case None, ast.Attribute(owner, "sum" | "mean" | "max" | "min" | "std" | "var" as method), []:
                return calls.reduce_row(self.plan, method, self.value(owner))
        return self.applied(node.func, [self.settled(self.evaluate(argument)) for argument in node.args])

    def _reduce(self, name: str, items: ast.GeneratorExp | ast.ListComp) -> Value:
        plan, is_outermost = self.plan, not self.plan.loops
        outer_mask = plan.mask
        with self.comprehension(items) as axes:
            is_filtered = plan.mask is not outer_mask
            term = self.test(items.elt) if name in ("any", "all") else self.value(items.elt)
            if name == "sum":
                total = reductions.built_in_sum(plan, term, axes)
                if is_outermost and total.is_mixed and plan.mask:
                    plan.require_somewhere(plan.mask)
                return replace(total, is_mixed=False, float_where=None) if is_outermost or not is_filtered else total
            if not is_outermost or term.is_mixed:
                raise Inapplicable(f"it calls {name} inside a loop")
            terms = plan.selected(term, axes)
            if name in ("any", "all"):
                return fill(f"bool({{}}.{name}())", BOOL, (), terms)
            plan.require_work(*axes)
            if plan.mask:
                plan.require_somewhere(plan.mask)
            if term.kind.is_float:
                plan.require_everywhere(f"~{plan.np}.isnan({{}})", plan.spread(term, axes))
            return fill(term.kind.scalar(f"{{}}.{name}()"), term.kind, (), terms)

    def _length(self, symbolic: Symbolic) -> Linear:
        match symbolic:
            case DataFrame():
                return symbolic.length
            case Value() if symbolic.is_row:
                return symbolic.axes[-1].length
            case FrameColumn():
                return Linear.of(f"len({symbolic.owner})")
            case Part() if symbolic.shape:
                for index, size in zip(symbolic.indices, symbolic.array.shape, strict=False):
                    if not isinstance(index, Index):
                        raise Inapplicable("it takes the length of a row that it computes")
                    self.plan.require_at_least(index.offset + (index.axis.start if index.axis else 0), Linear())
                    self.plan.require_at_least(size, index.offset + (index.axis.stop if index.axis else 1))
                return symbolic.shape[0]
        raise Inapplicable("it takes the length of something that is not an array")
