"""The options of `heatline run`, in layers: `[tool.heatline]` of a pyproject.toml, Scalene's YAML, and those given."""

import contextlib
import math
import os
import re
import sys
import typing
from pathlib import Path
from typing import Any

import msgspec

from heatline import extras
from heatline.cli import scalene
from heatline.errors import HeatlineError
from heatline.record.options import Program, RunOptions

Layer = dict[str, Any]

_LARGEST_BYTES = 1 << 20
_PATHS = ("output", "outfile", "root", "program_path", "python")
_SECTION = re.compile(rb"tool\W+heatline", re.IGNORECASE)
_NOT_FLAGS = ("program", "is_output_named", "omitted")
_FIELDS = {name: kind for name, kind in typing.get_type_hints(RunOptions).items() if name not in _NOT_FLAGS}
_TYPES = {**_FIELDS, "quiet": bool, **scalene.TYPES}
_NOT_IN_FILES = {"config": str, "run_folder": str, "capture_into": str, "help": bool, "help_advanced": bool}
_SEE_HELP = "see `heatline run --help`"
_SECONDS = ("profile_interval", "trace_after")
_RANGES = {
    "cpu_sampling_rate": (0.001, 10),
    "cpu_percent_threshold": (0, 100),
    "allocation_sampling_window": (4096, 1 << 30),
    "malloc_threshold": (0, 1e12),
    "column_width": (20, 10_000),
}
# Giving the first takes back what an earlier layer said about the others.
_OVERRIDES = {
    **dict.fromkeys(("cpu_only", "cpu"), ("memory",)),
    **dict.fromkeys(("cli", "json", "html", "web"), ("cli", "json", "html", "web")),
    **dict.fromkeys(("profile_all", "profile_only"), ("profile_all", "profile_only")),
    "no_gpu": ("gpu",),
}

TAKES_VALUE = {scalene.flag_of(name): kind is not bool for name, kind in (_TYPES | _NOT_IN_FILES).items()}
TAKES_VALUE |= {"-o": True, "-qo": True, "-q": False, "-h": False}


def with_files(given: Layer) -> Layer:
    """What is given counts over the YAML file that it names, and that over pyproject.toml."""
    _read_numbers(given)
    merged: Layer = {}
    for layer in (_of_project(given["program"]), _of_yaml(given["config"]) if "config" in given else {}, given):
        renamed = dict(scalene.rename(name, value) for name, value in layer.items())
        taken_back = {other for name, others in _OVERRIDES.items() if renamed.get(name) for other in others}
        merged = {name: value for name, value in merged.items() if name not in taken_back} | renamed
    return merged


def of_front_end(folder: Path) -> Layer:
    from heatline.record import handover

    options = handover.take(folder)
    return {name: getattr(options, name) for name in msgspec.to_builtins(options)}  # those that are not the default


def _of_project(program: Program) -> Layer:
    """From the closest pyproject.toml above the script, or else above the current folder."""
    with contextlib.suppress(FileNotFoundError):  # the current folder may be gone
        for start in (os.path.dirname(program.target) if program.kind == "script" else "", os.curdir):
            folder = Path(os.path.abspath(start))
            for path in (each / "pyproject.toml" for each in (folder, *folder.parents)):
                if os.path.isfile(path):
                    return _of_pyproject(path)
    return {}


def _of_yaml(path: Path) -> Layer:
    extras.require("yaml", "--config")
    import yaml

    try:
        return _convert(yaml.safe_load(_read(path)) or {}, path, Path())
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        problem = f"{path} is not valid YAML ({' '.join(str(error).split())})"
        raise HeatlineError("bad-settings", problem, "correct it") from None


def _of_pyproject(path: Path) -> Layer:
    # Most projects have no settings, and their files are none of Heatline's business, valid or not.
    if not os.access(path, os.R_OK) or not _SECTION.search((data := _read(path)).replace(b"\0", b"")):
        return {}
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        tools = tomllib.loads(data.decode("utf-8-sig")).get("tool")
    except (ValueError, RecursionError) as error:
        raise HeatlineError("bad-settings", f"{path} is not valid TOML in UTF-8 ({error})", "correct it") from None
    tables = [table for name, table in tools.items() if name.lower() == "heatline"] if isinstance(tools, dict) else []
    return {name: value for table in tables for name, value in _convert(table, path, path.parent).items()}


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_BYTES + 1)
    except OSError as error:
        raise HeatlineError("cannot-read", f"cannot read {path}: {error.strerror}", "check the path") from None
    if len(data) > _LARGEST_BYTES:
        raise HeatlineError("too-large", f"{path} is larger than 1 MB, the limit for settings", "shorten it")
    return data


def _convert(table: Any, path: Path, base: Path) -> Layer:
    if not isinstance(table, dict):
        raise HeatlineError("bad-settings", f"the settings in {path} are not a table", "give each flag with its value")
    layer = {}
    for key, value in table.items():
        word = ("on" if key else "off") if isinstance(key, bool) else str(key).lower()  # YAML reads those as booleans
        if (name := word.replace("-", "_")) in _NOT_IN_FILES:
            raise HeatlineError("bad-settings", f"{word} in {path} is only for the command line", "remove it")
        if name not in _TYPES:
            raise HeatlineError("bad-settings", f"in {path}: there is no {scalene.flag_of(name)}", _SEE_HELP)
        if value == [] or (value is False and _TYPES[name] is not bool):
            continue
        try:
            layer[name] = msgspec.convert(_leniently(value, _TYPES[name]), _TYPES[name], strict=False)
        except msgspec.ValidationError:
            raise HeatlineError("bad-settings", f"{word} in {path} has no usable value", _SEE_HELP) from None
        if name in _PATHS and layer[name] and (name != "python" or "/" in layer[name]):
            layer[name] = str(base / os.path.expanduser(layer[name]))
    _read_numbers(layer, f"in {path}: ")
    return layer


def _leniently(value: Any, kind: Any) -> Any:
    """A number may be meant as text, and one value as a list of one. Of several values for one, the last counts."""
    if typing.get_origin(kind) is tuple:
        return [_leniently(each, str) for each in (value if isinstance(value, list) else [value])]
    value = value[-1] if isinstance(value, list) and value else value
    return str(value) if type(value) in (int, float) else value


def _read_numbers(layer: Layer, place: str = "") -> None:
    for name in [name for name in layer if name in _RANGES or name in _SECONDS]:
        given, layer[name] = layer[name], math.nan
        with contextlib.suppress(TypeError, ValueError):
            layer[name] = float(given)
        least, most = _RANGES.get(name, (math.ulp(0), math.inf))
        if not least <= layer[name] <= most:
            wanted = "a number of seconds above 0" if name in _SECONDS else f"from {least:.13g} to {most:.13g}"
            raise HeatlineError("usage", f"{place}{scalene.flag_of(name)}: {given} is not {wanted}", _SEE_HELP)
