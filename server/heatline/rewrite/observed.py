"""What a region's variables were seen to be."""

from msgspec import Struct, field


class Observed(Struct, frozen=True):
    type: str  # such as "list" or "numpy.ndarray"
    name: str | None = None  # of a module, or of a well-known function: "math.sqrt"
    shape: tuple[int, ...] = ()
    length: int | None = None  # of text, and of other collections that have no `shape`
    dtype: str | None = None  # of a data frame: that of its rows
    device: str | None = None  # of a tensor that is not in the host's memory
    items: tuple[str, ...] = ()  # the types in a collection or, if it has `rows`, in those
    rows: tuple[str, ...] = ()
    columns: "dict[str, Observed]" = {}  # of a data frame, or of a list of dictionaries
    # These two are data. They choose the limits of guards, and never go to a model.
    least: float | None = None
    most: float | None = None

    @property
    def magnitude(self) -> float:
        return max(abs(self.least or 0), abs(self.most or 0))


class Kind(Struct, frozen=True):
    """All the values of one type that were found in one place, such as the items of a list, described to any depth."""

    type: str  # also "character" for strings of one letter, "function", and "object" for one of the program's
    name: str | None = None  # of a function or a class; the dtype of an array
    line: int = 0  # the first of a function
    magnitude: float = 0  # of integers
    is_infinite: bool = False  # of floats: all of them are
    ndim: int = 0
    is_transposed: bool = False  # of an array: its rows do not follow each other in memory
    items: "tuple[Kind, ...]" = ()
    parts: "tuple[tuple[Kind, ...], ...]" = ()  # of short tuples
    fields: "dict[str, tuple[Kind, ...]]" = {}


class Kinds(Struct):
    local: dict[str, tuple[Kind, ...]] = {}
    shared: dict[str, tuple[Kind, ...]] = {}  # the globals
    unlike_math: list[str] = []  # NumPy's functions whose last bit differs from that of `math` on this machine


class SavedInput(Struct, frozen=True):
    file: str
    weight: float  # how many runs of the region it stands for


class Captured(Struct):
    """What one run of the program gave for a region."""

    captures: list[SavedInput] = []  # the first stands for most of the work
    runs: int = 0
    failure: str | None = None  # why there are no inputs to check it on
    is_missed: bool = False  # a run that looks for this region alone would capture it
    is_brief: bool = False  # it was entered too often to be watched
    observed: dict[str, Observed] = {}  # by name or chain of attributes, where its main statement starts
    shared: dict[str, Observed] = {}  # the globals that local variables hide there, but not from its helpers
    kinds: Kinds = field(default_factory=Kinds)
    loaded: list[str] = []  # libraries
    installed: list[str] = []
    integer_bits: int = 64  # of NumPy's default integer
    path: list[str] = []

    def type_of(self, path: str | None) -> str | None:
        return self.observed[path].type if path in self.observed else None
