"""Write checked rewrites into their files, or show them as a diff."""

import collections
import difflib
import importlib.util
import io
import os
import re
import shutil
import tempfile
import tokenize
from collections.abc import Iterable
from pathlib import Path

from heatline.errors import HeatlineError
from heatline.rewrite.interface import Edit, Outcome, Rewrite, apply_edits, merged

_SAVED_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def diff(name: str, rewrite: Rewrite) -> list[str]:
    old, new = (text.split("\n") for text in (rewrite.old_text, apply_edits(rewrite.old_text, rewrite.edits)))
    old, new = (lines[:-1] if not lines[-1] else lines for lines in (old, new))
    return list(difflib.unified_diff(old, new, name, name, lineterm=""))


def may_apply(rewrite: Rewrite, *, allows_rounding: bool) -> bool:
    return rewrite.checked and not rewrite.needs and (allows_rounding or not rewrite.rounds)


def joined_edits(edits: Iterable[Edit]) -> list[Edit]:
    """Those of one rewrite or several, in rising order. Any that touch become one, so no editor can reorder them."""
    joined: list[Edit] = []
    for edit in merged(edits):
        if joined and joined[-1].stop == edit.start:
            joined[-1] = Edit(joined[-1].start, edit.stop, (*joined[-1].lines, *edit.lines))
        else:
            joined.append(edit)
    return joined


def apply_rewrites(outcomes: Iterable[Outcome], *, allows_rounding: bool = False) -> None:
    by_file: dict[tuple[str, str], list[Edit]] = collections.defaultdict(list)
    for outcome in outcomes:
        if outcome.rewrite and may_apply(outcome.rewrite, allows_rounding=allows_rounding):
            by_file[outcome.file, outcome.rewrite.old_text].extend(outcome.rewrite.edits)
    for (file, old_text), edits in by_file.items():
        try:
            _write(Path(os.path.realpath(file)), old_text, edits)
        except (OSError, SyntaxError, UnicodeError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise HeatlineError(
                "cannot-write", f"cannot write {file}: {reason}", "run this without --apply for a diff"
            ) from error


def _write(path: Path, old_text: str, edits: list[Edit]) -> None:
    """Change only those lines, in the file's own encoding and line ends, and replace the file in one step."""
    data = path.read_bytes()
    if importlib.util.decode_source(data) != old_text:
        raise HeatlineError(
            "source-changed", f"{path} has changed since it was checked, so it was left alone", "run this again"
        )
    encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
    mark = "".encode(encoding)
    lines = _SAVED_LINE.findall(data.removeprefix(mark))
    ending = lines[0][len(lines[0].rstrip(b"\r\n")) :] or b"\n"
    if not lines[-1].endswith((b"\r", b"\n")) and any(edit.start == len(lines) for edit in edits):
        lines[-1] += ending
    for edit in reversed(joined_edits(edits)):
        lines[edit.start : edit.stop] = [line.encode(encoding).removeprefix(mark) + ending for line in edit.lines]
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".heatline-")
    try:
        with open(descriptor, "wb") as file:  # Windows renames no open file
            file.write(mark + b"".join(lines))
        shutil.copymode(path, draft)
        os.replace(draft, path)
    except OSError:
        os.chmod(draft, 0o600)  # nor does it delete one that is read-only
        os.unlink(draft)
        raise
