"""The self-test's results, in the user's cache. Each holds for one interpreter, one library and one system."""

import contextlib
import functools
import hashlib
import os
import sys
import time
from pathlib import Path

import msgspec

from heatline.record.cache import cache_folder

# A failure may be the fault of a machine that was short of cores or memory, so it is tried again, ever more seldom.
_FIRST_RETRY_S, _RETRY_GROWTH, _LONGEST_RETRY_S = 60, 10, 7 * 24 * 3600


class Verdict(msgspec.Struct, frozen=True):
    build: str
    failure: str | None
    tested_at: float
    holds_for_s: float = 0  # if it is a failure

    @property
    def is_current(self) -> bool:
        return self.failure is None or 0 <= time.time() - self.tested_at < self.holds_for_s


_of_this_process: dict[Path, Verdict] = {}  # for a cache that cannot be written


class Verdicts:
    def __init__(self, library: Path) -> None:
        facts = library.stat()
        mode = os.environ.get("HEATLINE_SUSPEND_THREADS", "")  # with it, the library for macOS runs other code
        digest = _digest_of_library(library, mode, facts.st_size, facts.st_mtime_ns)
        self._folder = cache_folder() / "self-tests" / digest

    def current(self, build: str) -> Verdict | None:
        verdict = _read(self._path(build))
        return verdict if verdict and verdict.build == build and verdict.is_current else None

    def passed(self) -> list[str]:
        paths = {path for path in _of_this_process if path.parent == self._folder}
        with contextlib.suppress(OSError):
            paths.update(self._folder.glob("*.json"))
        return sorted(verdict.build for verdict in map(_read, paths) if verdict and verdict.failure is None)

    def keep(self, build: str, failure: str | None) -> Verdict:
        path = self._path(build)
        held_s = earlier.holds_for_s if (earlier := _read(path)) else 0
        holds_for_s = min(max(held_s * _RETRY_GROWTH, _FIRST_RETRY_S), _LONGEST_RETRY_S) if failure else 0
        verdict = Verdict(build, failure, time.time(), holds_for_s)
        draft = path.with_suffix(f".{os.urandom(4).hex()}")  # another run may be doing the same
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(msgspec.json.encode(verdict))
            draft.replace(path)
            _of_this_process.pop(path, None)
        except OSError:
            _of_this_process[path] = verdict
            with contextlib.suppress(OSError):
                draft.unlink()
        return verdict

    def _path(self, build: str) -> Path:
        return self._folder / f"{_digest(build.encode())}.json"


def _read(path: Path) -> Verdict | None:
    try:
        return _of_this_process.get(path) or msgspec.json.decode(path.read_bytes(), type=Verdict)
    except (OSError, ValueError, msgspec.DecodeError):
        return None


@functools.cache
def _digest_of_library(library: Path, mode: str, *_: int) -> str:
    """With the version of the system."""
    if sys.platform == "win32":
        version = f"{sys.getwindowsversion()[:3]} {sys.getwindowsversion().platform_version}"
    else:
        version = f"{os.uname().release} {os.uname().version}"
    return _digest(library.read_bytes() + f"{version} {mode!a}".encode())


def _digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=12).hexdigest()
