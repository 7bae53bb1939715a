"""Profile a program, and print rewrites of its hot code that were checked to be faster and to give the same results."""

import argparse
import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from heatline.errors import HeatlineError
from heatline.present.rewrites import ordered, with_needs
from heatline.present.words import command_line, how_it_ended
from heatline.profiles import storage
from heatline.profiles.paths import real_path
from heatline.profiles.summary import Summary
from heatline.record import interpreter
from heatline.record.options import Program, RunOptions
from heatline.record.plugins.capturing import Capturing
from heatline.record.session import Session
from heatline.record.targets.launched import Launched
from heatline.report import rewrites
from heatline.rewrite.applying import apply_rewrites
from heatline.rewrite.interface import Launch, Ran, Spot, Supervisor
from heatline.rewrite.llm.endpoint import take_endpoint
from heatline.rewrite.optimizer import optimize
from heatline.rewrite.spots import figures_by_file, hot_spots, run_seconds, unless_silenced
from heatline.source.paths import from_here
from heatline.source.syntax import Source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "heatline optimize (SCRIPT | -m MODULE) [options] [-- ARGS...]"
    parser.epilog = "It runs the program once, to its end. Rewrites are checked on copies, which can change nothing."
    program = parser.add_mutually_exclusive_group(required=True)
    program.add_argument("script", nargs="?", metavar="SCRIPT")
    program.add_argument("-m", dest="module", metavar="MODULE", help="run a module, such as pytest")
    parser.add_argument("--apply", action="store_true", help="write the checked rewrites into your files")
    parser.add_argument(
        "--allow-rounding", action="store_true", help="also those that change the last digits of floats"
    )
    parser.add_argument("--short", action="store_true", help="leave the guards out, and list what is then assumed")
    parser.add_argument("--try-numba", action="store_true", help="if it is not installed, check with a temporary copy")
    parser.add_argument("--json", action="store_true", help="print the rewrites and refusals as JSON")
    parser.add_argument("--python", metavar="EXE", help="default: the active environment's, else Heatline's own")
    parser.add_argument("--profile", type=Path, metavar="FILE", help="take the hot lines from this profile")
    parser.add_argument("--line", metavar="[FILE:]N", help="only this line")
    parser.add_argument("--no-llm", action="store_true", help="use rules alone")
    parser.add_argument("--model", metavar="NAME", help="the model to ask if no rule fits; default: $HEATLINE_MODEL")
    parser.add_argument(
        "--endpoint", metavar="URL", help="default: $HEATLINE_ENDPOINT, else $OPENAI_BASE_URL, else OpenAI's"
    )


def execute(options: argparse.Namespace) -> int:
    program = Program(
        "script" if options.script else "module", options.script or options.module, tuple(options.program)
    )
    program.check()
    # Naming a model is the consent to send it source.
    endpoint = take_endpoint(os.environ, model=options.model, url=options.endpoint)
    if options.no_llm:
        endpoint = None
    elif options.endpoint and not endpoint:
        raise HeatlineError("no-model", "--endpoint needs a model", "name one with --model")
    python = os.path.abspath(interpreter.choose(options.python))
    interpreter.check_for_rewrites(python)
    summary = Summary(storage.load(options.profile)) if options.profile else None
    # So that the captured inputs are deleted.
    for number in (signal.SIGTERM, signal.Signals["SIGBREAK" if sys.platform == "win32" else "SIGHUP"]):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    failures: list[str | None] = []

    def run_program(folder: Path) -> Ran:
        ran = _run(options, program, python, folder, has_model=endpoint is not None)
        failures.append(None if options.profile else ran.failure)
        return ran

    outcomes = optimize(
        _spots(options, summary, for_memory_too=endpoint is not None),
        Launch(python, tuple(program.interpreter_arguments()), os.getcwd(), dict(os.environ)),
        run_program,
        Supervisor(report=rewrites.print_step),
        endpoint=endpoint,
        allows_rounding=options.allow_rounding,
        wants_short=options.short,
        tries_numba=options.try_numba,
    )
    for outcome in outcomes:
        outcome.rewrite = outcome.rewrite and with_needs(outcome.rewrite.short or outcome.rewrite, python)
        outcome.refusals = ordered(outcome.refusals, python)
    if options.apply:
        apply_rewrites(outcomes, allows_rounding=options.allow_rounding)
    show = rewrites.print_json if options.json else rewrites.print_diffs
    show(outcomes, is_applied=options.apply, allows_rounding=options.allow_rounding)
    if any(failures):
        raise HeatlineError("program-failed", str(failures[0]), "only the part that ran was used")
    return 0


def _run(options: argparse.Namespace, program: Program, python: str, folder: Path, *, has_model: bool) -> Ran:
    run = RunOptions(program=program, output=str(folder / "run.heatline"), python=python)
    capturing = Capturing(folder, tells_hot_lines=not (options.profile or options.line))
    with _signals_restored():
        profile, _ = Session(run, Launched(spares_stdout=True), [capturing]).finish()
    failure = None
    if profile.exit_code and profile.signal != "SIGINT":  # after Ctrl-C, the part of a long run that was seen is enough
        failure = f"The program {how_it_ended(profile.exit_code, profile.signal, profile.uncaught_error)}"
    spots = None if options.profile else _spots(options, Summary(profile), for_memory_too=has_model)
    if failure and (profile.signal or spots == []):
        raise HeatlineError("program-failed", failure, "make it run to its end first")
    return Ran(failure, spots, lambda file, line: _second_command(options, file, line))


def _second_command(options: argparse.Namespace, file: str, line: int) -> str:
    """Without the program's arguments and the endpoint, which may hold secrets."""
    words = ["heatline", "optimize", *([options.script] if options.script else ["-m", options.module])]
    words += ["--line", f"{from_here(file)}:{line}"]
    words += ["--python", options.python] if options.python else []
    words += ["--model", options.model] if options.model else []
    words += ["--no-llm"] if options.no_llm else []
    words += ["--short"] if options.short else []
    words += ["--try-numba"] if options.try_numba else []
    words += ["--endpoint", "URL"] if options.endpoint else []
    return command_line([*words, "--", "ARGS..."] if options.program else words)


@contextlib.contextmanager
def _signals_restored() -> Iterator[None]:
    """A run keeps the program's signals from this process, and leaves it so."""
    handlers = {number: signal.getsignal(number) for number in signal.valid_signals()}
    if sys.platform == "linux":
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    yield
    for number, handler in handlers.items():
        if handler is not None and signal.getsignal(number) != handler:
            signal.signal(number, handler)
    if sys.platform == "linux":
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _spots(options: argparse.Namespace, summary: Summary | None, *, for_memory_too: bool) -> list[Spot] | None:
    """None if only a profile can tell them."""
    if options.line:
        file, _, number = options.line.rpartition(":")
        if not number.isdecimal() or not (file or options.script):
            raise HeatlineError("usage", f"--line {options.line} names no line", "give one such as jobs/train.py:42")
        file = real_path(file or options.script)
        if summary is None:
            return [Spot(file, int(number), {})]
        return [Spot(file, int(number), figures_by_file(summary)[file], run_seconds(summary))]
    if summary is None:
        return None
    spots = hot_spots(summary, for_memory_too=for_memory_too)
    sources = {file: Source.read(file) for file in {spot.file for spot in spots}}
    for file, source in sources.items():
        if source.text != summary.profile.sources[file]:
            raise HeatlineError("source-changed", f"{file} has changed since it was profiled", "profile it again")
    return unless_silenced(spots, sources)
