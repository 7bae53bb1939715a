"""Where and how a `RunRequest` runs."""

import os
from collections.abc import Sequence
from pathlib import Path

from heatline.errors import HeatlineError
from heatline.lsp.messages import RunRequest
from heatline.profiles.model import Profile
from heatline.rewrite.interface import Launch


def root_of(request: RunRequest, folders: Sequence[Path]) -> Path:
    """The given root, else the workspace folder that holds the script, else the script's own folder."""
    if request.root:
        return Path(request.root).absolute()
    script = Path(request.script or "")
    if script.is_absolute():
        return max((folder for folder in folders if script.is_relative_to(folder)), default=script.parent)
    return folders[0] if folders else Path.cwd()


def working_directory(request: RunRequest, root: Path) -> Path:
    if bool(request.script) == bool(request.module):
        raise HeatlineError("usage", "nothing to run: give either a script or a module")
    cwd = root / (request.cwd or "")
    if not cwd.is_dir():
        raise HeatlineError("not-found", f"the working directory {cwd} does not exist", "create it or choose another")
    return cwd


def tools_folder(python: Path) -> str | None:
    """What activating the interpreter's environment would put on PATH."""
    prefix = python.parent.parent
    is_environment = any(os.path.exists(prefix / marker) for marker in ("pyvenv.cfg", "conda-meta"))
    return str(python.parent) if is_environment and os.path.isfile(python) else None


def launch_of(request: RunRequest, root: Path) -> Launch:
    """The program as a run starts it."""
    from heatline.record import interpreter  # it loads the recorder's parts, which showing a profile does not need

    cwd = working_directory(request, root)
    if request.script and not (cwd / request.script).exists():
        raise HeatlineError("not-found", f"there is no script at {cwd / request.script}", "profile the program again")
    is_path = request.python is not None and bool(os.path.dirname(request.python))
    python = interpreter.choose(str(cwd / os.path.expanduser(request.python or "")) if is_path else request.python)
    interpreter.check_for_rewrites(python)
    environment = os.environ | request.env | {"PWD": str(cwd)}
    if request.python and (tools := tools_folder(Path(python))):
        environment["PATH"] = tools + os.pathsep + environment.get("PATH", os.defpath)
    program = [str(cwd / request.script)] if request.script else ["-m", str(request.module)]
    return Launch(python, (*program, *request.args), str(cwd), environment)


def request_without_arguments(profile: Profile) -> RunRequest:
    """All that a profile says about its command."""
    if profile.program == "-c":
        raise HeatlineError(
            "cannot-run-again", "this profile is of `python -c`, which cannot be run again", "profile a script"
        )
    module = profile.program.removeprefix("-m ")
    return RunRequest(script=profile.program) if module == profile.program else RunRequest(module=module)
