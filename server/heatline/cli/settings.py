"""Options of `heatline run` that are kept in a file: `[tool.heatline]` of a pyproject.toml, or Scalene's YAML."""

import argparse
import contextlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from heatline.errors import HeatlineError

_LARGEST_BYTES = 1 << 20
_PATHS = ("output", "outfile", "root", "program-path", "python")
_SECTION = re.compile(rb"tool\W+heatline", re.IGNORECASE)
_OPPOSITES = {"async": "no-async", "stacks": "no-stacks", "gpu": "no-gpu", "memory": "cpu-only", "on": "off"}
# Giving the first takes back what an earlier file said about the others.
_OVERRIDES = {
    **dict.fromkeys(("cpu_only", "cpu"), ("memory",)),
    **dict.fromkeys(("cli", "json", "html", "web"), ("cli", "json", "html", "web")),
    **dict.fromkeys(("profile_all", "profile_only"), ("profile_all", "profile_only")),
    "no_gpu": ("gpu",),
    "profile_exclude": ("profile_exclude",),
}


def apply(parser: argparse.ArgumentParser, arguments: list[str], options: argparse.Namespace) -> None:
    """Lay these arguments over the options so far."""
    if hasattr(options, "output"):
        given = parser.parse_args(arguments)
        for name in (name for flag, names in _OVERRIDES.items() if getattr(given, flag) for name in names):
            setattr(options, name, parser.get_default(name))
    parser.parse_args(arguments, options)


def of_project(script: str | None) -> tuple[Path, list[str]] | None:
    """From the closest pyproject.toml above the script, or else above the current folder."""
    with contextlib.suppress(FileNotFoundError):  # the current folder may be gone
        for start in (os.path.dirname(script or ""), os.curdir):
            folder = Path(os.path.abspath(start))
            for path in (each / "pyproject.toml" for each in (folder, *folder.parents)):
                if os.path.isfile(path):
                    return _of_pyproject(path)
    return None


def of_yaml(path: Path) -> list[str]:
    import yaml

    try:
        return list(_as_arguments(yaml.safe_load(_read(path)) or {}, path, Path()))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise HeatlineError(
            "bad-settings", f"{path} is not valid YAML ({' '.join(str(error).split())})", "correct it"
        ) from None


def _of_pyproject(path: Path) -> tuple[Path, list[str]] | None:
    # Most projects have no settings, and their files are none of Heatline's business, valid or not.
    if not os.access(path, os.R_OK) or not _SECTION.search((data := _read(path)).replace(b"\0", b"")):
        return None
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        tools = tomllib.loads(data.decode("utf-8-sig")).get("tool")
    except (ValueError, RecursionError) as error:
        raise HeatlineError("bad-settings", f"{path} is not valid TOML in UTF-8 ({error})", "correct it") from None
    tables = [table for name, table in tools.items() if name.lower() == "heatline"] if isinstance(tools, dict) else []
    return path, [argument for table in tables for argument in _as_arguments(table, path, path.parent)]


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_BYTES + 1)
    except OSError as error:
        raise HeatlineError("cannot-read", f"cannot read {path}: {error.strerror}", "check the path") from None
    if len(data) > _LARGEST_BYTES:
        raise HeatlineError("too-large", f"{path} is larger than 1 MB, the limit for settings", "shorten it")
    return data


def _as_arguments(table: Any, path: Path, base: Path) -> Iterator[str]:
    if not isinstance(table, dict):
        raise HeatlineError(
            "bad-settings", f"the settings in {path} are not a table", "give each flag's name and its value"
        )
    for key, given in table.items():
        name = ("on" if key else "off") if isinstance(key, bool) else str(key).lower().replace("_", "-")  # YAML's words
        for value in given if isinstance(given, list) else [given]:
            if not isinstance(value, str | int | float):
                raise HeatlineError(
                    "bad-settings", f"{name} in {path} has no usable value", "give a word, a number, true or false"
                )
            if name in ("config", "help", "help-advanced", "run-folder"):
                raise HeatlineError("bad-settings", f"{name} in {path} is only for the command line", "remove it")
            if isinstance(value, bool):
                yield from [f"--{name}"] if value else [f"--{_OPPOSITES[name]}"] if name in _OPPOSITES else []
            elif name in _PATHS and (name != "python" or "/" in str(value)):
                yield f"--{name}={base / os.path.expanduser(str(value))}"
            else:
                yield f"--{name}={value}"
