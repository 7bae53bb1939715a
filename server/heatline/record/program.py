"""The program that the user asked to profile."""

import os
from typing import Literal

from msgspec import Struct

from heatline.errors import HeatlineError


class Program(Struct, frozen=True):
    kind: Literal["script", "module", "command"]
    target: str  # the path, the module's name or the code
    arguments: tuple[str, ...] = ()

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
