"""Read a Python file as the interpreter does: in the encoding that it declares, and with "\\n" line ends."""

import importlib.util
import os
import stat

LARGEST_SOURCE_BYTES = 20 << 20


def read_text(file: str) -> str:
    """Raises OSError, or ValueError with a reason such as "it is not a regular file"."""
    facts = os.stat(file)
    # A profile may name any path, and reading a pipe or a device would never end.
    if not stat.S_ISREG(facts.st_mode):
        raise ValueError("it is not a regular file")
    if facts.st_size > LARGEST_SOURCE_BYTES:
        raise ValueError("it is larger than 20 MB")
    with open(file, "rb") as source:
        try:
            return importlib.util.decode_source(source.read())
        except (SyntaxError, LookupError) as error:  # it declares an encoding that is unknown, or not one of text
            raise ValueError(str(error)) from error


def text_on_disk(file: str) -> str | None:
    """None if it cannot be read."""
    try:
        return read_text(file)
    except (OSError, ValueError):
        return None
