"""The vectorised code as it is built: its statements, and the conditions under which it equals the loop."""

import ast
import contextlib
import itertools
import math
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from heatline.rewrite.candidate import Digits, Inapplicable, Names, expression
from heatline.rewrite.interface import Edit
from heatline.rewrite.observed import Captured
from heatline.rewrite.regions import CodeRegion
from heatline.rewrite.rules.vector import conditions
from heatline.rewrite.rules.vector.conditions import Purpose
from heatline.rewrite.rules.vector.kinds import BOOL, INT, ScalarKind
from heatline.rewrite.rules.vector.linear import Linear
from heatline.rewrite.rules.vector.values import ROW_DEPTH, Axis, Bound, Value, aligned, combine, fill

LARGEST_INT64, LARGEST_EXACT_FLOAT = 2**63 - 1, 2**53
_LONGEST_POSSIBLE = 2**40
_MOST_BROADCAST_ELEMENTS = 50_000_000
_INTEGER_OPERATORS: dict[type, Callable[[int, int], int]]
_INTEGER_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}


class MayOverflow(Inapplicable):
    """Tighter limits on the inputs may help."""


class TooLarge(Inapplicable):
    """Blocks may help."""


@dataclass(frozen=True)
class Blocks:
    """The outermost loop, taken a block at a time so that temporary arrays stay in the cache."""

    axis: Axis
    begin: str
    end: str
    size: int


