"""Rows and columns of pandas' frames. The type of a cell depends on how the loop reaches it."""

import math
from dataclasses import dataclass, field
from typing import Literal

from heatline.rewrite.candidate import Inapplicable
from heatline.rewrite.observed import Observed
from heatline.rewrite.rules.vector.arrays import Array, Index, Part
from heatline.rewrite.rules.vector.kinds import INT, NUMBERS, OBJECT, TEXT, ScalarKind
from heatline.rewrite.rules.vector.linear import Linear
from heatline.rewrite.rules.vector.plan import LARGEST_INT64, VectorPlan
from heatline.rewrite.rules.vector.values import Bound, Value

_PYTHON_DTYPES = ("bool", "int64", "float64")


def require_plain_index(plan: VectorPlan, owner: str) -> None:
    plan.require(f"{owner}.index.equals({plan.names.library('pandas')}.RangeIndex(len({owner})))")


@dataclass(eq=False)
class FrameColumn:
    """A series: one of a frame's columns, or one on its own."""

    code: str
    owner: str
    seen: Observed
    dtype_code: str
    name: str = "values"
    _arrays: dict[ScalarKind, Array] = field(default_factory=dict)

    def as_python(self, plan: VectorPlan) -> Part:
        """As iteration, `itertuples` and `apply` give its cells."""
        if self.seen.dtype in ("str", "object"):
            return self._as(plan, OBJECT, "object")
        if self.seen.dtype not in _PYTHON_DTYPES:
            raise Inapplicable(f"{self.code} has dtype {self.seen.dtype}")
        return self._as(plan, ScalarKind(self.seen.dtype, True), "")

    def as_numpy(self, plan: VectorPlan, dtype: str | None = None) -> Part:
        """As indexing gives its cells or, with the dtype of whole rows, `iterrows`."""
        if self.seen.dtype not in NUMBERS:
            return self.as_python(plan)
        cast = "" if dtype in (None, self.seen.dtype) else "float" if dtype == "float64" else f"{plan.np}.{dtype}"
        return self._as(plan, ScalarKind(dtype or self.seen.dtype), cast)

    def by_label(self, plan: VectorPlan) -> Part:
        require_plain_index(plan, self.owner)
        part = self.as_numpy(plan)
        part.array.is_by_label = True
        return part

    def detach(self, plan: VectorPlan) -> None:
        """Before it is written: what was read of it must be each iteration's own cell, and must not change."""
        own_cell = Index(plan.loops[0], plan.loops[0].start * -1)
        for array in self._arrays.values():
            if any(access.indices != (own_cell,) for access in array.accesses):
                raise Inapplicable(f"an iteration uses a cell of {self.code} that another iteration writes")
            name = array.whole.code
            plan.before = [(n, f"{code}.copy()" if n == name else code) for n, code in plan.before]

    def _as(self, plan: VectorPlan, kind: ScalarKind, cast: str) -> Part:
        if kind not in self._arrays:
            plan.require(f"len({self.owner}) > 0")
            plan.require(f"{self.dtype_code} == {self.seen.dtype!r}")
            code = f"{self.code}.to_numpy({cast})"
            bound = Bound(1, 1)
            if kind == INT:
                limit, text = plan.limit_for(self.seen.magnitude)
                within = f"{self.code}.between(-{text}, {text}).all()"
                bound = Bound(math.nextafter(LARGEST_INT64, math.inf), limit, (within,))
            name = plan.names.fresh(self.name if self.name[:1].isalpha() else f"column_{self.name}")
            plan.before.append((name, f"{name} = {code}"))
            shape = (Linear.of(f"len({self.owner})"),)
            self._arrays[kind] = Array(self.code, Value(name, code, kind, bound=bound), shape)
        return Part(self._arrays[kind])


@dataclass(eq=False)
class DataFrame:
    path: str
    seen: Observed
    columns: dict[str, FrameColumn] = field(default_factory=dict)  # those that the loop reads
    written: set[str] = field(default_factory=set)

    @property
    def length(self) -> Linear:
        return Linear.of(f"len({self.path})")

    def column(self, plan: VectorPlan, name: str) -> FrameColumn:
        if name not in self.seen.columns or name in self.written:
            raise Inapplicable(f"it uses {name!r}, which is not a column that {self.path} starts with")
        plan.require(f"{self.path}.columns.is_unique")
        code, dtype_code = f"{self.path}[{name!r}]", f"{self.path}.dtypes.get({name!r})"
        return self.columns.setdefault(name, FrameColumn(code, self.path, self.seen.columns[name], dtype_code, name))

    def write(self, plan: VectorPlan, name: str, value: Value) -> None:
        """`frame.at[label, name] = value`, in a loop over all its rows."""
        column = self.seen.columns.get(name)
        if name in self.columns:
            self.columns[name].detach(plan)
        dtype = column.dtype if column else None
        is_number = value.kind.dtype in ("int64", "float64")
        as_floats = is_number and dtype in (None, "float64")  # a new column starts as NaN
        is_alike = (value.kind == TEXT and dtype in (None, "str", "object")) or value.kind.dtype == dtype == "int64"
        if name in self.written or not (as_floats or is_alike):
            raise Inapplicable(f"it writes values of another type to {name!r}")
        if needs_cast := value.kind.is_integer and as_floats:
            plan.require_everywhere("abs({} * 1.0) < 2**53", value)
        else:
            plan.require_storable(value)
        if plan.blocks:
            raise Inapplicable
        self.written.add(name)
        plan.require(f"len({self.path}) > 0")
        plan.require(f"{self.path}.columns.is_unique")
        plan.require(f"{self.path}.dtypes.get({name!r}) == {dtype!r}" if dtype else f"{name!r} not in {self.path}")
        cast = ".astype(object)" if value.kind == TEXT else ".astype(float)" if needs_cast else ""
        cells = f"({plan.selected(value, plan.loops).code}){cast}"
        if plan.mask:
            rows = plan.temporary("rows", plan.spread(plan.mask, plan.loops)).code
            plan.emit(f"if ({rows}).any():\n    {self.path}.loc[{rows}, {name!r}] = {cells}")
        else:
            plan.emit(f"{self.path}.loc[:, {name!r}] = {cells}")


@dataclass(frozen=True)
class Row:
    frame: DataFrame
    index: Index
    form: Literal["series", "tuple"]

    def cell(self, plan: VectorPlan, name: str) -> Part:
        column, dtype = self.frame.column(plan, name), self.frame.seen.dtype
        if self.form == "series":
            # A row is one array, so its cells take the dtype that holds them all.
            plan.require(f"{self.frame.path}.head(1).values.dtype == {dtype!r}")
            if dtype in NUMBERS:
                return column.as_numpy(plan, dtype).at(self.index)
        return column.as_python(plan).at(self.index)


@dataclass(frozen=True)
class RowLabel:
    """A row's entry in the index."""

    frame: DataFrame
    index: Index
