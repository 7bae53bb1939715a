"""Check rewrites that need Numba although the program's environment lacks it. That environment is never changed."""

import dataclasses
import importlib.util
import os
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from heatline.agent.probe import PACKAGES_FOLDER
from heatline.errors import HeatlineError
from heatline.present.words import command_line
from heatline.rewrite.interface import Launch, Overlay, Supervisor
from heatline.rewrite.verify import processes

_POLL_S = 0.05
_MARK = "heatline:"
_VERSIONS = f"""
import sys
from importlib import metadata, util
for name in filter(util.find_spec, sys.argv[1:]):
    print("\\n{_MARK}", name, next((each.version for each in metadata.distributions(name=name)), ""))
"""
# A replay may write no bytecode, and without it the time to import would count far too heavily against a rewrite.
_FIRST_USE = """
import py_compile, sys
sys.path.append(sys.argv[1])
import numba, numpy
numba.njit(lambda values: values.sum())(numpy.ones(1))
for file in {str(vars(module).get("__file__")) for module in list(sys.modules.values())}:
    if file.startswith(sys.argv[1]) and file.endswith(".py"):
        py_compile.compile(file)
"""
_PIP_OPTIONS = (
    "--only-binary=:all:", "--no-compile", "--no-cache-dir", "--no-user", "--no-input", "--no-warn-conflicts",
    "--disable-pip-version-check",
)  # fmt: skip
_REDIRECTING = ("PIP_PREFIX", "PIP_ROOT", "PIP_REQUIRE_VIRTUALENV", "PYTHONPYCACHEPREFIX")


def with_numba(launch: Launch, folder: Path, supervisor: Supervisor) -> Launch:
    """Installs it under `folder`, unless the program has it."""
    installed = versions(launch, ["numba", "numpy", "pip"], supervisor)
    if "numba" in installed:
        return launch
    supervisor.report("installing Numba into a temporary folder")
    target = str(folder / "overlay" / PACKAGES_FOLDER)
    pip = [launch.python, "-m", "pip"] if "pip" in installed else [*_own_pip(), "--python", launch.python]
    # Replays import the program's own NumPy, so this has to be a Numba that works with it.
    held = [f"numpy=={installed['numpy'].partition('+')[0]}"] if installed.get("numpy") else []
    for command in (
        [*pip, "install", *_PIP_OPTIONS, "--target", target, "numba", *held],
        [launch.python, "-c", _FIRST_USE, target],
    ):
        status, lines = _run(command, launch.environment, supervisor, folder)
        if status:
            cause = next((line for line in lines if line.startswith("ERROR")), lines[-1] if lines else "it failed")
            raise HeatlineError(
                "cannot-install",
                f"cannot set up {' with '.join(['Numba', *held])} in a temporary folder ({cause[:200]})",
                "check that pip can reach your package index, and that Numba supports your Python and NumPy",
            )
    return dataclasses.replace(launch, overlay=Overlay(target, frozenset({"numba", "numpy"} - installed.keys())))


def versions(launch: Launch, libraries: Sequence[str], supervisor: Supervisor) -> dict[str, str]:
    """Of those that the program can import. One that does not tell its version has an empty one."""
    _, lines = _run([launch.python, "-c", _VERSIONS, *libraries], launch.environment, supervisor)
    return {words[1]: "".join(words[2:]) for words in map(str.split, lines) if words[0] == _MARK}


def install_command(python: str, libraries: Sequence[str]) -> str:
    """What the user would type, with the tool that made the interpreter's environment."""
    folder = Path(python).parent
    if prefix := next((each for each in (folder, folder.parent) if (each / "conda-meta").is_dir()), None):
        words = ["conda", "install", "--prefix", str(prefix)]
    elif (settings := folder.parent / "pyvenv.cfg").is_file() and b"\nuv = " in settings.read_bytes():
        words = ["uv", "pip", "install", "--python", python]
    elif settings.is_file() and not any(folder.glob("pip*")):
        words = ["pip", "--python", python, "install"]
    else:
        words = [python, "-m", "pip", "install"]
    return command_line([*words, *libraries])


def _own_pip() -> list[str]:
    """That of Heatline's environment, or else the one that comes with its Python."""
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    bundle = importlib.util.find_spec("ensurepip")
    for wheel in Path(bundle.origin).parent.glob("_bundled/pip-*.whl") if bundle and bundle.origin else ():
        return [sys.executable, os.path.join(wheel, "pip")]
    raise HeatlineError("cannot-install", "neither the program's Python nor Heatline's has pip", "add it to one")


def _run(
    command: list[str], environment: Mapping[str, str], supervisor: Supervisor, folder: Path | None = None
) -> tuple[int, list[str]]:
    """Returns the exit status and the output. It runs in an empty folder, so no file can stand in for a module."""
    with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
        kept = {name: value for name, value in environment.items() if name not in _REDIRECTING}
        kept = processes.with_temporary_folder(kept, scratch) | {"PYTHONDONTWRITEBYTECODE": "1"}
        with Path(scratch, "output").open("w+b") as output:
            with processes.started(command, cwd=scratch, env=kept, stdout=output, stderr=output) as process:
                while (status := process.poll()) is None:
                    supervisor.check()
                    time.sleep(_POLL_S)
            output.seek(0)
            return status, [line for line in output.read().decode(errors="replace").splitlines() if line.strip()]
