"""What a front end leaves in the run folder for `heatline run --run-folder`, which deletes it as it reads it.

An editor expands `${...}` in a terminal's arguments and environment, and may show or store them. So the program's
arguments and environment travel in this private file instead.
"""

import os
from pathlib import Path

import msgspec

from heatline.errors import HeatlineError
from heatline.record import interpreter
from heatline.record.options import RunOptions

FILE = "handover.json"


class Handover(msgspec.Struct):
    options: RunOptions
    cwd: str
    environment: dict[str, str | None] = {}  # None takes an inherited variable away

    def program_environment(self) -> dict[str, str]:
        """As if a shell had entered the folder, and had activated the environment of the chosen Python."""
        changed = {**os.environ, **self.environment, "PWD": self.cwd}
        variables = {name: value for name, value in changed.items() if value is not None}
        if self.options.python and (tools := interpreter.tool_folders(os.path.join(self.cwd, self.options.python))):
            variables["PATH"] = os.pathsep.join([*tools, variables.get("PATH", os.defpath)])
        return variables


def take(run_folder: Path) -> RunOptions:
    """This process takes on the program's folder and environment."""
    try:
        handover = msgspec.json.decode((run_folder / FILE).read_bytes(), type=Handover)
        (run_folder / FILE).unlink()
    except FileNotFoundError:
        raise HeatlineError("run-is-over", "this run is over", "start another from the editor") from None
    try:
        os.chdir(handover.cwd)
        os.environ.update(wanted := handover.program_environment())
        for name in handover.environment.keys() - wanted.keys():
            os.environ.pop(name, None)
    except (OSError, ValueError) as error:
        raise HeatlineError("cannot-start", f"cannot start the run: {error}") from error
    return handover.options
