"""Where and how a `RunRequest` runs."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from heatline.errors import HeatlineError
from heatline.lsp.messages import PreparedRun, RunRequest
from heatline.profiles.model import Profile
from heatline.record import identity, interpreter
from heatline.record.background import BackgroundRun
from heatline.record.handover import Handover
from heatline.record.options import Program, RunOptions
from heatline.rewrite.interface import Launch

_SKIPS_THE_RECORDER = re.compile(r"-[bBdiOPqRsuvx]*[IES]")  # it starts through PYTHONPATH and `site`
_SHARED_WITH_OPTIONS = (
    "cpu_only",
    "no_gpu",
    "trace",
    "ray",
    "variables",
    "retainers",
    "profile_all",
    "profile_only",
    "profile_exclude",
)


class EditorRun(BackgroundRun):
    def __init__(self, request: RunRequest, root: Path, check_folder: Path | None = None) -> None:
        """With a `check_folder`, it captures inputs for the optimiser."""
        program, cwd = _program_and_folder(request, root)
        if check_folder:
            chosen: dict[str, Any] = {"capture_into": str(check_folder), "cpu_only": True, "no_gpu": True}
        else:
            chosen = {name: getattr(request, name) for name in _SHARED_WITH_OPTIONS}
        words = [*request.python_args, *request.args, *filter(None, [request.workload])]
        self.arguments_id = chosen["arguments_id"] = identity.new_arguments_id(words)
        options = RunOptions(
            program=program, python=request.python or None, root=str(root), off=request.start_paused, **chosen
        )
        super().__init__(options, cwd, request.env)
        self.request = request

    @property
    def prepared(self) -> PreparedRun:
        return PreparedRun(self.id, self.title, self.command, str(self.profile_path), self.arguments_id)


def root_of(request: RunRequest, folders: Sequence[Path]) -> Path:
    """The given root, else the workspace folder that holds the script, else the script's own folder."""
    if request.root:
        return Path(request.root).absolute()
    script = Path(request.script or "")
    if script.is_absolute():
        return max((folder for folder in folders if script.is_relative_to(folder)), default=script.parent)
    return folders[0] if folders else Path.cwd()


def _program_and_folder(request: RunRequest, root: Path) -> tuple[Program, Path]:
    if bool(request.script) == bool(request.module):
        raise HeatlineError("usage", "nothing to run: give either a script or a module")
    cwd = root / (request.cwd or "")
    if not cwd.is_dir():
        raise HeatlineError("no-folder", f"the working directory {cwd} does not exist", "create it or choose another")
    if option := next(filter(_SKIPS_THE_RECORDER.match, request.python_args), None):
        problem = f"the interpreter's option {option} keeps the recorder from starting"
        raise HeatlineError("isolated", problem, "take it out of pythonArgs")
    arguments = tuple(request.args), tuple(request.python_args)
    if request.script:
        return Program("script", str(cwd / request.script), *arguments), cwd
    return Program("module", str(request.module), *arguments), cwd


def launch_of(request: RunRequest, root: Path) -> Launch:
    """The program as a run starts it."""
    program, cwd = _program_and_folder(request, root)
    if request.script and not (cwd / request.script).exists():
        raise HeatlineError("not-found", f"there is no script at {cwd / request.script}", "profile the program again")
    is_path = request.python is not None and bool(os.path.dirname(request.python))
    python = interpreter.choose(str(cwd / os.path.expanduser(request.python or "")) if is_path else request.python)
    interpreter.check_for_rewrites(python)
    options = RunOptions(program=program, python=request.python and python)
    environment = Handover(options, str(cwd), request.env).program_environment()
    return Launch(
        python, tuple(program.interpreter_arguments()), str(cwd), environment, python_options=program.python_options
    )


def request_without_arguments(profile: Profile) -> RunRequest:
    """All that a profile says about its command."""
    if profile.program == "-c":
        raise HeatlineError(
            "cannot-run-again", "this profile is of `python -c`, which cannot be run again", "profile a script"
        )
    module = profile.program.removeprefix("-m ")
    return RunRequest(script=profile.program) if module == profile.program else RunRequest(module=module)
