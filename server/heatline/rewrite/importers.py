"""Whether another file of the project can reach a script's variables and functions."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

_MOST_ENTRIES = 50_000
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
_NOT_THE_PROJECTS = ("site-packages", "node_modules", "__pycache__")


def may_be_imported(script: str, folders: Iterable[str]) -> bool:
    """It errs towards yes: any import or string that names the script counts, and so does a tree too large to read."""
    name = re.escape(os.fsencode(Path(script).stem))
    mention = re.compile(
        rb"\b(?:import|from|%%run)\b[^\n]*\b(?:%s|__main__)\b|[\"'./]%s(?:\.py)?\\?[\"':]|[\"']%s\.|[(\[][\"']__main__"
        % (name, name, name)
    )
    for count, path in enumerate(_files({*folders, os.path.dirname(script)})):
        if count > _MOST_ENTRIES:
            return True
        if path.endswith((".py", ".pyw", ".ipynb")) and os.path.isfile(path) and not os.path.samefile(path, script):
            try:
                if mention.search(Path(path).read_bytes()):
                    return True
            except OSError:
                return True
    return False


def _files(folders: Iterable[str]) -> Iterator[str]:
    for top in folders:
        for folder, inner, names in os.walk(top):
            if folder != top and _ENVIRONMENT_MARKS & {*inner, *names}:
                inner.clear()
                continue
            inner[:] = [name for name in inner if not name.startswith(".") and name not in _NOT_THE_PROJECTS]
            yield from (os.path.join(folder, name) for name in ("", *names))
