"""Scalene's two styles of command line, so that they work with only the name swapped. `docs/moving.md` lists them."""

import argparse
import itertools
import os
import sys
from collections.abc import Callable, Collection, Iterator

SEPARATOR = "---"

# Each with the reason why it does nothing here.
_SWITCHES_WITHOUT_MEANING = {
    "--no-stacks": "whole stacks are always kept",
    "--disable-jit": "Heatline leaves every compiler as it is",
    "--use-legacy-tracer": "Heatline samples, and has no tracer",
    "--use-python-callback": "Heatline samples, and has no tracer",
    "--ipython": "in a notebook, use %heatline",
}
_VALUES_WITHOUT_MEANING = {
    "--pid": "children are followed without it; `heatline pause PID` and `heatline resume PID` control a run",
}
_ALWAYS_ON = ("--stacks", "--memory-leak-detector", "--reduced-profile")
_SHARED_FLAGS = ("--cpu-only", "--off", "--profile-")  # how those begin that both have
_TITLE = "as in Scalene; its other flags are accepted too"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(_TITLE).add_argument
    for flag in ("--cpu", "--gpu", "--memory"):
        add(flag, action="store_true", help="CPU time is always measured; memory and GPU unless another is named")
    for form, what in {"cli": "as text", "json": "as JSON", "html": "as a page", "web": "and open the page"}.items():
        add(f"--{form}", action="store_true", help=f"give the report {what}")
    add("--outfile", metavar="FILE", help="the file of that report; without one of those flags, as -o")
    add("--use-virtual-time", action="store_true", help="leave waiting out")
    add("--no-async", action="store_true", help="leave await time out")
    add("--cpu-sampling-rate", type=_number(0.001, 10), metavar="SECONDS", help="CPU time between samples")
    add(
        "--cpu-percent-threshold", type=_number(0, 100), default=1, metavar="N", help="the least share of a listed line"
    )
    add("--allocation-sampling-window", type=_number(4096, 1 << 30), metavar="BYTES", help="memory between samples")
    add(
        "--malloc-threshold", type=_number(0, 1e12), default=0, metavar="N", help="the least samples to list for memory"
    )
    add("--column-width", type=_number(20, 10_000), metavar="N", help="the width of the text report")

    add("--help-advanced", action="help", help=argparse.SUPPRESS)
    add("--no-browser", action="store_true", help=argparse.SUPPRESS)
    add("--program-path", dest="root", help=argparse.SUPPRESS)
    add("--profile-system-libraries", dest="profile_all", action="store_true", help=argparse.SUPPRESS)
    add("--on", dest="off", action="store_false", default=False, help=argparse.SUPPRESS)
    add("--async", dest="no_async", action="store_false", default=False, help=argparse.SUPPRESS)
    for flag in (*_ALWAYS_ON, *_SWITCHES_WITHOUT_MEANING):
        add(flag, dest=flag, action="store_true", help=argparse.SUPPRESS)
    for flag in _VALUES_WITHOUT_MEANING:
        add(flag, dest=flag, help=argparse.SUPPRESS)


def notes(options: argparse.Namespace) -> Iterator[str]:
    for flag, reason in (_SWITCHES_WITHOUT_MEANING | _VALUES_WITHOUT_MEANING).items():
        if getattr(options, flag):
            yield f"{flag} has no meaning here: {reason}"


def is_old_style(arguments: list[str], commands: Collection[str]) -> bool:
    """Version 1 has no subcommand."""
    first = arguments[0] if arguments else "--help"
    if first in (*commands, "-h", "--help", "--version"):
        return False
    return first.startswith("-") or first.endswith(".py") or os.path.isfile(first)


def apply_old_defaults(options: argparse.Namespace) -> None:
    """Version 1 goes by the ending of --outfile, and otherwise opens a page."""
    if not (options.cli or options.json or options.html or options.web or options.quiet):
        ending = os.path.splitext(options.outfile or "")[1].lower()
        options.web, options.json, options.html = not options.outfile, ending == ".json", ending in (".html", ".htm")
        options.cli = not (options.web or options.json or options.html or ending == ".heatline")


def is_yaml_name(word: str) -> bool:
    """Scalene's `-c` names a file, and Python's gives code."""
    return word.lower().endswith((".yaml", ".yml")) and (len(word.split()) == 1 or os.path.isfile(word))


def without_separator(
    parser: argparse.ArgumentParser, program: list[str], *, old_style: bool
) -> tuple[list[str], list[str]]:
    """The flags that version 1 takes from behind the script, up to any `---`, and the program's words."""
    if program[:1] == [SEPARATOR]:
        return [], program[1:]
    start = 2 if program[:1] in (["-m"], ["-c"], ["--"]) else 1
    end = program.index(SEPARATOR, start) if SEPARATOR in program[start:] else len(program)
    if not old_style and end != start:
        return [], program
    scalenes = next(group for group in parser._action_groups if group.title == _TITLE)._group_actions
    own: list[str] = []
    kept, words = program[:start], iter(program[start:end])
    for word in words:
        flag, has_value, _ = word.partition("=")
        action = parser._option_string_actions.get(flag)
        if action and (end < len(program) or action in scalenes or flag.startswith(_SHARED_FLAGS)):
            own += [word, *itertools.islice(words, int(action.nargs != 0 and not has_value))]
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


def _number(least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= float(text) <= most:
            raise argparse.ArgumentTypeError(f"{text} is not from {least:.13g} to {most:.13g}")
        return float(text)

    return number
