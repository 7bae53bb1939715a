"""Find in the workspace the files of a profile that was made elsewhere: on a cluster, in a container or in CI."""

import functools
import itertools
import os
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from heatline.profiles.model import Profile
from heatline.profiles.paths import real_path
from heatline.profiles.scope import is_own_code
from heatline.source.alignment import is_likeness
from heatline.source.paths import is_absolute
from heatline.source.text import text_on_disk


def relocate(profile: Profile, folders: Sequence[Path]) -> None:
    """Rename, in place, each folder of missing files that one of `folders` is a copy of."""
    moves: dict[str, str] = {}
    # Where some files are still in place, one that is missing was deleted.
    in_place = {
        str(folder) for file in filter(os.path.exists, profile.sources) for folder in PurePosixPath(file).parents
    }
    for file, text in profile.sources.items():
        if is_absolute(file) and _moved(file, moves) == file:
            gone = [old for old in map(str, PurePosixPath(file).parents[-2::-1]) if old not in in_place]
            # A merged profile can hold two versions of a project, which must not become one.
            free = [new for new in map(real_path, folders) if new not in moves.values()]
            # The longest end of the path that leads to much the same code decides.
            for old, new in itertools.product(gone, free):
                if (here := text_on_disk(new + file.removeprefix(old))) and is_likeness(text, here):
                    moves[old] = new
                    break
    if moves and len({_moved(file, moves) for file in profile.sources}) == len(profile.sources):
        rename_files(profile, functools.cache(lambda path: _moved(path, moves)))


def _moved(path: str, moves: dict[str, str]) -> str:
    return next((new + path[len(old) :] for old, new in moves.items() if f"{path}/".startswith(f"{old}/")), path)


def rename_files(profile: Profile, rename: Callable[[str], str]) -> None:
    scope = profile.scope
    moved = replace(scope, roots=tuple(map(rename, scope.roots)), environments=tuple(map(rename, scope.environments)))
    # A root that lay above the folder that moved no longer holds it.
    lost = (rename(file) for file in profile.sources if is_own_code(scope, file) > is_own_code(moved, rename(file)))
    profile.scope = replace(moved, roots=(*moved.roots, *lost))
    profile.program = rename(profile.program)
    if profile.error and profile.error.file:
        profile.error = replace(profile.error, file=rename(profile.error.file))
    profile.functions = [replace(each, file=rename(each.file)) for each in profile.functions]
    profile.sources = {rename(file): text for file, text in profile.sources.items()}
    profile.excerpts = {rename(file): lines for file, lines in profile.excerpts.items()}
    profile.variables = profile.variables and [replace(each, file=rename(each.file)) for each in profile.variables]
    profile.unrecorded = [replace(each, file=each.file and rename(each.file)) for each in profile.unrecorded]
    for process in profile.processes:
        for peak in (peak for memory in process.memories() for peak in memory.line_peaks):
            peak.file = rename(peak.file)
    if trace := profile.trace:
        for row in trace.sources:
            row.place = replace(row.place, file=rename(row.place.file))
        trace.findings = [
            each.replace(place=each.place and replace(each.place, file=rename(each.file))) for each in trace.findings
        ]
