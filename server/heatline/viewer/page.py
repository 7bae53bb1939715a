"""The page: its styles, its scripts and perhaps its data, in one file that fetches nothing."""

import base64
import functools
import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from heatline.errors import HeatlineError
from heatline.profiles import files
from heatline.profiles.model import Profile

_WEB = Path(__file__).with_name("web")
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "([^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async function|function|class|const) (\w+))", re.MULTILINE)
_DOCTYPE = "<!doctype html>"

_PAGE = """{doctype}
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>Heatline</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>
<noscript>This report needs JavaScript. <code>heatline report FILE</code> prints one without.</noscript>
<script type="text/plain" id="data">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def render_page(data: str | None = None, *, served: bool = False) -> str:
    """Without `data`, the page asks its host for some: the editor or, if `served`, `heatline view`."""
    style, script = _style(), _script()
    policy = [
        "default-src 'none'",
        f"script-src {_hash_source(script)}",
        f"style-src {_hash_source(style)}",
        "img-src data:",
        "base-uri 'none'",
        "form-action 'none'",
        "require-trusted-types-for 'script'",
        *(["connect-src 'self'"] if served else []),
    ]
    return _PAGE.format(
        doctype=_DOCTYPE,
        policy="; ".join(policy),
        style=style,
        data=data or "",
        script=script,
    )


def write_page(data: str, path: Path, made_from: Iterable[Profile] = ()) -> None:
    """Replace `path` in one step, so that a failed write leaves an earlier page as it was."""
    page = render_page(data).encode()
    try:
        if path.is_file() and not _is_replaceable(path):
            raise HeatlineError(
                "would-overwrite", f"{path} exists and is not a web page", "name another file, such as report.html"
            )
        files.write_atomically(path, page, made_from)
    except OSError as error:
        raise HeatlineError("cannot-write", f"cannot write {path}: {error.strerror}", "name another file") from error


def _is_replaceable(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() in (".html", ".htm") or file.read(len(_DOCTYPE)) in (_DOCTYPE.encode(), b"")


def _hash_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


@functools.cache
def _style() -> str:
    return "".join(path.read_text("utf-8") for path in sorted(_WEB.glob("style/*.css")))


@functools.cache
def _script() -> str:
    """Join the modules, each in a scope of its own, because an inline module cannot import another.

    So they may use only `import { … } from` and `export` before a declaration, and may form no cycle.
    """
    linked: dict[str, str] = {}

    def link(path: Path) -> str:
        name = Path(os.path.relpath(path, _WEB)).as_posix()
        if name not in linked:
            source = path.read_text("utf-8")
            exported = ", ".join(match[2] for match in _EXPORT.finditer(source))
            source = _IMPORT.sub(lambda match: f"const {match[1]} = {link(path.parent / match[2])};", source)
            source = _EXPORT.sub(r"\1", source)
            linked[name] = f"(() => {{\n{source}return {{ {exported} }};\n}})()"
        return f'modules["{name}"]'

    link(_WEB / "main.js")
    return "const modules = {};\n" + "".join(f'modules["{name}"] = {code};\n' for name, code in linked.items())
