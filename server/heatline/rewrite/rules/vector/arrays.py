"""Arrays and lists that the loop indexes, and their elements as slices."""

import ast
from dataclasses import dataclass, field, replace

from heatline.rewrite.candidate import Inapplicable, expression
from heatline.rewrite.rules.vector import operators
from heatline.rewrite.rules.vector.kinds import BOOL, INT, ScalarKind, promote
from heatline.rewrite.rules.vector.linear import Linear
from heatline.rewrite.rules.vector.plan import LARGEST_INT64, VectorPlan
from heatline.rewrite.rules.vector.values import ROW_DEPTH, Axis, Value, aligned, axes_of, combine, fill


@dataclass(frozen=True)
class Index:
    """A loop's variable plus an offset or, with no axis, the offset alone."""

    axis: Axis | None
    offset: Linear


@dataclass(frozen=True)
class Access:
    indices: "tuple[Index | Value, ...]"
    loops: tuple[Axis, ...]
    is_write: bool


@dataclass(eq=False)
class Array:
    path: str
    whole: Value  # with no axes: its code, and what is known of every element
    shape: tuple[Linear, ...]
    is_list: bool = False  # it stands for a list, so it can take elements of another type
    is_fresh: bool = False  # the region made it, so nothing else refers to it
    is_by_label: bool = False  # a negative index does not count from the end
    is_writable: bool = False  # somewhere in the loop
    accesses: list[Access] = field(default_factory=list)  # in the order of the vectorised code

    @property
    def is_written(self) -> bool:
        return any(access.is_write for access in self.accesses)


@dataclass(frozen=True)
class Part:
    """An array with some of its indices: `matrix[i]`."""

    array: Array
    indices: "tuple[Index | Value, ...]" = ()

    @property
    def shape(self) -> tuple[Linear, ...]:
        return self.array.shape[len(self.indices) :]

    def at(self, index: "Index | Value") -> "Part":
        if not self.shape:
            raise Inapplicable("it indexes a number")
        return Part(self.array, (*self.indices, index))


def loop_variable(plan: VectorPlan, index: Index) -> Value:
    if index.axis is None:
        return plan.integer(index.offset)
    start, stop = index.axis.start + index.offset, index.axis.stop + index.offset
    code, inline = (
        f"{plan.np}.arange({high})" if low == Linear() else f"{plan.np}.arange({low}, {high})"
        for low, high in ([edge + index.offset for edge in plan.span(index.axis)], (start, stop))
    )
    first = plan.resolved(start)
    bound = plan.bound_of(start).join(plan.bound_of(stop), max)
    plan.require_within(bound, LARGEST_INT64)
    least = -1 if first.terms else first.constant
    value = Value(code, inline, INT, (index.axis,), bound, is_never_negative=least >= 0, is_positive=least > 0)
    key = (index.axis, index.offset)
    if key in plan.loop_names and key not in plan.loop_values:
        name, is_users_name = plan.loop_names[key]
        plan.loop_values[key] = plan.temporary(name, value, is_users_name=is_users_name)
    return plan.loop_values.get(key, value)


def load(plan: VectorPlan, part: Part) -> Value:
    array = part.array
    array.accesses.append(Access(part.indices, tuple(plan.loops), False))
    if not _is_sliceable(plan, part):
        return _gathered(plan, part)
    suffix, whole_suffix, axes = _slices(plan, part)
    whole = array.whole
    value = replace(
        whole,
        code=whole.code + suffix,
        inline=whole.inline and f"({whole.inline}){whole_suffix}",
        axes=axes,
        is_view=bool(axes),
    )
    if not axes and whole.kind.is_python:
        return replace(value, code=f"{value.code}.item()", inline=value.inline and f"{value.inline}.item()")
    return value


