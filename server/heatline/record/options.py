"""What the user asks of a run, whichever front end they ask through."""

import os
from typing import Literal

from msgspec import Struct

from heatline.errors import HeatlineError
from heatline.profiles.model import Metric

RecorderChoice = Literal["auto", "native", "portable"]


class Program(Struct, frozen=True):
    kind: Literal["script", "module", "command"]
    target: str  # the path, the module's name or the code
    arguments: tuple[str, ...] = ()
    python_options: tuple[str, ...] = ()  # such as `-O`; they come before `interpreter_arguments`

    @property
    def label(self) -> str:
        """Without the arguments, which may hold secrets."""
        return {"script": self.target, "module": f"-m {self.target}", "command": "-c"}[self.kind]

    @property
    def stem(self) -> str:
        """A name for its profile."""
        if self.kind == "script":
            return os.path.basename(os.path.abspath(self.target)).removesuffix(".py") or "program"
        return self.target.replace(os.sep, ".") if self.kind == "module" else "command"

    def interpreter_arguments(self) -> list[str]:
        flags = {"script": ["--"] if self.target.startswith("-") else [], "module": ["-m"], "command": ["-c"]}
        return [*flags[self.kind], self.target, *self.arguments]

    def check(self) -> None:
        if self.kind != "script":
            return
        if not os.path.exists(self.target):
            raise HeatlineError(
                "not-found", f"there is no script at {self.target}", "check the path, or use -m for a module"
            )
        if not os.access(self.target, os.R_OK):
            raise HeatlineError(
                "cannot-read", f"cannot read the script {self.target}: permission denied", "check its permissions"
            )
        if os.path.isdir(self.target) and not os.path.exists(os.path.join(self.target, "__main__.py")):
            raise HeatlineError("not-found", f"{self.target} is a folder without a __main__.py", "name a script in it")


class RunOptions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Those that `heatline run` has as flags are named as there."""

    program: Program
    output: str | None = None  # with None, a session saves nothing
    is_output_named: bool = True  # by the user; else `record.destination` may choose a path beside it
    python: str | None = None
    root: str | None = None
    recorder: RecorderChoice = "auto"
    cpu_only: bool = False
    no_gpu: bool = False
    cpu_sampling_rate: float | None = None  # in seconds
    allocation_sampling_window: float | None = None  # in bytes
    omitted: tuple[Metric, ...] = ()
    off: bool = False
    profile_interval: float | None = None
    profile_all: bool = False
    profile_only: tuple[str, ...] = ()
    profile_exclude: tuple[str, ...] = ()
    marks: bool = False
    variables: bool = False
    retainers: bool = False
    ray: bool = False
    trace: bool = False
    trace_after: float | None = None
    capture_into: str | None = None  # the optimiser's check folder
    arguments_id: str | None = None  # if the front end has worked it out; see `record.identity`

    @property
    def is_traced(self) -> bool:
        return self.trace or bool(self.trace_after)
