"""What a front end gives to the optimiser, and what it gets back."""

import enum
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from heatline.profiles.rows import LineRow


@dataclass(frozen=True)
class Overlay:
    """Libraries that the program's environment lacks. Only replays find them, after the program's own."""

    folder: str
    libraries: frozenset[str]


@dataclass(frozen=True)
class Launch:
    """How to run the program, or a test, that reaches the code."""

    python: str
    arguments: tuple[str, ...]  # the interpreter's: a script or `-m module`, then the program's own
    cwd: str
    environment: Mapping[str, str] = field(repr=False)  # all of it
    overlay: Overlay | None = None
    python_options: tuple[str, ...] = ()  # they come before the arguments

    def lacks(self, libraries: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(self.overlay.libraries.intersection(libraries))) if self.overlay else ()


class Consent(enum.Enum):
    RUN_PROGRAM = enum.auto()  # the detail is the command
    SEND_SOURCE = enum.auto()  # the detail is the host; asked only for a remote one
    RUN_MODEL_CODE = enum.auto()  # the detail is the code


class Cancelled(Exception):
    """The user cancelled, or did not allow the program to run."""


@dataclass(frozen=True)
class Supervisor:
    """The optimiser calls these on its own thread. The defaults suit a user who typed the command."""

    report: Callable[[str], None] = lambda step: None
    allows: Callable[[Consent, str], bool] = lambda consent, detail: True
    cancelled: threading.Event = field(default_factory=threading.Event)

    def check(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled


@dataclass(frozen=True)
class Spot:
    """A line to speed up, by its number in the file as it is on disk."""

    file: str
    line: int
    figures: Mapping[int, LineRow]  # the profile's rows for that file, by the same numbers
    run_s: float | None = None  # the length of the profiled run


@dataclass(frozen=True)
class Ran:
    """How the program's one run went."""

    failure: str | None = None  # such as "exit status 3"
    spots: Sequence[Spot] | None = None  # from its own profile, in place of those that were given
    command_for: Callable[[str, int], str] = lambda file, line: f"heatline optimize --line {file}:{line}"


RunProgram = Callable[[Path], Ran]
"""Runs the program to its own end, with `record.capturing.Capturing` for this folder. It may raise Cancelled."""


@dataclass(frozen=True)
class Edit:
    """Lines `start` up to `stop`, counted from 0, become `lines`. Lines have no line ends."""

    start: int
    stop: int
    lines: tuple[str, ...]
    rank: int = 0  # among those that insert at one place, the lowest comes first

    @property
    def growth(self) -> int:
        return len(self.lines) - (self.stop - self.start)


@dataclass(frozen=True, kw_only=True)
class Rewrite:
    headline: str  # such as "Vectorise this loop: 84× faster, same results on 37 inputs"
    evidence: tuple[str, ...]  # sentences; for an unchecked one, why it could not be checked
    origin: Literal["rule", "model"]
    checked: bool
    rounds: bool = False  # floats differ in their last digits
    old_text: str  # the whole file, with "\n" line ends
    edits: tuple[Edit, ...]  # in rising order
    speedup: float | None = None
    inputs: int | None = None
    branches: int | None = None  # of both versions
    branches_covered: int | None = None
    memory_before: int | None = None
    memory_after: int | None = None
    largest_difference: float | None = None  # relative; 0 if all floats were equal
    import_s: float | None = None  # in each run: to import and start a library that the program did not have
    compile_s: float | None = None  # in the first run, and after each edit of the file
    saved_s: float | None = None  # of a run, after `import_s`
    run_speedup: float | None = None  # expected, for the whole run
    assumptions: tuple[str, ...] = ()  # it is right only where these hold
    needs: tuple[str, ...] = ()  # libraries that the program's environment lacks
    short: "Rewrite | None" = None  # the same without its guards


RefusalCode = Literal[
    "missing-library", "not-captured", "failed-check", "uncheckable", "obstacle", "rule-fault", "no-rule"
]
"""From the one that is nearest to a rewrite to the one that is farthest."""


@dataclass(frozen=True)
class Refusal:
    origin: Literal["rule", "model"]
    reason: str
    code: RefusalCode = "failed-check"
    library: str | None = None  # the one that is missing


@dataclass
class Outcome:
    file: str
    first_line: int
    last_line: int
    rewrite: Rewrite | None = None
    refusals: list[Refusal] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # the hot lines that it is for, which may be in a helper


def merged(edits: Iterable[Edit]) -> tuple[Edit, ...]:
    """In rising order, and each once. Those that insert at one place keep their order, within a rank."""
    return tuple(sorted(dict.fromkeys(edits), key=lambda edit: (edit.start, edit.stop, _attachment(edit), edit.rank)))


def _attachment(edit: Edit) -> int:
    """Indented lines go on with the block above them, and a decorator belongs to the function below it."""
    code = [line for line in edit.lines if line.strip() and not edit.rank]
    return -1 if code and code[0][0].isspace() else int(bool(code) and code[-1].startswith("@"))


def apply_edits(text: str, edits: Sequence[Edit]) -> str:
    lines = text.split("\n")
    for edit in reversed(edits):
        lines[edit.start : edit.stop] = edit.lines
    return "\n".join(lines)
