"""A mapped file that is safe to keep inside somebody else's program."""

from __future__ import annotations

import errno
import mmap
import os
import sys

_POPULATE_WRITE = 23  # MADV_POPULATE_WRITE, since Linux 5.14
_SPARE_DISK_BYTES = 16 << 20


class MappedFile:
    """Before Python 3.13 a map keeps a descriptor, which the program may close, and then use for a file of its own."""

    def __init__(self, path: str, size: int, *, is_new: bool = False) -> None:
        """A new file is made for writing. One that exists is only read."""
        self._path = path
        self._kept: tuple[int, os.stat_result] | None = None
        with open(path, "xb+" if is_new else "rb", buffering=0) as file:
            descriptor, access = file.fileno(), mmap.ACCESS_WRITE if is_new else mmap.ACCESS_READ
            if is_new:
                file.truncate(size)
            if sys.platform == "win32":
                self.bytes = mmap.mmap(descriptor, size, access=access)
            elif sys.version_info >= (3, 13):
                self.bytes = mmap.mmap(descriptor, size, access=access, trackfd=False)
            else:
                next_free = os.dup(descriptor)
                os.close(next_free)
                self.bytes = mmap.mmap(descriptor, size, access=access)
                self._kept = next_free, os.fstat(descriptor)

    def reserve(self, offset: int, size: int) -> bool:
        """Whether this part can be written. Writing to a hole on a full disk would raise SIGBUS."""
        if sys.platform == "win32":
            return True  # the file has no holes
        try:
            if sys.platform == "linux" and hasattr(self.bytes, "madvise"):
                self.bytes.madvise(_POPULATE_WRITE, offset, size)
                return True
        except OSError as error:
            if error.errno != errno.EINVAL:
                return False
        try:
            disk = os.statvfs(os.path.dirname(self._path))
        except OSError:
            return False
        return disk.f_bavail * disk.f_frsize > _SPARE_DISK_BYTES

    def close(self) -> None:
        if not self._kept or not _is_another_file(*self._kept):
            self._unmap()
            return
        number = self._kept[0]
        saved, is_inheritable = os.dup(number), os.get_inheritable(number)
        self._unmap()
        os.dup2(saved, number, is_inheritable)
        os.close(saved)

    def _unmap(self) -> None:
        try:  # noqa: SIM105 - contextlib is slow to import
            self.bytes.close()
        except OSError:
            pass  # PyPy says so if the program has closed the descriptor


def _is_another_file(descriptor: int, ours: os.stat_result) -> bool:
    try:
        return not os.path.samestat(os.fstat(descriptor), ours)
    except OSError:
        return False
