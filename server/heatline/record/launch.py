"""Prepare the environment in which `python script.py` starts the recorder by itself."""

import contextlib
import importlib.util
import os
import shutil
import time
from pathlib import Path

from heatline.agent import recorder
from heatline.errors import HeatlineError
from heatline.record import native, recorders
from heatline.record.recorders import Choice, Rates
from heatline.record.runfolder import RunFolder
from heatline.temporary import VARIABLE

_BOOT_FOLDER = "heatline-boot"
AGENT = Path(recorder.__file__).parent
_AGENT_PACKAGE = "_heatline_agent"


def prepare(
    folder: RunFolder, *, with_memory: bool, with_gpu: bool = True, rates: Rates = Rates(), choice: Choice = "auto"
) -> dict[str, str]:
    """Returns the program's environment: the one that this process was given, with one more PYTHONPATH entry."""
    boot = boot_folder(folder)
    if os.pathsep in str(boot):
        raise HeatlineError(
            "bad-temporary-folder",
            f"the run folder {folder.path} has {os.pathsep!r} in its path",
            f"set {VARIABLE} to another",
        )
    (boot / _AGENT_PACKAGE).mkdir(parents=True)
    _copy_compiled("sitecustomize.py", boot)
    with contextlib.suppress(OSError):  # on Windows, links take a privilege
        (boot / "link").symlink_to(AGENT / "sitecustomize.py")  # that file says why
        (boot / "link").replace(boot / "sitecustomize.py")
    for name in ("__init__.py", "recorder.py"):
        _copy_compiled(name, boot / _AGENT_PACKAGE)
    for name in ("journal", "portable"):
        shutil.copytree(AGENT / name, boot / _AGENT_PACKAGE / name, ignore=shutil.ignore_patterns("__pycache__"))
    options = recorders.options(choice, with_memory=with_memory, with_gpu=with_gpu, rates=rates)
    epoch_ns = time.time_ns() - time.monotonic_ns()
    settings = options, native.library_for_programs(), choice, epoch_ns, recorder.seccomp_state()
    (boot / recorder.SETTINGS_FILE).write_bytes(os.fsencode(recorder.FIELD_SEPARATOR.join(map(str, settings))))

    environment = _original_environment()
    inherited = environment["PYTHONPATH"].split(os.pathsep) if environment.get("PYTHONPATH") else []
    # A run inside another run belongs to the inner one.
    kept = [entry for entry in inherited if os.path.basename(entry) != _BOOT_FOLDER]
    environment["PYTHONPATH"] = os.pathsep.join([str(boot), *kept])
    return environment


def boot_folder(folder: RunFolder) -> Path:
    return Path(os.path.abspath(folder.path), _BOOT_FOLDER)


def enclosing_run() -> RunFolder | None:
    """The run that is recording this process, if there is one."""
    for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep):
        if os.path.basename(entry) == _BOOT_FOLDER:
            folder = RunFolder(Path(entry).parent)
            if any(path.name.startswith(f"{os.getpid()}-") for path in folder.journals()):
                return folder
    return None


def add_agents(folder: RunFolder, names: list[str]) -> None:
    """Have each process start these modules of `heatline.agent` too; `sitecustomize` finds them by their names."""
    if names:
        boot = boot_folder(folder)
        shutil.copyfile(AGENT / "imports.py", boot / "_heatline_imports.py")
        for name in names:
            shutil.copyfile(AGENT / f"{name}.py", boot / f"_heatline_with_{name}.py")


def _copy_compiled(name: str, folder: Path) -> None:
    """With its bytecode, which a program in the same Python then need not make."""
    source, copy = str(AGENT / name), str(folder / name)
    shutil.copy2(source, copy)
    with contextlib.suppress(OSError):
        (folder / "__pycache__").mkdir(exist_ok=True)
        shutil.copyfile(importlib.util.cache_from_source(source), importlib.util.cache_from_source(copy))


def _original_environment() -> dict[str, str]:
    """In the C locale Python sets LC_CTYPE for itself, and a child that inherited it would not enter UTF-8 mode."""
    environment = dict(os.environ)
    try:
        entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    except OSError:
        return environment
    environment.pop("LC_CTYPE", None)
    for entry in entries:
        if entry.startswith(b"LC_CTYPE="):
            environment["LC_CTYPE"] = os.fsdecode(entry.partition(b"=")[2])
    return environment
