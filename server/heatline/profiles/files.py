"""Write a profile or a report in one step, for no more readers than the source in it has."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterable
from pathlib import Path

from heatline.profiles.model import Profile

DEFAULT_FOLDER = ".heatline"
SIGNATURE = b"HEATLINE"
WOULD_BE_LOST = "it is a profile, which would be lost"

_ANYONE, _OWNER_ONLY = 0o666, 0o600


def write_atomically(path: Path, data: bytes, made_from: Iterable[Profile] = ()) -> None:
    """Raises OSError, and then leaves `path` as it was. Only a profile replaces a profile."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".heatline-{os.getpid()}-{os.urandom(4).hex()}.tmp")
    try:
        if path.is_char_device() or path.is_fifo():
            path.write_bytes(data)
            return
        if not data.startswith(SIGNATURE) and is_profile(target):
            raise FileExistsError(errno.EEXIST, WOULD_BE_LOST)
        make_folder(target.parent)
        mode = _OWNER_ONLY if any(_is_private_at(target, profile) for profile in made_from) else _ANYONE
        with contextlib.suppress(FileNotFoundError):
            mode &= target.stat().st_mode | _OWNER_ONLY
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except BaseException:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise


def make_folder(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for each in (folder, folder.parent):
        if each.name == DEFAULT_FOLDER and not (each / ".gitignore").exists():
            (each / ".gitignore").write_text("*\n")


def start_of(path: Path, size: int) -> bytes:
    """Empty for all that is not a readable, regular file."""
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(size)
    return b""


def is_profile(path: Path) -> bool:
    return start_of(path, len(SIGNATURE)) == SIGNATURE


def is_private(facts: os.stat_result) -> bool:
    """Whether some user may not read this file, or enter this folder."""
    needed = stat.S_IXGRP | stat.S_IXOTH if stat.S_ISDIR(facts.st_mode) else stat.S_IRGRP | stat.S_IROTH
    return facts.st_mode & needed != needed


def _is_private_at(target: Path, profile: Profile) -> bool:
    """A closed folder protects the source in it, unless it is around the new file too."""
    if profile.is_private:
        return True
    sources = [Path(file) for file in profile.sources if os.path.isabs(file)]
    for path in {*sources, *(folder for source in sources for folder in source.parents)} - set(target.parents):
        with contextlib.suppress(OSError, ValueError):  # it was recorded on another machine
            if is_private(path.stat()):
                return True
    return False
