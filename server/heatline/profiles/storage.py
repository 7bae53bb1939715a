"""The `*.heatline` file: a signature, a format version, then the model as zlib-compressed JSON."""

import itertools
import operator
import os
import struct
import sys
import zlib
from collections.abc import Iterable, Sized
from pathlib import Path

import msgspec

from heatline.errors import HeatlineError
from heatline.profiles import files, unpacking
from heatline.profiles.files import DEFAULT_FOLDER as DEFAULT_FOLDER
from heatline.profiles.files import SIGNATURE
from heatline.profiles.model import Profile

SUFFIX = ".heatline"
FORMAT_VERSION = 1

_HEADER = struct.Struct("<8sI")
_HEADING_BYTES = 1 << 18
_AFTER_HEADING = b',"warnings":'


def save(profile: Profile, path: Path) -> None:
    """Replace `path` in one step, so that a failed write leaves an earlier profile as it was."""
    data = _HEADER.pack(SIGNATURE, FORMAT_VERSION) + zlib.compress(msgspec.json.encode(profile), 2)
    try:
        files.write_atomically(path, data, [profile])
    except OSError as error:
        raise _unwritable(path, error.strerror or str(error)) from error


def check_writable(path: Path) -> None:
    """Fail before a long run, not after it. Leaves nothing behind for the program to see."""
    target = Path(os.path.realpath(path))
    try:
        if target.is_char_device():
            return
        if target.is_dir():
            raise _unwritable(path, "it is a folder")
        if target.exists() and not _is_replaceable(target):
            raise _unwritable(path, "it exists and is not a Heatline profile")
        if sys.platform == "win32" and set('<>:"|?*') & set(str(target)[len(target.drive) :]):
            raise _unwritable(path, 'a name on Windows cannot have any of <>:"|?*')
        if not (folder := next((parent for parent in target.parents if parent.exists()), None)):
            raise _unwritable(path, f"there is no drive {target.drive}")
        if not folder.is_dir():
            raise _unwritable(path, f"{folder} is not a folder")
        trial = folder / f".heatline-{os.getpid()}.tmp"
        trial.touch()
        trial.unlink()
    except OSError as error:
        raise _unwritable(path, error.strerror or str(error)) from error


def load(path: Path) -> Profile:
    try:
        with path.open("rb") as file:
            _check_header(path, file.read(_HEADER.size))
            is_private = files.is_private(os.fstat(file.fileno()))
            profile = msgspec.json.decode(unpacking.unpack(path, file.read()), type=Profile)
        _check_references(profile)
    except FileNotFoundError:
        raise HeatlineError("no-profile", f"there is no profile at {path}", "record one with `heatline run`") from None
    except OSError as error:
        raise HeatlineError(
            "cannot-read", f"cannot read {path}: {error.strerror}", f"name a readable *{SUFFIX} file"
        ) from error
    except EOFError:
        raise HeatlineError("damaged", f"{path} is truncated", "copy it again or record it again") from None
    except MemoryError:
        problem = f"{path} needs more memory to open than this process may use"
        raise HeatlineError("out-of-memory", problem, "open it where there is more") from None
    except (zlib.error, msgspec.DecodeError, ValueError, RecursionError) as error:
        raise HeatlineError("damaged", f"{path} is damaged ({error})", "copy it again or record it again") from error
    profile.is_private |= is_private
    return profile


def load_heading(path: Path) -> Profile | None:
    """What ran and how it ended, without the figures, and so at once. None unless it is a profile that opens here."""
    try:
        start = files.start_of(path, _HEADER.size + _HEADING_BYTES)
        _check_header(path, start[: _HEADER.size])
        text = zlib.decompressobj().decompress(start[_HEADER.size :], _HEADING_BYTES)
        return msgspec.json.decode(text.partition(_AFTER_HEADING)[0] + b"}", type=Profile)
    except (HeatlineError, EOFError, zlib.error, msgspec.DecodeError, ValueError, RecursionError):
        return None


def _is_replaceable(path: Path) -> bool:
    """Guards against `-o train.py`, which would destroy the user's own file."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix == SUFFIX or file.read(len(SIGNATURE)) in (SIGNATURE, b"")


def _unwritable(path: Path, reason: str) -> HeatlineError:
    return HeatlineError("cannot-write", f"cannot write the profile to {path}: {reason}", "choose another file with -o")


def _check_header(path: Path, header: bytes) -> None:
    if not header:
        raise HeatlineError(
            "unknown-format", f"{path} is empty, so it is not a Heatline profile", "record one with `heatline run`"
        )
    if not SIGNATURE.startswith(header[: len(SIGNATURE)]):
        raise HeatlineError(
            "unknown-format", f"{path} is not a Heatline profile", f"name a *{SUFFIX} file that `heatline run` wrote"
        )
    if len(header) < _HEADER.size:
        raise EOFError
    version = _HEADER.unpack(header)[1]
    if version > FORMAT_VERSION:
        raise HeatlineError(
            "newer-format",
            f"{path} has format version {version}, and this Heatline reads up to {FORMAT_VERSION}",
            "upgrade Heatline",
        )


def _check_references(profile: Profile) -> None:
    """Refuse dangling indices here, so that no query has to."""

    def check(records: Iterable[object], field: str, table: Sized, complaint: str) -> None:
        if max(map(operator.attrgetter(field), records), default=-1) >= len(table):
            raise ValueError(complaint)

    check(profile.frames, "function", profile.functions, "a frame names no function")
    check(profile.stacks[1:], "frame", profile.frames, "a stack names no frame")
    if any(map(operator.ge, map(operator.attrgetter("parent"), profile.stacks[1:]), itertools.count(1))):
        raise ValueError("a stack names no parent")
    for process in profile.processes:
        check(process.samples, "stack", profile.stacks, "a sample names no stack")
        check(process.samples, "thread", process.threads, "a sample names no thread")
        for memory in process.memories():
            check(memory.holdings or (), "stack", profile.stacks, "a memory record names no stack")
            if any(function >= len(profile.functions) for function, _ in memory.function_peaks):
                raise ValueError("a peak names no function")
