"""Open any profile, by its content."""

import json
import os
from pathlib import Path
from typing import BinaryIO

import msgspec

from heatline.errors import HeatlineError
from heatline.profiles import storage
from heatline.profiles.files import SIGNATURE
from heatline.profiles.model import Profile

LARGEST_FOREIGN_BYTES = 256 << 20
_HEAD_BYTES = 4096


class UnknownFormat(HeatlineError):
    """The file can be read, but is no profile."""


def open_profile(path: Path) -> Profile:
    """Heatline's own, Scalene's JSON or a speedscope file."""
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
            text = _read_json_text(path, head, file) if head and not SIGNATURE.startswith(head[:8]) else None
    except OSError:
        text = None
    if text is None:
        return storage.load(path)  # it also explains a missing, unreadable or empty file

    from heatline.exchange.readers import scalene, speedscope

    if "".join(text[:_HEAD_BYTES].split()) == "{}":
        raise HeatlineError(
            "no-samples", f"{path} holds only {{}}, as Scalene writes when a run is too short", "profile a longer run"
        )
    # Looking for a mark first spares parsing a large file of another kind.
    readers = [reader for reader in (scalene, speedscope) if reader.MARK in text]
    try:
        document = json.loads(text) if readers else {}
        for reader in readers:
            if reader.KEY in document:
                profile: Profile = reader.read(document, path)
                return profile
    except (ValueError, msgspec.ValidationError) as error:
        raise HeatlineError(
            "damaged", f"{path} is damaged or truncated ({error})", "copy it again or record it again"
        ) from error
    except RecursionError:
        raise HeatlineError("damaged", f"{path} is nested too deeply to be a profile", "record it again") from None
    raise _unknown(path)


def profiles_in(path: Path) -> list[Path]:
    """A folder's `*.heatline` files or, without any, its `*.json` files. Anything else stands for itself."""
    if not os.path.isdir(path):
        return [path]
    for suffix in (storage.SUFFIX, ".json"):
        if files := sorted(file for file in path.glob("[!.]*") if file.suffix.lower() == suffix):
            return files
    raise HeatlineError(
        "no-profile", f"the folder {path} has no profile in it", f"name a *{storage.SUFFIX} file or a folder of them"
    )


def _read_json_text(path: Path, head: bytes, file: BinaryIO) -> str:
    encoding = json.detect_encoding(head)
    if not head.decode(encoding, errors="replace").lstrip().startswith("{"):
        raise _unknown(path)
    if path.stat().st_size > LARGEST_FOREIGN_BYTES:
        raise UnknownFormat(
            "too-large", f"{path} is larger than 256 MB, the limit for another tool's profile", "record a shorter run"
        )
    return (head + file.read(LARGEST_FOREIGN_BYTES)).decode(encoding, errors="replace")


def _unknown(path: Path) -> UnknownFormat:
    return UnknownFormat(
        "unknown-format",
        f"{path} is not a Heatline profile",
        f"name a *{storage.SUFFIX} file that `heatline run` wrote, Scalene's JSON or a speedscope file",
    )
