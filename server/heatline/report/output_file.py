"""Save a report in a file."""

import itertools
import os
import re
from collections.abc import Iterable
from pathlib import Path

from heatline.errors import HeatlineError
from heatline.profiles import files
from heatline.profiles.model import Profile

WORKBOOK, DOT, TUNING = (".xlsx",), (".dot", ".gv"), (".cfg",)

# How Heatline's own reports begin, in this release and the earlier ones.
_OWN_REPORTS = {
    ".json": re.compile(rb'\{"schema":\d+,"program":'),
    ".html": re.compile(rb"<!doctype html>.*require-trusted-types-for .*<title>Heatline</title>", re.DOTALL),
}
_START_BYTES = 2048


def check(path: Path, suffixes: tuple[str, ...]) -> None:
    """A slip such as `--xlsx trace.json` must not cost the capture."""
    if os.path.isfile(path) and os.path.getsize(path) and path.suffix.lower() not in suffixes:
        raise HeatlineError(
            "would-overwrite", f"{path} exists and would be replaced", f"name a new file, or a {suffixes[0]} file"
        )
    if files.is_profile(path):
        raise HeatlineError("would-overwrite", f"cannot write {path}: {files.WOULD_BE_LOST}", "choose another file")


def write(path: Path, suffixes: tuple[str, ...], data: bytes, made_from: Iterable[Profile] = ()) -> None:
    check(path, suffixes)
    try:
        files.write_atomically(path, data, made_from)
    except OSError as error:
        raise HeatlineError(
            "cannot-write", f"cannot write {path}: {error.strerror or error}", "choose another file"
        ) from error


def unnamed(default: Path) -> Path:
    """For a report whose file the user did not name: `default`, or a numbered name if that file is not Heatline's."""
    numbered = (default.with_stem(f"{default.stem}-{number}") for number in itertools.count(2))
    paths, own = itertools.chain([default], numbered), _OWN_REPORTS[default.suffix]
    return next(path for path in paths if not os.path.lexists(path) or own.match(files.start_of(path, _START_BYTES)))