def store(plan: VectorPlan, part: Part, value: Value, *, is_masked: bool = True) -> None:
    array, mask = part.array, plan.mask if is_masked else None
    if not array.is_writable or not _is_sliceable(plan, part):
        raise Inapplicable("it writes to an index that it computes")
    array.accesses.append(Access(part.indices, tuple(plan.loops), True))
    suffix, _, axes = _slices(plan, part)
    plan.require_work(*(axis for axis in plan.loops if axis not in axes))
    if array.is_list and not suffix and not mask and not value.is_mixed and (value.kind.is_python or len(axes) == 1):
        new = plan.spread(value, axes)
        plan.require_work(*axes)
        copy = ".copy()" if new.is_view or new.code.isidentifier() else ""
        plan.emit(_in_place(array, array.whole.code, new) or f"{array.whole.code} = ({new.code}){copy}")
        array.whole = Value(array.whole.code, None, value.kind, bound=value.bound, error=value.error)
        return
    casts = _allow_storing(plan, array, value)
    target, source = array.whole.code + suffix, aligned(value, axes).code
    if mask:
        casting = ", casting='unsafe'" if casts else ""
        plan.emit(f"{plan.np}.copyto({target}, {source}, where={aligned(mask, axes).code}{casting})")
    else:
        target += "" if suffix.endswith("]") else "[:]"
        plan.emit(_in_place(array, target, value) or f"{target} = {source}")
    bound, error = array.whole.bound.join(value.bound, max), max(array.whole.error, value.error)
    array.whole = Value(array.whole.code, None, array.whole.kind, bound=bound, error=error)


def _in_place(array: Array, target: str, value: Value) -> str | None:
    """`x *= y` for `x = x * y`, which saves an array."""
    node = expression(value.code)
    if not isinstance(node, ast.BinOp) or not isinstance(node.op, ast.Add | ast.Sub | ast.Mult):
        return None
    is_update = ast.unparse(node.left) == target.removesuffix("[:]") and value.kind.dtype == array.whole.kind.dtype
    return ast.unparse(ast.AugAssign(expression(target), node.op, node.right)) if is_update else None  # type: ignore[arg-type]


def add_at(plan: VectorPlan, part: Part, value: Value) -> None:
    """`counts[bins[i]] += weight`, where iterations may hit the same element."""
    array, kind = part.array, part.array.whole.kind
    totals, is_bool = replace(array.whole, axes=tuple(plan.loops)), kind.dtype == "bool"
    if array.is_list or not array.is_writable or operators.common_kind(plan, totals, value) != kind or is_bool:
        raise Inapplicable("it adds to an element that it computes")
    array.accesses.append(Access(tuple(_as_value(plan, index) for index in part.indices), tuple(plan.loops), True))
    indices = [plan.selected(index, plan.loops).code for index in _checked_indices(plan, part, even_if_untaken=False)]
    amount = plan.selected(value, plan.loops) if value.axes else value
    plan.emit(f"{plan.np}.add.at({array.whole.code}, ({', '.join(indices)}), {amount.code})")
    array.whole = Value(array.whole.code, None, kind, error=value.error)


def windows(plan: VectorPlan, part: Part, first: Index, row: Axis) -> Value:
    array, whole = part.array, part.array.whole
    if part.indices or array.is_writable or array.is_list or whole.kind.is_python or whole.inline is None:
        raise Inapplicable("it takes slices of something that is not a plain array")
    assert first.axis
    plan.require_work(row, first.axis)
    code, inline = (
        f"{plan.np}.lib.stride_tricks.sliding_window_view({each}, {row.length})" for each in (whole.code, whole.inline)
    )
    view = Array(array.path, replace(whole, code=code, inline=inline), (array.shape[0] - row.length + 1, row.length))
    return load(plan, Part(view, (first, Index(row, Linear()))))


def with_row(plan: VectorPlan, part: Part, row: Axis) -> Part:
    """`matrix[i]` as a value: all the elements of its last axis."""
    if len(part.shape) != 1 or part.array.whole.kind.is_python:
        raise Inapplicable("it uses a whole array where a number is needed")
    if plan.resolved(part.shape[0] - row.stop) != Linear():
        plan.require_equal(part.shape[0], row.stop)
    return part.at(Index(row, Linear()))


def _is_sliceable(plan: VectorPlan, part: Part) -> bool:
    if not all(isinstance(index, Index) for index in part.indices):
        return False
    moving = [(index.axis, index.offset) for index in part.indices if isinstance(index, Index) and index.axis]
    starts = {axis: plan.resolved(axis.start + offset) for axis, offset in moving}
    return len(starts) == len(moving) and all(start.terms or start.constant >= 0 for start in starts.values())


