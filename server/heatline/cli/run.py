"""Run a Python program, save its profile and print a report."""

import argparse
import os
import sys
from pathlib import Path

import msgspec

from heatline.cli import scalene, scope_flags, settings
from heatline.cli.run_reports import Reports
from heatline.errors import HeatlineError
from heatline.record import destination
from heatline.record.options import Program, RunOptions
from heatline.record.plugins.choice import plugins_for
from heatline.record.runfolder import RunFolder
from heatline.record.session import Session
from heatline.record.targets.launched import Launched


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "heatline run [options] (SCRIPT | -m MODULE | -c CODE) [ARGS...]"
    parser.epilog = "Options come before the script; everything after it is the program's."
    parser.argument_default = argparse.SUPPRESS  # a flag that is not given leaves the settings as they are
    add = parser.add_argument
    add("-o", "--output", metavar="FILE", help="default: .heatline/NAME.heatline")
    add("-q", "--quiet", action="store_true", help="print no report")
    add("--python", metavar="EXE", help="default: the active environment's, else Heatline's own")
    add("--cpu-only", action="store_true", help="measure time, but not memory or copying")
    add("--no-gpu", action="store_true", help="leave CUDA and its profiler interface alone")
    add("--variables", action="store_true", help="list the largest variables at exit")
    add("--retainers", action="store_true", help="at exit, find the variables that hold each leak")
    add("--off", action="store_true", help="record nothing until `heatline resume PID`")
    add("--profile-interval", metavar="N", help="rewrite the profile every N seconds")
    add("--trace", action="store_true", help="also run the ML framework's profiler, and analyse it")
    add("--trace-after", metavar="N", help="--trace, but N seconds later")
    add("--ray", action="store_true", help="also record the Ray tasks and actors that it starts")
    add("--marks", action="store_true", help="offer a bare @profile, even if none is found in the source")
    add("--recorder", choices=("auto", "native", "portable"), help="the portable one is coarser, and runs anywhere")
    add("--root", metavar="FOLDER", help="the folder of your code; default: the git root")
    add("--config", type=Path, metavar="YAML", help="more options, besides [tool.heatline] of pyproject.toml")
    add("--run-folder", type=Path, help=argparse.SUPPRESS)  # with the options of a `record.background` run
    add("--capture-into", help=argparse.SUPPRESS)
    scope_flags.add_arguments(parser)
    scalene.add_arguments(parser)


def parse(parser: argparse.ArgumentParser, arguments: list[str], *, old_style: bool) -> argparse.Namespace:
    """The result has the `run`'s options, its `reports`, the `folder` of a front end, and `notes` for the user."""
    own, words = _split(arguments)
    later, words = scalene.without_separator(words, settings.TAKES_VALUE, old_style=old_style)
    given = vars(parser.parse_args(own + later))
    folder = given.get("run_folder")
    chosen = settings.with_files(
        settings.of_front_end(folder) if folder else given | {"program": _parse_program(words)}
    )
    chosen |= scalene.translate(chosen)
    chosen |= {name: scope_flags.parts(chosen.get(name)) for name in ("profile_only", "profile_exclude")}
    reports = Reports(quiet=True)  # a front end shows the profile itself
    if not folder:
        reports = Reports(**{name: chosen[name] for name in Reports.__struct_fields__ if name in chosen})
        chosen["output"] = reports.settle(chosen.get("output"), old_style=old_style)
    run = RunOptions(**{name: chosen[name] for name in RunOptions.__struct_fields__ if name in chosen})
    return argparse.Namespace(execute=execute, run=run, reports=reports, folder=folder, notes=scalene.notes(chosen))


def execute(parsed: argparse.Namespace) -> int:
    options, reports, folder = parsed.run, parsed.reports, parsed.folder and RunFolder(parsed.folder)
    if options.root is not None and not Path(options.root).is_dir():
        remedy = "give --root the folder that holds your code"
        raise HeatlineError("not-found", f"there is no folder at {options.root}", remedy)
    reports.check()
    output = Path(options.output or destination.default_path(options.program.stem))
    if (rank := os.environ.get("RANK", "")).isdecimal() and "TORCHELASTIC_RUN_ID" in os.environ:
        output = output.with_stem(f"{output.stem}-rank{rank}")  # torchrun has started one of these for each rank
    is_named = bool(options.output) and options.is_output_named
    options = msgspec.structs.replace(options, output=str(output.absolute()), is_output_named=is_named)
    for note in parsed.notes:
        print(f"heatline: {note}", file=sys.stderr)
    if options.off and not reports.quiet:
        print(f"Heatline is paused. `heatline resume {os.getpid()}` starts recording.", file=sys.stderr)
    target = Launched(
        has_job_control=not folder, written_later=[output.absolute(), *filter(None, reports.files().values())]
    )
    profile, path = Session(options, target, plugins_for(options), folder).finish()
    was_interrupted = target.accept_signals_again()
    reports.give(profile, output.parent / path.relative_to(Path(options.output).parent))
    if profile.signal == "SIGINT" or was_interrupted:
        raise KeyboardInterrupt
    return profile.exit_code or 0


def _split(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Heatline's own options, and the rest. argparse would look at the program's arguments too."""
    own: list[str] = []
    rest = list(arguments)
    while rest and rest[0].startswith("-") and rest[0] not in ("--", scalene.SEPARATOR):
        if rest[0] == "-c" and rest[1:] and scalene.is_yaml_name(rest[1]):
            rest[0] = "--config"  # Scalene's short name for it
        if rest[0].startswith(("-m", "-c")):
            break
        count = 2 if settings.TAKES_VALUE.get(rest[0]) else 1
        own, rest = own + rest[:count], rest[count:]
    return own, rest


def _parse_program(words: list[str]) -> Program:
    if words[:1] == ["--"] and words[1:]:
        return Program("script", words[1], tuple(words[2:]))
    if not words or words[0] == "--":
        raise HeatlineError("usage", "there is no program to run", "name a script, or use -m MODULE or -c CODE")
    if os.path.basename(words[0]) == "torchrun":
        return Program("module", "torch.distributed.run", tuple(words[1:]))
    flag, attached = words[0][:2], words[0][2:]
    if flag not in ("-m", "-c"):
        return Program("script", words[0], tuple(words[1:]))
    rest = [attached, *words[1:]] if attached else words[1:]
    if not rest:
        raise HeatlineError("usage", f"{flag} needs {'a module name' if flag == '-m' else 'the code to run'} after it")
    return Program("module" if flag == "-m" else "command", rest[0], tuple(rest[1:]))
