"""Scalene's two styles of command line, so that they work with only the name swapped. `docs/moving.md` lists them."""

import argparse
import itertools
import os
import sys
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from heatline.profiles.model import Metric

SEPARATOR = "---"

# Each with the reason why it does nothing here.
_WITHOUT_MEANING = {
    "no_stacks": "whole stacks are always kept",
    "disable_jit": "Heatline leaves every compiler as it is",
    "use_legacy_tracer": "Heatline samples, and has no tracer",
    "use_python_callback": "Heatline samples, and has no tracer",
    "ipython": "in a notebook, use %heatline",
    "pid": "children are followed without it; `heatline pause PID` and `heatline resume PID` control a run",
}
_ALWAYS_ON = ("stacks", "memory_leak_detector", "reduced_profile")
_SYNONYMS = {"program_path": "root", "profile_system_libraries": "profile_all"}
_OPPOSITES = {"async": "no_async", "stacks": "no_stacks", "on": "off"}
_TURNED_OFF_BY = {"gpu": "no_gpu", "memory": "cpu_only"}
_SHARED_FLAGS = ("--cpu-only", "--off", "--profile-")  # how those begin that both have
_HELP = {
    **dict.fromkeys(("cpu", "gpu", "memory"), "CPU time is always measured; memory and GPU unless another is named"),
    "cli": "give the report as text",
    "json": "give the report as JSON",
    "html": "give the report as a page",
    "web": "give the report and open the page",
    "outfile": "the file of that report; without one of those flags, as -o",
    "use_virtual_time": "leave waiting out",
    "no_async": "leave await time out",
    "cpu_sampling_rate": "CPU time between samples",
    "cpu_percent_threshold": "the least share of a listed line",
    "allocation_sampling_window": "memory between samples",
    "malloc_threshold": "the least samples to list for memory",
    "column_width": "the width of the text report",
}
_METAVARS = {"outfile": "FILE", "cpu_sampling_rate": "SECONDS", "allocation_sampling_window": "BYTES"}

# Of all Scalene's options, by their names in a settings file.
TYPES: dict[str, type] = {
    **dict.fromkeys((*_HELP, "no_browser", *_SYNONYMS, *_OPPOSITES, *_ALWAYS_ON, *_WITHOUT_MEANING), bool),
    **dict.fromkeys(("outfile", "program_path", "pid"), str),
    **dict.fromkeys(("cpu_sampling_rate", "allocation_sampling_window"), float),
    **dict.fromkeys(("cpu_percent_threshold", "malloc_threshold", "column_width"), float),
}


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("as in Scalene; its other flags are accepted too").add_argument
    add("--help-advanced", action="help", help=argparse.SUPPRESS)
    for name, kind in TYPES.items():
        how: Any = {"action": "store_true"} if kind is bool else {"metavar": _METAVARS.get(name, "N")}
        add(flag_of(name), help=_HELP.get(name, argparse.SUPPRESS), **how)


def rename(name: str, value: Any) -> tuple[str, Any]:
    """Where Scalene has two ways to say one thing, this gives the one that can be compared across files."""
    if name in _OPPOSITES:
        return _OPPOSITES[name], not value
    if name in _TURNED_OFF_BY and not value:
        return _TURNED_OFF_BY[name], True
    return _SYNONYMS.get(name, name), value


def translate(given: Mapping[str, Any]) -> dict[str, Any]:
    """Heatline's own options, as Scalene's switches leave them."""
    cpu, gpu, memory = (given.get(name) for name in ("cpu", "gpu", "memory"))
    waits = (Metric.WAIT, Metric.GIL_WAIT, Metric.PREEMPTED) if given.get("use_virtual_time") else ()
    return {
        "cpu_only": not memory and bool(given.get("cpu_only") or cpu or gpu),
        "no_gpu": not gpu and bool(given.get("no_gpu") or cpu or memory),
        "omitted": (Metric.AWAIT, *waits) if waits or given.get("no_async") else (),
    }


def notes(given: Mapping[str, Any]) -> Iterator[str]:
    return (f"{flag_of(name)} has no meaning here: {why}" for name, why in _WITHOUT_MEANING.items() if given.get(name))


def is_old_style(arguments: list[str], commands: Collection[str]) -> bool:
    """Version 1 has no subcommand."""
    first = arguments[0] if arguments else "--help"
    if first in (*commands, "-h", "--help", "--version"):
        return False
    return first.startswith("-") or first.endswith(".py") or os.path.isfile(first)


def is_yaml_name(word: str) -> bool:
    """Scalene's `-c` names a file, and Python's gives code."""
    return word.lower().endswith((".yaml", ".yml")) and (len(word.split()) == 1 or os.path.isfile(word))


def without_separator(
    program: list[str], takes_value: Mapping[str, bool], *, old_style: bool
) -> tuple[list[str], list[str]]:
    """The flags that version 1 takes from behind the script, up to any `---`, and the program's words."""
    if program[:1] == [SEPARATOR]:
        return [], program[1:]
    start = 2 if program[:1] in (["-m"], ["-c"], ["--"]) else 1
    end = program.index(SEPARATOR, start) if SEPARATOR in program[start:] else len(program)
    if not old_style and end != start:
        return [], program
    scalenes = {"--help-advanced", *map(flag_of, TYPES)}
    own: list[str] = []
    kept, words = program[:start], iter(program[start:end])
    for word in words:
        flag, has_value, _ = word.partition("=")
        if flag in takes_value and (end < len(program) or flag in scalenes or flag.startswith(_SHARED_FLAGS)):
            own += [word, *itertools.islice(words, int(takes_value[flag] and not has_value))]
        else:
            kept.append(word)
    return own, kept + program[end + 1 :]


def translate_view(arguments: list[str]) -> list[str]:
    """`scalene view` prints and writes reports too."""
    words = [word for word in arguments[1:] if word not in ("-r", "--reduced", "--api-keys-from-env")]
    if "--api-keys-from-env" in arguments:
        print("heatline: --api-keys-from-env has no meaning here: a page holds no key", file=sys.stderr)
    rest = [word for word in words if word not in ("--cli", "--html", "--standalone")]
    if rest == words and "--json" not in words:
        return ["view", *words]
    return ["report", *rest, *([] if {"--cli", "--json"} & {*words} else ["--unnamed-page"])]
