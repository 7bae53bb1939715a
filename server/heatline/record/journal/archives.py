"""Source inside a zip archive, as in a zipapp. Python names it as if the archive were a folder."""

import importlib.util
import os
from pathlib import Path

from heatline.source.text import LARGEST_SOURCE_BYTES, read_text


def read_source(file: str) -> tuple[str, os.stat_result]:
    """The text, and the facts of the file or of its archive. Raises as `read_text` does."""
    try:
        return read_text(file), os.stat(file)
    except (NotADirectoryError, FileNotFoundError):  # Windows raises the second
        if archive := next(filter(os.path.isfile, Path(file).parents), None):
            return _read_member(archive, Path(file).relative_to(archive).as_posix()), archive.stat()
        raise


def _read_member(archive: Path, name: str) -> str:
    import zipfile  # slow to import, and seldom needed
    import zlib

    try:
        with zipfile.ZipFile(archive) as opened:
            if opened.getinfo(name).file_size > LARGEST_SOURCE_BYTES:
                raise ValueError("it is larger than 20 MB")
            return importlib.util.decode_source(opened.read(name))
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, RuntimeError, SyntaxError) as error:
        raise ValueError(f"it cannot be read from {archive.name}") from error
