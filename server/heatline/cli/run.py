"""Run a Python program, save its profile and print a report."""

import argparse
import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from heatline.cli import scalene, scope_flags, settings
from heatline.errors import HeatlineError

if TYPE_CHECKING:
    from heatline.record.attachment import Attachment
    from heatline.record.program import Program

_RECORDERS = ("auto", "native", "portable")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "heatline run [options] (SCRIPT | -m MODULE | -c CODE) [ARGS...]"
    parser.epilog = "Options come before the script; everything after it is the program's."
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="default: .heatline/NAME.heatline")
    add("-q", "--quiet", action="store_true", help="print no report")
    add("--python", metavar="EXE", help="default: the active environment's, else Heatline's own")
    add("--cpu-only", action="store_true", help="measure time, but not memory or copying")
    add("--no-gpu", action="store_true", help="leave CUDA and its profiler interface alone")
    add("--variables", action="store_true", help="list the largest variables at exit")
    add("--off", action="store_true", help="record nothing until `heatline resume PID`")
    add("--profile-interval", type=_positive_seconds, metavar="N", help="rewrite the profile every N seconds")
    add("--trace", action="store_true", help="also run the ML framework's profiler, and analyse it")
    add("--trace-after", type=_positive_seconds, metavar="N", help="--trace, but N seconds later")
    add("--ray", action="store_true", help="also record the Ray tasks and actors that it starts")
    add("--marks", action="store_true", help="offer a bare @profile, even if none is found in the source")
    add("--recorder", choices=_RECORDERS, default="auto", help="the portable one is coarser, and runs anywhere")
    add("--root", metavar="FOLDER", help="the folder of your code; default: the git root")
    add("--config", type=Path, metavar="YAML", help="more options, besides [tool.heatline] of pyproject.toml")
    add("--run-folder", type=Path, help=argparse.SUPPRESS)  # how an editor follows and stops the run
    add("--unnamed", action="store_true", help=argparse.SUPPRESS)  # its -o is a default path, and not the user's
    add("--capture-into", type=Path, help=argparse.SUPPRESS)  # how it has the run capture inputs for a rewrite
    scope_flags.add_arguments(parser)
    scalene.add_arguments(parser)


def parse(parser: argparse.ArgumentParser, arguments: list[str], *, old_style: bool) -> argparse.Namespace:
    """The command line counts over the YAML file, and that over pyproject.toml."""
    own, words = _split(parser, arguments)
    later, words = scalene.without_separator(parser, words, old_style=old_style)
    given = parser.parse_args(own + later)
    program = _parse_program(words)
    files = [settings.of_project(program.target if program.kind == "script" else None)]
    files += [(given.config, settings.of_yaml(given.config))] if given.config else []
    options = argparse.Namespace(program=program)
    for path, kept in filter(None, files):
        try:
            settings.apply(parser, kept, options)
        except HeatlineError as error:
            raise HeatlineError("bad-settings", f"in {path}: {error}") from None
    settings.apply(parser, own + later, options)
    if given.run_folder:  # the editor shows the profile itself
        options.cli = options.json = options.html = options.web = options.outfile = None
    elif options.output:
        from heatline.cli import run_reports

        run_reports.take_output(options, old_style=old_style)
    if old_style:
        scalene.apply_old_defaults(options)
    return options


