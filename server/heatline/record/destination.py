"""Where a run's profile is saved. At a path that the user did not name, it replaces only a run of the same program."""

import contextlib
import itertools
import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from heatline import temporary
from heatline.errors import HeatlineError
from heatline.profiles import files, storage
from heatline.profiles.model import Profile, Scope

FAILED_FOLDER = "failed"
_LOCK_PATIENCE_S = 2.0


class SavedElsewhere(HeatlineError):
    """The profile could not go where it should, but it is not lost."""


def default_path(stem: str, root: Path = Path()) -> Path:
    return root / storage.DEFAULT_FOLDER / f"{stem}{storage.SUFFIX}"


def newest_in(folders: Iterable[Path]) -> Path | None:
    found = (path for folder in folders for path in folder.glob(f"*{storage.SUFFIX}"))
    return max(filter(Path.is_file, found), key=os.path.getmtime, default=None)


def path_for(program: str, scope: Scope, default: Path) -> Path:
    """`default`, unless that holds something else. Then the name begins with the script's folder, or is numbered."""
    script = _script(program, scope)
    stem = f"{script.parent.name.lstrip('.')}.{default.stem}".lstrip(".") if script else default.stem
    numbered = (default.with_stem(f"{stem}-{number}") for number in itertools.count(2))
    free = []
    for path in itertools.chain([default, default.with_stem(stem)], numbered):
        if not os.path.lexists(path):
            free.append(path)
            if path != default or len(free) > 1:
                break
        elif (earlier := storage.load_heading(path)) and _is_same_program(earlier, program, script, default):
            return path
    return free[0]


def save(profile: Profile, output: Path, *, is_named: bool) -> Path:
    """Returns where it went. The run may have taken hours, so if that is not writable, it goes somewhere else."""
    try:
        return save_in_place(profile, output, is_named=is_named)
    except HeatlineError as error:
        try:
            rescue = temporary.create("rescued") / output.name
            storage.save(profile, rescue)
        except (OSError, HeatlineError):
            raise error from None
        raise SavedElsewhere("saved-elsewhere", error.problem, f"it was saved as {rescue} instead") from error


def save_in_place(profile: Profile, output: Path, *, is_named: bool) -> Path:
    with contextlib.nullcontext() if is_named else _one_at_a_time(output.parent):
        path = output if is_named else _unnamed_path(profile, output)
        storage.save(profile, path)
    return path


def is_too_early(so_far: Profile, default: Path) -> bool:
    """Whether a running program would replace an earlier profile, though it may yet fail before it does any work."""
    earlier = storage.load_heading(path_for(so_far.program, so_far.scope, default))
    if earlier is None or earlier.started_at == so_far.started_at:
        return False
    return _failed_before_work(msgspec.structs.replace(so_far, exit_code=1))


def is_set_aside(path: Path) -> bool:
    """Whether this is a run that failed before it did any work, and so left an earlier profile in place."""
    return (path.parent.parent.name, path.parent.name) == (storage.DEFAULT_FOLDER, FAILED_FOLDER)


def _unnamed_path(profile: Profile, default: Path) -> Path:
    path = path_for(profile.program, profile.scope, default)
    earlier = storage.load_heading(path) if profile.exit_code != 0 else None
    if earlier and earlier.started_at != profile.started_at and _failed_before_work(profile):
        with contextlib.suppress(HeatlineError):
            if earlier.exit_code != 0 and _failed_before_work(storage.load(path)):
                return path
        return path.parent / FAILED_FOLDER / path.name
    return path


def _failed_before_work(profile: Profile) -> bool:
    from heatline.profiles.outcome import failed_before_work  # a quiet run that succeeds needs no query
    from heatline.profiles.summary import Summary

    return failed_before_work(Summary(profile))


def _script(program: str, scope: Scope) -> Path | None:
    return Path(scope.roots[0]) if scope.roots and not program.startswith("-") else None


def _is_same_program(earlier: Profile, program: str, script: Path | None, default: Path) -> bool:
    """Also after the project has been moved or copied, with its profiles."""
    its_script = _script(earlier.program, earlier.scope)
    if script is None or its_script is None:
        return earlier.program == program
    project = default.parent.parent.resolve()
    if script in (its_script, (project / earlier.program).resolve()):
        return True
    within = script.relative_to(project).parts if script.is_relative_to(project) else None
    has_moved = not (its_script.is_relative_to(project) or os.path.exists(its_script))
    return bool(within and has_moved and its_script.parts[-len(within) :] == within)


@contextlib.contextmanager
def _one_at_a_time(folder: Path) -> Iterator[None]:
    """Two runs that end together must not both find one name free."""
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError):  # then saving says what is wrong
            files.make_folder(folder)
            # The holder may be stopped, or the file system may have no locks.
            deadline = time.monotonic() + _LOCK_PATIENCE_S
            while not held.enter_context(temporary.lock(folder)) and time.monotonic() < deadline:
                time.sleep(_LOCK_PATIENCE_S / 100)
        yield