class VectorPlan:
    def __init__(self, region: CodeRegion, captured: Captured, *, digits: Digits, headroom: int) -> None:
        self.region = region
        self.observed = captured.observed
        self.names = Names(region, captured)
        self.digits = digits
        self.exact = digits is not Digits.ROUNDED
        self.has_plain_squares = False
        self.loops: list[Axis] = []
        self.mask: Value | None = None
        """Which iterations reach the statement that is being translated."""
        self.conditions: dict[str, Purpose] = {}
        self.gaps: dict[str, Linear] = {}
        """For each condition that compares sizes, the number that it holds to be at least 0."""
        self.rooms: dict[str, Sequence[Axis]] = {}
        """Each test that a new array is small enough, with its axes."""
        self.held: list[Sequence[Axis]] = []
        """The axes of the arrays that exist already."""
        self.inlines: dict[str, str | None] = {}
        """Of the temporaries."""
        self.has_staged_guard = False
        self.triangles: dict[Axis, Axis] = {}
        """Each inner loop that stays on one side of the diagonal, with its outer one."""
        self.definitions: list[Edit] = []
        self.elsewhere: list[Edit] = []
        self.relies_on: list[ast.FunctionDef] = []
        self.statements: list[tuple[str | None, str]] = []
        """Code, each with the temporary that it only defines."""
        self.before: list[tuple[str | None, str]] = []
        self.after: list[tuple[str | None, str]] = []
        self.blocks: Blocks | None = None
        self.largest_array = 0
        """In elements, on the captured input."""
        self.outermost_length = 0
        self.loop_names: dict[tuple[Axis, Linear], tuple[str, bool]] = {}
        self.loop_values: dict[tuple[Axis, Linear], Value] = {}
        self.equals: dict[str, Linear] = {}
        self.seen_integers: dict[str, int] = {}
        self.computes_untaken_branches = False
        self._captured = captured
        self._headroom = headroom
        self._inner_axes: list[Axis] = []
        self._shared: dict[str, str] = {}

    def keeps_order(self, kind: ScalarKind) -> bool:
        """Whether floats must be added in the loop's order. Single precision drifts visibly in any other."""
        return kind.is_float and (self.exact or kind.dtype == "float32")

    def anew(self) -> "VectorPlan":
        return VectorPlan(self.region, self._captured, digits=self.digits, headroom=self._headroom)

    @property
    def np(self) -> str:
        return self.names.library("numpy")

    def is_in_blocks(self, axis: Axis) -> bool:
        return self.blocks is not None and axis is self.blocks.axis

    def inner_axes(self, shape: Sequence[Linear]) -> tuple[Axis, ...]:
        """For an iteration's array of this shape. As in broadcasting, dimensions pair up from the last."""
        return tuple(self._inner_axis(depth, size) for depth, size in enumerate(shape, ROW_DEPTH + 1 - len(shape)))

    def _inner_axis(self, depth: int, length: Linear) -> Axis:
        for axis in self._inner_axes:
            if axis.depth == depth and self.seen(length - axis.length) == 0:
                self.require_equal(length, axis.length)
                return axis
        self._inner_axes.append(Axis(depth, Linear(), length))
        return self._inner_axes[-1]

    def product(self, first: Linear, second: Linear) -> Linear:
        if not (first.terms and second.terms):
            return first * second.constant if first.terms else second * first.constant
        result = first * second.constant + (second - second.constant) * first.constant
        for (left, a), (right, b) in itertools.product(first.terms, second.terms):
            result += Linear.of(f"({' * '.join(sorted((left, right)))})") * (a * b)
        return result

    def span(self, axis: Axis) -> tuple[Linear, Linear]:
        """The iterations that one pass of the new code covers. Guards are always about all of them."""
        if self.blocks and axis is self.blocks.axis:
            return Linear.of(self.blocks.begin), Linear.of(self.blocks.end)
        return axis.start, axis.stop

    def require(self, condition: str, purpose: Purpose = conditions.FRAME) -> None:
        self.conditions.setdefault(condition, purpose)

    def require_everywhere(self, template: str, *operands: Value, purpose: Purpose = conditions.FITS) -> None:
        """Keep to the loop any input for which some iteration would fail this test, and so raise an error."""
        test = combine(template, BOOL, *operands)
        if self.mask and test.axes:
            self.computes_untaken_branches = True
            if (
                self.mask.inline
                and test.inline
                and conditions.implies(expression(self.mask.inline), expression(test.inline))
            ):
                return
            test = ~self.mask | test
        if test.inline is None:
            raise Inapplicable("an operation that can fail depends on what the loop has just written")
        if math.prod(self.seen(axis.length) or 0 for axis in test.axes) > _MOST_BROADCAST_ELEMENTS:
            raise Inapplicable("a test that no iteration raises an error would need too much memory")
        self.require_work(*test.axes)
        self.require(f"({test.inline}).all()" if test.axes else test.inline, purpose)

    def require_somewhere(self, test: Value) -> None:
        if test.inline is None:
            raise Inapplicable("the type of its result depends on what the loop has just written")
        self.require(f"({test.inline}).any()" if test.axes else test.inline, conditions.SOME_MATCH)

    def require_at_least(self, larger: Linear, smaller: Linear) -> None:
        gap = self.resolved(larger - smaller)
        if not gap.terms and gap.constant < 0:
            raise Inapplicable("an index is out of range, or a row or window has too few or too many elements")
        is_length = len(gap.terms) == 1 and gap.terms[0][1] > 0 and self.is_length(gap.terms[0][0])
        if gap.terms and not (is_length and gap.constant >= 0):
            condition = conditions.at_least_zero(larger - smaller)
            self.gaps[condition] = larger - smaller
            self.require(condition, conditions.SIZE)

    def require_equal(self, size: Linear, other: Linear) -> None:
        """From here on, a term of `size` is known in terms of the rest."""
        if (gap := self.resolved(size - other)) == Linear():
            return
        self.require(f"{size} == {other}", conditions.SIZE)
        if codes := [code for code, factor in self.resolved(size).terms if factor == 1 and (code, 1) in gap.terms]:
            self.equals[codes[0]] = Linear.of(codes[0]) - gap

    def require_storable(self, value: Value) -> None:
        if value.kind == INT:
            self.require_within(value.bound, LARGEST_INT64)

    def require_work(self, *axes: Axis) -> None:
        for axis in axes:
            self.require_at_least(axis.length, Linear(1))

    def require_room(self, axes: Sequence[Axis]) -> None:
        """The loop needed no memory for what is now an array over all these axes."""
        self.largest_array = max(self.largest_array, math.prod(self.seen(axis.length) or 0 for axis in axes))
        if len(axes) < 2:
            return
        block = self.blocks.size if self.blocks and self.blocks.axis in axes else None
        lengths = [Linear(block) if block and axis.depth == 0 else axis.length for axis in axes]
        if math.prod(self.seen(length) or 0 for length in lengths) > _MOST_BROADCAST_ELEMENTS:
            raise TooLarge("broadcasting all its loops at once would need too much memory")
        if (not block or len(axes) > 2) and any(self.resolved(each).terms for each in lengths):
            factors = (f"({each})" for each in lengths if each != Linear(1))
            test = f"{' * '.join(factors)} <= 5 * 10**7"
            self.rooms[test] = tuple(axes)
            self.require(test, conditions.ROOM)

    def require_within(self, bound: Bound, limit: int) -> None:
        bits = self._captured.integer_bits
        limit = min(limit, 2 ** (bits - 1) - 1)
        if bound.free > limit:
            if bound.guarded > limit:
                raise MayOverflow(f"its integers could overflow NumPy's {bits} bits")
            for condition in bound.conditions:
                self.require(condition, conditions.SMALL_INTEGERS)

    def limit_for(self, magnitude: float) -> tuple[int, str]:
        """A round number, well above what was seen."""
        if not self._headroom:
            return (limit := 2 * int(magnitude) + 1), str(limit)
        digits = len(str(int(magnitude))) + len(str(self._headroom)) - 1
        return 10**digits, f"10**{digits}"

    def bound_of(self, number: Linear) -> Bound:
        number = self.resolved(number)
        bound = Bound.known(abs(number.constant))
        for code, factor in number.terms:
            limit, text = self.limit_for(abs(self.seen(Linear.of(code)) or 0))
            if self.is_length(code):
                own = Bound(_LONGEST_POSSIBLE, limit, (f"{code} <= {text}",))
            else:
                own = Bound(math.inf, limit, (f"abs({code}) <= {text}",))
            bound = bound.join(own.join(Bound.known(abs(factor)), operator.mul), operator.add)
        return bound

    @staticmethod
    def is_length(code: str) -> bool:
        return bool(re.fullmatch(r"len\([^()]*\)|[\w.]+\.shape\[\d\]", code))

    def resolved(self, number: Linear) -> Linear:
        return number.substituted(self.equals)

    def seen(self, number: Linear) -> int | None:
        """Its value when the region was captured."""
        number = self.resolved(number)
        total = number.constant
        for code, factor in number.terms:
            if (value := self._seen_in(expression(code))) is None:
                return None
            total += factor * value
        return total

    def _seen_in(self, node: ast.expr) -> int | None:
        if (code := ast.unparse(node)) in self.equals:
            return self.seen(Linear.of(code))
        match node:
            case ast.BinOp(left, op, right) if type(op) in _INTEGER_OPERATORS:
                first, second = self._seen_in(left), self._seen_in(right)
                if first is not None and second is not None and (second or not isinstance(op, ast.FloorDiv)):
                    return _INTEGER_OPERATORS[type(op)](first, second)
            case ast.UnaryOp(ast.USub(), inner) if (number := self._seen_in(inner)) is not None:
                return -number
            case ast.Constant(int(number)):
                return number
        return self.seen_integers.get(code)

    def integer(self, number: Linear) -> Value:
        known, value = self.resolved(number), Value(str(number), str(number), INT, bound=self.bound_of(number))
        return value if known.terms else replace(value, constant=known.constant, is_never_negative=known.constant > 0)

    def emit(self, code: str) -> None:
        self.statements.append((None, code))

    def temporary(self, wanted: str, value: Value, *, is_users_name: bool = False) -> Value:
        """Compute a value once, now. Each temporary is assigned only once, so no later one changes its meaning."""
        if re.fullmatch(r"[\w.]+", value.code) or (not value.axes and value.constant is not None):
            return value
        is_free = is_users_name and wanted not in self.inlines
        name = wanted if is_free else self.names.fresh(wanted)
        self.inlines[name] = value.inline
        self.statements.append((name, f"{name} = {value.code}"))
        return replace(value, code=name)

    def shared_temporary(self, wanted: str, value: Value) -> Value:
        """For a view of an array that nothing writes to, which every use can share."""
        if value.code not in self._shared:
            self._shared[value.code] = self.temporary(wanted, value).code
        return replace(value, code=self._shared[value.code])

    def spread(self, value: Value, axes: Sequence[Axis]) -> Value:
        """With one element for every iteration of these loops."""
        if value.axes == tuple(axes):
            return value
        self.require_work(*axes)
        self.require_room(axes)
        self.require_storable(value)
        template = f"{self.np}.broadcast_to({{0}}, {{1}})" if value.axes else f"{self.np}.full({{1}}, {{0}})"
        spans = (stop - start for start, stop in map(self.span, axes))
        shape = Value(", ".join(map(str, spans)), ", ".join(str(axis.length) for axis in axes), INT)
        spread = fill(template, value.kind, tuple(axes), aligned(value, axes), shape, bound=value.bound)
        return replace(spread, is_view=bool(value.axes), float_where=value.float_where, below=value.below)

    def selected(self, value: Value, axes: Sequence[Axis]) -> Value:
        """The values of the iterations that get here, in their order, as one flat array."""
        whole = self.spread(value, axes)
        if self.mask:
            flat = fill("{}[{}]", value.kind, tuple(axes[:1]), whole, self.spread(self.mask, axes))
        else:
            flat = whole if len(axes) == 1 else fill("{}.ravel()", value.kind, tuple(axes[:1]), whole)
        return replace(flat, bound=value.bound, is_mixed=value.is_mixed)

    def masked(self, test: Value) -> Value:
        """The iterations that get here and pass this test."""
        return self.mask & test if self.mask else test

    @contextlib.contextmanager
    def where(self, test: Value) -> Iterator[None]:
        outer, self.mask = self.mask, self.masked(test)
        try:
            yield
        finally:
            self.mask = outer