def _slices(plan: VectorPlan, part: Part) -> tuple[str, str, tuple[Axis, ...]]:
    """The text that follows the array's name, in the new code and in a guard, and the axes of the result."""
    texts, axes, in_block = [], [], {}
    for index, size in zip(part.indices, part.array.shape, strict=True):
        assert isinstance(index, Index)
        if index.axis:
            axes.append(index.axis)
            texts.append(_slice(plan, index.axis, index.offset, size))
            if plan.blocks and plan.blocks.axis is index.axis:
                in_block[len(texts) - 1] = ":".join(str(edge + index.offset) for edge in plan.span(index.axis))
            continue
        known = plan.resolved(index.offset)
        if not known.terms and known.constant < 0 and not (part.array.is_writable or part.array.is_by_label):
            plan.require_at_least(size, index.offset * -1)
        else:
            plan.require_at_least(index.offset, Linear())
            plan.require_at_least(size, index.offset + 1)
        texts.append(str(index.offset))
    ordered = sorted(axes, key=lambda axis: axis.depth)
    turn = ""
    if axes != ordered:
        turn = ".T" if axes == ordered[::-1] else f".transpose{tuple(map(axes.index, ordered))}"
    if len(axes) > 1:
        plan.require_work(*axes)
    keys = [in_block.get(place, text) for place, text in enumerate(texts)]
    return _subscript(keys) + turn, _subscript(texts) + turn, tuple(ordered)


def _subscript(keys: list[str]) -> str:
    while keys and keys[-1] == ":":
        keys = keys[:-1]
    return f"[{', '.join(keys)}]" if keys else ""


def _slice(plan: VectorPlan, axis: Axis, offset: Linear, size: Linear) -> str:
    low, high = axis.start + offset, axis.stop + offset
    plan.require_at_least(low, Linear())
    anchor = high - plan.resolved(high).constant if plan.resolved(high).terms else high
    is_as_long = plan.seen(size - anchor) == 0 and (plan.seen(size - high) or 0) >= 0
    if plan.resolved(size - high).terms and is_as_long:
        plan.require_equal(size, anchor)
    plan.require_at_least(size, high)
    spare = plan.resolved(size - high)
    text = f"{low if low != Linear() else ''}:{high if spare.terms else -spare.constant or ''}"
    if text != ":" or axis.depth == ROW_DEPTH:
        plan.require_work(axis)
    return text


def _as_value(plan: VectorPlan, index: "Index | Value") -> Value:
    return loop_variable(plan, index) if isinstance(index, Index) else index


def _checked_indices(plan: VectorPlan, part: Part, *, even_if_untaken: bool) -> list[Value]:
    indices = [_as_value(plan, index) for index in part.indices]
    for index, size in zip(indices, part.array.shape, strict=True):
        if not index.kind.is_integer or index.kind == BOOL or part.array.is_by_label:
            raise Inapplicable("it uses an index that is not an integer position")
        plan.require_everywhere(f"({{0}} >= -({size})) & ({{0}} < {size})", index, even_if_untaken=even_if_untaken)
    return indices


def _gathered(plan: VectorPlan, part: Part) -> Value:
    indices = _checked_indices(plan, part, even_if_untaken=True)
    whole, axes = part.array.whole, axes_of(indices)
    if not axes:
        raise Inapplicable("it uses an index that it computes outside the loop")
    plan.require_room(axes)
    template = f"{{}}[{', '.join(['{}'] * len(indices))}]"
    return fill(template, whole.kind, axes, whole, *(aligned(index, axes) for index in indices), bound=whole.bound)


def _allow_storing(plan: VectorPlan, array: Array, value: Value) -> bool:
    """Returns whether the value is cast to another kind of number."""
    target: ScalarKind = array.whole.kind
    if not array.is_list:
        promote(value.kind, ScalarKind("float64"))
    elif value.kind != target or value.is_mixed:
        raise Inapplicable("it leaves numbers of different types in a list")
    plan.require_storable(value)
    if target.is_float or value.kind.dtype in ("bool", target.dtype):
        return False
    operators.require_exact(value)
    least, most = target.limits if target.is_integer else (0, 0)
    if target.is_integer and not (value.constant is not None and least <= value.constant <= most):
        # A scalar that does not fit raises an error, and an array of them wraps.
        in_range = combine(f"({{0}} >= {max(least, -(2**53))}) & ({{0}} <= {min(most, 2**53)})", BOOL, value)
        plan.require_everywhere("{}", in_range)
        plan.computes_untaken_branches |= plan.mask is not None
    return True
