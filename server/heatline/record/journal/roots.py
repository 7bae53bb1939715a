"""Find the folders that hold the user's own code."""

import contextlib
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec

from heatline.agent.journal.reader import Description
from heatline.profiles.model import COMMAND_FILE, Scope
from heatline.profiles.paths import real_path
from heatline.profiles.scope import is_own_code
from heatline.record.options import Program

_PROJECT_MARKS = ((".git",), ("pyproject.toml", "setup.py", "setup.cfg"))


def project_roots(program: Program, workspace: str | None) -> tuple[str, ...]:
    """The script, and the workspace, else the git root, else the Python project, else the script's folder."""
    is_script = program.kind == "script"
    start = Path(os.path.realpath(program.target if is_script else os.curdir))
    roots = [start.as_posix()] if is_script else [COMMAND_FILE] if program.kind == "command" else []
    if workspace is not None:
        roots.append(real_path(workspace))
    if workspace is None or (is_script and not start.is_relative_to(roots[-1])):
        roots.append(_enclosing_project(start if start.is_dir() else start.parent).as_posix())
    return tuple(dict.fromkeys(roots))


def with_environments(scope: Scope, descriptions: Iterable[Description], files: Collection[str]) -> Scope:
    """Add what only the program's interpreters know: where they are installed, and their editable installs."""
    environments = set(scope.environments)
    package_folders: set[str] = set()
    for description in descriptions:
        environments.update(map(real_path, (description.standard_library, *description.prefixes)))
        package_folders.update(description.package_folders)
    editable = {root for folder in package_folders for root in _editable_installs(folder)} - set(scope.roots)
    # A project may be its own virtual environment, as after `python -m venv .`.
    scope = msgspec.structs.replace(scope, environments=tuple(sorted(environments - editable - set(scope.roots))))
    alone = {root: msgspec.structs.replace(scope, roots=(root,)) for root in sorted(editable)}
    used = [root for root, its_scope in alone.items() if any(is_own_code(its_scope, file) for file in files)]
    return msgspec.structs.replace(scope, roots=(*scope.roots, *used))


def _enclosing_project(folder: Path) -> Path:
    for marks in _PROJECT_MARKS:
        for candidate in (folder, *folder.parents):
            if any(os.path.exists(candidate / mark) for mark in marks):
                return candidate
    return folder


def _editable_installs(packages: str) -> Iterator[str]:
    try:
        names = os.listdir(packages)  # `glob` takes ten times as long, and every run comes here
    except OSError:
        return
    for name in names:
        path = os.path.join(packages, name)
        if name.endswith(".dist-info") and os.access(record := os.path.join(path, "direct_url.json"), os.R_OK):
            with contextlib.suppress(OSError, msgspec.DecodeError, ValueError, KeyError, TypeError):
                origin = msgspec.json.decode(Path(record).read_bytes())
                if origin["dir_info"]["editable"]:
                    root = unquote(urlsplit(origin["url"]).path)  # "/C:/code" on Windows
                    yield real_path(root[1:] if os.path.splitdrive(root[1:])[0].endswith(":") else root)
        elif name.endswith(".egg-link"):
            with contextlib.suppress(OSError, IndexError):
                yield real_path(os.fsdecode(Path(path).read_bytes().splitlines()[0]))
