"""What a rule reports, of a profile or of a trace. A profile stores those of its trace, so fields are only added."""

from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct
from msgspec.structs import asdict, force_setattr

from heatline.present.units import NOT_MEASURED, format_microseconds
from heatline.present.words import joined

if TYPE_CHECKING:
    from heatline.source.syntax import Span

Cell = str | int | float | None


class Cost(Struct, frozen=True):
    """What was measured on the code. It is no estimate of what a change would save."""

    text: str  # such as "1.2 s of CPU time"
    share: float  # of the run's time without imports, of the capture's time or, for `bytes`, of the peak memory
    seconds: float | None = None
    bytes: int | None = None


class FunctionPlace(Struct, frozen=True, kw_only=True):
    """A Python function. Traces record which function ran, not which of its lines."""

    file: str
    line: int  # where the function starts; 1 for a module's own code
    last_line: int
    function: str
    precision: Literal["line", "function"] = "function"


class Finding(Struct, frozen=True, kw_only=True):
    rule: str
    title: str
    file: str = ""  # empty if a trace does not lead to the user's code
    line: int = 0
    last_line: int = 0
    cost: Cost = Cost(f"time {NOT_MEASURED}", 0)
    problem: str
    advice: str
    rewritable: bool = False  # a rule is likely to apply to this code, or a model is named
    needs_model: bool = False  # no rule is likely to apply, but a language model might rewrite it
    confidence: str | None = None  # of a leak: "high" or "medium"
    # Only a trace gives the rest. Its `place` and `time_us` decide the lines and the cost above.
    evidence: str = ""
    count: int | None = None
    time_us: float | None = None  # at stake
    share: float | None = None  # of the time that the capture covers
    saving_us: float | None = None  # an estimate, where the rule has one
    minor: bool = False  # under the rule's reporting threshold
    place: FunctionPlace | None = None  # the function of the user's with most of the time at stake
    columns: list[str] = []
    rows: list[list[Cell]] = []  # a table of what was flagged, the costliest first

    def __post_init__(self) -> None:
        for name in ("file", "line", "last_line") if self.place else ():
            force_setattr(self, name, getattr(self.place, name))
        if self.time_us is not None:
            text = f"{format_microseconds(self.time_us)} at stake"
            force_setattr(self, "cost", Cost(text, self.share or 0, self.time_us / 1e6))

    def __hash__(self) -> int:
        return hash((self.rule, self.file, self.line))

    @property
    def explanation(self) -> str:
        """The problem with its evidence, to show beside the code."""
        where = f"The trace names `{self.place.function}`, but not the line." if self.place else ""
        return joined([self.problem, self.evidence, where], " ")

    def replace(self, **changes: Any) -> "Finding":
        """Unlike msgspec's own, in some of its versions, this runs `__post_init__`."""
        return Finding(**asdict(self) | changes)

    def overlaps(self, other: "Finding") -> bool:
        return self.file == other.file and self.line <= other.last_line and other.line <= self.last_line


class Rule(Struct, frozen=True):
    code: str
    title: str

    def finding(self, **fields: Any) -> Finding:
        return Finding(rule=self.code, title=self.title, **fields)

    def at(self, span: "Span", cost: Cost, problem: str, advice: str, **flags: bool) -> Finding:
        lines = {"file": span.file, "line": span.first, "last_line": span.last}
        return self.finding(cost=cost, problem=problem, advice=advice, **lines, **flags)