def execute(options: argparse.Namespace) -> int:
    from heatline.cli import run_reports
    from heatline.profiles.model import Scope
    from heatline.record import destination
    from heatline.record.recorders import Rates
    from heatline.record.run import Request, run
    from heatline.record.runfolder import RunFolder

    if options.root is not None and not Path(options.root).is_dir():
        raise HeatlineError(
            "not-found", f"there is no folder at {options.root}", "give --root the folder that holds your code"
        )
    run_reports.check(options)
    reports = run_reports.files(options)
    named = options.output or (None if reports else options.outfile)
    output = _for_this_rank(Path(named) if named else destination.default_path(options.program.stem))
    request = Request(
        program=options.program,
        output=output.absolute(),
        is_output_named=bool(named) and not options.unnamed,
        python=options.python,
        recorder=options.recorder,
        with_memory=options.memory or not (options.cpu_only or options.cpu or options.gpu),
        with_gpu=_with_gpu(options) and not (options.trace or options.trace_after),
        rates=Rates(round((options.cpu_sampling_rate or 0) * 1000), round(options.allocation_sampling_window or 0)),
        workspace=options.root,
        scope=scope_flags.apply(options, Scope()),
        starts_paused=options.off,
        save_interval_s=options.profile_interval,
        attachments=tuple(_attachments(options)),
        folder=RunFolder(options.run_folder) if options.run_folder else None,
        later_outputs=tuple(filter(None, reports.values())),
    )
    for note in scalene.notes(options):
        print(f"heatline: {note}", file=sys.stderr)
    if options.off and not options.quiet and not options.run_folder:
        print(f"Heatline is paused. `heatline resume {os.getpid()}` starts recording.", file=sys.stderr)
    profile, path = run(request)
    saved_as = output if named else output.parent / path.relative_to(request.output.parent)
    was_interrupted = False
    if sys.platform == "linux":
        from heatline.record.process import child

        was_interrupted = child.accept_signals_again()
    run_reports.give(profile, options, saved_as)
    if profile.signal == "SIGINT" or was_interrupted:
        raise KeyboardInterrupt
    return profile.exit_code or 0


def _split(parser: argparse.ArgumentParser, arguments: list[str]) -> tuple[list[str], list[str]]:
    """Heatline's own options, and the rest. argparse would look at the program's arguments too."""
    with_value = {flag for action in parser._actions if action.nargs != 0 for flag in action.option_strings} | {"-qo"}
    own: list[str] = []
    rest = list(arguments)
    while rest and rest[0].startswith("-") and rest[0] not in ("--", scalene.SEPARATOR):
        if rest[0] == "-c" and rest[1:] and scalene.is_yaml_name(rest[1]):
            rest[0] = "--config"  # Scalene's short name for it
        if rest[0].startswith(("-m", "-c")):
            break
        count = 2 if rest[0] in with_value else 1
        own, rest = own + rest[:count], rest[count:]
    return own, rest


def _for_this_rank(output: Path) -> Path:
    if (rank := os.environ.get("RANK", "")).isdecimal() and "TORCHELASTIC_RUN_ID" in os.environ:
        return output.with_stem(f"{output.stem}-rank{rank}")  # torchrun has started one of these for each rank
    return output


def _with_gpu(options: argparse.Namespace) -> bool:
    return bool(options.gpu or not (options.no_gpu or options.cpu or options.memory))


def _attachments(options: argparse.Namespace) -> "Iterator[Attachment]":
    from heatline.profiles.model import Metric
    from heatline.record.plugins import marks
    from heatline.record.plugins.omitting import Omitting

    if options.marks or marks.is_used_by(options.program):
        yield marks.Marks()
    if _with_gpu(options):
        from heatline.record.plugins.gpu_watch import GpuWatch

        yield GpuWatch()
    if options.trace or options.trace_after:
        from heatline.record.plugins.trace_capture import TraceCapture

        yield TraceCapture(options.trace_after or 0)
    if options.ray:
        from heatline.record.ray_job import RayJob

        yield RayJob()
    if options.variables:
        from heatline.record.plugins.variables import Variables

        yield Variables()
    if options.capture_into:
        from heatline.record.plugins.capturing import Capturing

        yield Capturing(options.capture_into)
    waits = [Metric.WAIT, Metric.GIL_WAIT, Metric.PREEMPTED] * options.use_virtual_time
    yield Omitting([Metric.AWAIT, *waits] if waits or options.no_async else [])


def _positive_seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if float(text) > 0:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above 0")


def _parse_program(words: list[str]) -> "Program":
    from heatline.record.program import Program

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
