"""Find the code that a foreign profile names, on this machine."""

import contextlib
import glob
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from heatline.profiles.model import Scope
from heatline.profiles.paths import real_path
from heatline.source.paths import endings, is_absolute
from heatline.source.text import read_text

_ENVIRONMENT = re.compile(r".*/(?:lib(?:64)?/python\d\.\d+t?|site-packages|dist-packages|Python\d*/Lib)(?=/)", re.I)


def find_source(name: str, profile_path: Path, fits: Callable[[str], bool]) -> tuple[str, str] | None:
    """The path and text of the file at `name`, else of one that ends like it near the profile.

    Only `*.py` files are read, since what is read ends up in reports that people share.
    """
    for candidate in _candidates(name, profile_path) if name.endswith(".py") else ():
        with contextlib.suppress(OSError, ValueError):
            file = real_path(candidate)
            if file.endswith(".py") and fits(text := read_text(file)):
                return file, text
    return None


def is_installed(name: str) -> bool:
    return bool(_ENVIRONMENT.match(name))


def is_standard_module(name: str) -> bool:
    """For a path that py-spy has shortened to its package part."""
    return name.partition("/")[0].removesuffix(".py") in sys.stdlib_module_names


def scope_of(own_files: Sequence[str], all_files: Sequence[str]) -> Scope:
    """The first of `own_files` is the script."""
    folders = [os.path.dirname(file) for file in own_files if os.path.isabs(file)]
    shared = os.path.commonpath(folders) if folders and len({Path(each).anchor for each in folders}) == 1 else ""
    shared = shared.replace(os.sep, "/")
    environments = {match[0] for file in all_files if (match := _ENVIRONMENT.match(file))}
    roots = (*own_files, shared) if os.path.dirname(shared) != shared else tuple(own_files)
    return Scope(roots=roots, environments=tuple(sorted(environments)))


def _candidates(name: str, profile_path: Path) -> Iterator[Path]:
    beside = Path(os.path.abspath(profile_path)).parent
    folders = list(dict.fromkeys([beside, Path(), beside.parent]))
    if is_absolute(name):
        yield Path(name)
        yield from (folder / ending for ending in endings(name) for folder in folders)
    elif "\0" not in name:
        yield from (folder / name for folder in folders)
        for folder in folders[:2]:  # a script's own folder is left out of a short path
            yield from sorted(folder.glob(f"*/{glob.escape(name)}"))
