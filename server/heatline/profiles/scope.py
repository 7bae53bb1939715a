"""Decide which files are the user's own code."""

import functools
from collections.abc import Sequence

import msgspec

from heatline.profiles.model import COMMAND_FILE, Function, Scope

_INSTALL_FOLDERS = ("/site-packages/", "/dist-packages/")


def adjust(scope: Scope, *, everything: bool, only: Sequence[str], exclude: Sequence[str]) -> Scope:
    """Apply `--profile-all`, `--profile-only` and `--profile-exclude`. Giving any replaces all those recorded."""
    if not (everything or only or exclude):
        return scope
    return msgspec.structs.replace(scope, everything=everything, only=tuple(only), exclude=tuple(exclude), functions=())


@functools.lru_cache(maxsize=1 << 12)
def includes(scope: Scope, file: str) -> bool:
    """Whether lines of `file` get rows of their own."""
    # The cost of code without a file, such as `<string>` or `<frozen os>`, goes to the line that ran it.
    if (file.startswith("<") and file != COMMAND_FILE) or any(part in file for part in scope.exclude):
        return False
    if scope.only:
        return any(part in file for part in scope.only)
    return scope.everything or is_own_code(scope, file)


def includes_function(scope: Scope, function: Function) -> bool:
    if function.native:
        return False
    if not scope.functions:
        return includes(scope, function.file)
    places = ((first, last) for file, first, last in scope.functions if file == function.file)
    return function.name != "<module>" and any(first <= function.first_line <= last for first, last in places)


def is_own_code(scope: Scope, file: str) -> bool:
    """Whether `file` is the user's, whatever the flags say.

    The closest enclosing folder decides, so a project inside an environment and an environment inside a project
    both come out right.
    """
    if file in scope.roots:
        return True
    root = _closest(scope.roots, file)
    if root is None or any(folder in file[len(root) :] for folder in _INSTALL_FOLDERS):
        return False
    environment = _closest(scope.environments, file)
    return environment is None or len(environment) < len(root)


def without_choices(scope: Scope) -> Scope:
    """All of the user's own code and nothing else, whatever the flags and marks say."""
    return Scope(roots=scope.roots, environments=scope.environments)


def describe(scope: Scope) -> str:
    """Say what was taken as the user's code."""
    if scope.functions:
        return "the functions that are marked with @profile"
    if scope.only:
        text = "files whose path has " + " or ".join(map(repr, scope.only))
    elif scope.everything:
        text = "every Python file, libraries included"
    else:
        outermost = [root for root in scope.roots if _closest(scope.roots, root) is None]
        text = ", ".join(outermost) + " (less virtual environments and installed packages)"
    if scope.exclude:
        text += ", except paths that have " + " or ".join(map(repr, scope.exclude))
    return text


def _closest(folders: Sequence[str], file: str) -> str | None:
    inside = [folder for folder in folders if file != folder and file.startswith(folder.rstrip("/") + "/")]
    return max(inside, key=len, default=None)
