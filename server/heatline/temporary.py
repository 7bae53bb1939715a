"""Private temporary folders, and the lock that tells whether the process that made one is still alive."""

import contextlib
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

if sys.platform == "win32":
    _USER = 0  # each user has a temporary folder of their own
    _USUAL_PLACES = [os.environ.get("LOCALAPPDATA", "")]
else:
    _USER = os.getuid()
    _USUAL_PLACES = ["/var/tmp", "/tmp"]

VARIABLE = "HEATLINE_TMPDIR"
_LEAST_FREE_BYTES = 64 << 20


def create(kind: str) -> Path:
    *preferred, last = _places()
    for place in preferred:
        with contextlib.suppress(OSError):
            if shutil.disk_usage(place).free >= _LEAST_FREE_BYTES:
                return Path(tempfile.mkdtemp(prefix=_prefix(kind), dir=place))
    return Path(tempfile.mkdtemp(prefix=_prefix(kind), dir=last))


def existing(kind: str) -> list[Path]:
    """This user's folders, the newest first."""
    found = []
    for path in {path for place in _places() for path in place.glob(_prefix(kind) + "*")}:
        with contextlib.suppress(FileNotFoundError):
            facts = path.lstat()
            if stat.S_ISDIR(facts.st_mode) and facts.st_uid == _USER:
                found.append((facts.st_mtime, path))
    return [path for _, path in sorted(found, reverse=True)]


@contextlib.contextmanager
def lock(folder: Path) -> Iterator[bool]:
    """Yields whether the lock was free. The kernel drops it if its holder is killed."""
    with contextlib.ExitStack() as held:
        try:
            if sys.platform == "win32":  # it deletes this file when its process ends, however that happens
                held.callback(os.close, os.open(folder / "owner", os.O_CREAT | os.O_EXCL | os.O_TEMPORARY))
            else:
                import fcntl

                held.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            was_free = True
        except FileNotFoundError:
            raise
        except OSError:
            was_free = False
        yield was_free


def has_owner(folder: Path) -> bool:
    with lock(folder) as was_free:
        return not was_free


def _places() -> list[Path]:
    """The best first. The program's own temporary folder is the last, because a job may list it or empty it."""
    if chosen := os.environ.get(VARIABLE):
        return [Path(chosen).absolute()]
    programs = Path(tempfile.gettempdir()).resolve()
    usual = (Path(place).resolve() for place in _USUAL_PLACES if place)
    return [*(place for place in usual if place != programs), programs]


def _prefix(kind: str) -> str:
    return f"heatline-{kind}-{_USER}-"
