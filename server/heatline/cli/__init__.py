"""The `heatline` command. To start quickly, it imports only the module of the subcommand that was named."""

import argparse
import atexit
import contextlib
import errno
import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from heatline import __version__
from heatline.cli import scalene
from heatline.errors import HeatlineError
from heatline.profiles.files import DEFAULT_FOLDER

ERROR_STATUS = 2
_BROKEN_PIPE_STATUS = 141
_OBJECTS_PER_COLLECTION = 200_000

# Each is a module of this package, with `add_arguments` and `execute`. Its docstring heads its own help.
_COMMANDS = {
    "run": "run a Python program, and report what each line cost",
    "pause": "stop recording a running program",
    "resume": "go on recording it",
    "report": "show a saved profile",
    "view": "open a profile or a device trace in the browser",
    "diff": "show what really changed between two runs",
    "export": "write a profile in another tool's format",
    "merge": "join the profiles of several hosts or ranks",
    "optimize": "look for faster code, and check it by running it",
    "analyze": "say what is slow in a TensorFlow, JAX, PyTorch or Ascend trace",
    "gpus": "list this machine's NVIDIA and Ascend devices",
    "doctor": "say what can be measured here, and why not",
    "lsp": "serve an editor",
}
# Where the commands keep the files and folders that they may read a profile from.
_INPUTS = ("file", "files", "before", "after", "profile", "paths")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise HeatlineError("usage", message, f"see `{self.prog} --help`")


def main(arguments: Sequence[str] | None = None) -> int:
    # Profiles are many small objects without cycles, so frequent collections find nothing, and nor does the last.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    if sys.platform == "win32" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a pipe gets the code page, which lacks most of a path's letters
    try:
        options = _parse(list(sys.argv[1:] if arguments is None else arguments))
        status: int = options.execute(options)
        if sys.stdout:
            sys.stdout.flush()
        return status
    except HeatlineError as error:
        print("heatline:", " ".join(str(error).splitlines()), file=sys.stderr)
        return ERROR_STATUS
    except MemoryError:
        print("heatline: this needs more memory than the process may use; run it where there is more", file=sys.stderr)
        return ERROR_STATUS
    except KeyboardInterrupt:
        return _end_as_interrupted()
    except OSError as error:
        if not _is_closed_pipe(error):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python complains when it flushes at exit
        return _BROKEN_PIPE_STATUS


def _is_closed_pipe(error: OSError) -> bool:
    if sys.platform == "win32" and (error.errno, error.winerror, error.filename) == (errno.EINVAL, None, None):
        return True  # as its C runtime reports one
    return isinstance(error, BrokenPipeError)


def _end_as_interrupted() -> int:
    """A shell leaves its loop only if the command died of SIGINT. It takes status 130 to mean that it was handled."""
    if sys.platform != "win32":
        with contextlib.suppress(AttributeError, OSError):
            sys.stdout.flush()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        signal.raise_signal(signal.SIGINT)
    return 128 + signal.SIGINT


def _parse(arguments: list[str]) -> argparse.Namespace:
    old_style = scalene.is_old_style(arguments, _COMMANDS)
    if old_style:
        arguments = ["view", *arguments[1:]] if arguments[0] == "--viewer" else ["run", *arguments]
    elif arguments[:1] == ["view"]:
        arguments = scalene.translate_view(arguments)
    parser = _Parser(prog="heatline", description="Shows what each line of a Python program costs.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"heatline {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    # The other commands are needed only to list them, in the help or in an error.
    listed = [name for name in _COMMANDS if [name] == arguments[:1]] or _COMMANDS
    parsers = {name: commands.add_parser(name, help=_COMMANDS[name], allow_abbrev=False) for name in listed}
    if name := next((word for word in arguments if word in parsers), None):
        module, command = importlib.import_module(f"{__name__}.{name}"), parsers[name]
        command.description = module.__doc__
        command.set_defaults(execute=module.execute)
        module.add_arguments(command)

    program: list[str] = []
    if arguments[:1] == ["run"]:
        options: argparse.Namespace = module.parse(command, arguments[1:], old_style=old_style)
        return options
    if arguments[:1] == ["optimize"] and "--" in arguments:
        arguments, program = arguments[: arguments.index("--")], arguments[arguments.index("--") + 1 :]
    options = parser.parse_args(arguments, argparse.Namespace(program=program))
    # Scalene's --viewer opens an empty page.
    _prepare_inputs(options, takes_newest=options.command in ("report", "view") and not (options.file or old_style))
    return options


def _prepare_inputs(options: argparse.Namespace, *, takes_newest: bool) -> None:
    """Recover the killed runs that the command is about to read, and choose the newest profile if it names none."""
    values = filter(None, (getattr(options, name, None) for name in _INPUTS))
    paths = [path for value in values for path in (value if isinstance(value, list) else [value])]
    if not (paths or takes_newest):
        return
    from heatline.record import destination, recovery

    paths = paths or [Path(DEFAULT_FOLDER)]
    for path in filter(destination.is_set_aside, recovery.recover(*paths)):
        print(f"heatline: a later run was killed before it did any work, and is in {path}", file=sys.stderr)
    if takes_newest:
        options.file = destination.newest_in(paths)
