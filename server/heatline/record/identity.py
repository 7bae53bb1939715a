"""Tell runs with other arguments apart, without storing the arguments, which may hold secrets.

A profile gets a digest of them. Its key never leaves the user's cache, so nobody who gets the profile can test a guess.
"""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from heatline.record.cache import cache_folder

NO_ARGUMENTS = ""
_KEY_BYTES, _DIGEST_BYTES = 32, 8


def arguments_id(words: Sequence[str]) -> str | None:
    """None if there is no key. Only an editor keeps a history, and so only an editor makes one."""
    if not words:
        return NO_ARGUMENTS
    try:
        key = _key_file().read_bytes()[:_KEY_BYTES]
    except OSError:
        return None
    import hashlib  # it takes some milliseconds, which most runs can save

    return hashlib.blake2b(ascii(list(words)).encode(), key=key, digest_size=_DIGEST_BYTES).hexdigest() if key else None


def new_arguments_id(words: Sequence[str]) -> str:
    """If no key can be made, the result is unlike any other."""
    if (known := arguments_id(words)) is not None:
        return known
    with contextlib.suppress(OSError):
        _key_file().parent.mkdir(parents=True, exist_ok=True)
        with open(_key_file(), "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(os.urandom(_KEY_BYTES))
    return arguments_id(words) or os.urandom(_DIGEST_BYTES).hex()


def _key_file() -> Path:
    return cache_folder() / "arguments.key"
