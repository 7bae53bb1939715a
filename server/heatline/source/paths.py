"""A project's files, and paths that were shortened or spelled on another machine. Paths have forward slashes."""

import os
from collections.abc import Iterator, Sequence

NOT_THE_PROJECTS = ("site-packages", "dist-packages", "node_modules", "__pycache__")
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}


def is_absolute(path: str) -> bool:
    """On the system that wrote it, which may be another."""
    first = path.partition("/")[0]
    return not first or first.endswith(":")


def endings(path: str) -> list[str]:
    """What is left of it without its first part, without its first two, and so on."""
    parts = path.split("/")
    return ["/".join(parts[skipped:]) for skipped in range(1, len(parts))]


def shared_ending(first: str, second: str) -> int:
    """How many parts two paths have in common at their ends."""
    pairs = list(zip(reversed(first.split("/")), reversed(second.split("/")), strict=False))
    return next((count for count, (one, other) in enumerate(pairs) if one != other), len(pairs))


def project_folders(root: str) -> Iterator[list[str]]:
    """The files of each folder in turn. Hidden folders, environments and installed packages are left out."""
    for folder, inner, names in os.walk(root):
        if folder != root and _ENVIRONMENT_MARKS & {*inner, *names}:
            inner.clear()
            yield []
        else:
            inner[:] = [name for name in inner if not name.startswith(".") and name not in NOT_THE_PROJECTS]
            yield [os.path.join(folder, name).replace(os.sep, "/") for name in names]


def from_here(file: str) -> str:
    """Relative to the working folder, unless it is on another of Windows's drives."""
    try:
        return os.path.relpath(file).replace(os.sep, "/")
    except ValueError:
        return file


def short_path(file: str, roots: Sequence[str]) -> str:
    """Relative to the folder of the user's code or, for a library, to where it is installed."""
    if "-packages/" in file:
        return file.rpartition("-packages/")[2]
    inside = [root for root in roots if file.startswith(root.rstrip("/") + "/")]
    return os.path.relpath(file, max(inside, key=len)) if inside else file
