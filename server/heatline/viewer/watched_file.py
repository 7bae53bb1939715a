"""What `heatline view` shows: a file, read again whenever a running program rewrites it."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from heatline.errors import HeatlineError
from heatline.viewer.data import file_versions


class WatchedFile:
    """Raises HeatlineError if the file cannot be shown at first."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._stamp = self._read_stamp()
        self._versions: Iterator[str | None] = file_versions(path) if path else iter(())
        self._data = next(self._versions, None)
        self._revision = 1

    def newer_than(self, seen: int) -> tuple[int, str | None] | None:
        """The number of the latest revision and its data, unless the page has seen it."""
        with self._lock:
            if self._path and (stamp := self._read_stamp()) != self._stamp:
                self._stamp, self._versions = stamp, file_versions(self._path)
                self._advance()
            elif seen == self._revision:
                self._advance()
            return None if seen == self._revision else (self._revision, self._data)

    def _advance(self) -> None:
        # If the file is half copied, or gone, the last good version stays.
        with contextlib.suppress(HeatlineError):
            if data := next(self._versions, None):
                self._data = data
                self._revision += 1

    def _read_stamp(self) -> tuple[int, ...] | None:
        try:
            status = os.stat(self._path or "")
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size
