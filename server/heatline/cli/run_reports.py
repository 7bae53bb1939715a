"""The reports that follow a run."""

import argparse
import contextlib
import io
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from heatline.errors import HeatlineError
from heatline.profiles.model import Profile
from heatline.record import destination
from heatline.record.process.descriptors import STDOUT

_SUFFIXES = {"json": (".json",), "html": (".html", ".htm"), "cli": (".txt", ".log", ".out")}


def take_output(options: argparse.Namespace, *, old_style: bool) -> None:
    """In Scalene `-o` is --outfile. So it is here, if its ending is that of a report that is wanted."""
    if options.outfile:
        return
    asked = [form for form in _SUFFIXES if getattr(options, form) or (form == "html" and options.web)]
    forms = asked or (_SUFFIXES if old_style else ())
    if form := next((form for form in forms if options.output.suffix.lower() in _SUFFIXES[form]), None):
        options.outfile, options.output = str(options.output), None
        setattr(options, form, True)


def files(options: argparse.Namespace) -> dict[str, Path | None]:
    """The forms of report that were asked for, and their files. --outfile names the one that it fits, or the first."""
    wanted = {"json": options.json, "html": options.html or options.web}
    found: dict[str, Path | None] = {form: None for form, is_wanted in wanted.items() if is_wanted}
    if options.outfile and (found or options.cli):
        path, forms = Path(options.outfile), [*found, *["cli"] * bool(options.cli)]
        found[next((form for form in forms if path.suffix.lower() in _SUFFIXES[form]), forms[0])] = path
    return found


def check(options: argparse.Namespace) -> None:
    """Fail before a long run, not after it."""
    for form, path in files(options).items():
        from heatline.report import output_file

        if path is None or path == STDOUT:
            continue
        output_file.check(path, _SUFFIXES[form])
        if os.path.isdir(path):
            raise HeatlineError("cannot-write", f"{path} is a folder", "name a file for the report")


def give(profile: Profile, options: argparse.Namespace, saved_as: Path) -> None:
    named = files(options)
    is_printed = not options.quiet and sys.stderr and "cli" not in named
    if not (named or is_printed):
        return
    from heatline.profiles.summary import Summary
    from heatline.report import tables, terminal

    summary, least = Summary(profile), tables.Thresholds(options.cpu_percent_threshold / 100, options.malloc_threshold)
    if options.column_width:
        os.environ["COLUMNS"] = f"{options.column_width:.0f}"
    if is_printed:
        with _on_stderr():
            terminal.print_report(summary, sys.stderr, saved_as, least)
            if destination.is_set_aside(saved_as):
                print("It failed before it did any work, so the earlier profile was kept.", file=sys.stderr)
    paths = {}
    for form in named:
        from heatline.report import json_report, output_file
        from heatline.viewer import data, page

        path = paths[form] = named[form] or unnamed_file(form)
        if form == "cli":
            terminal.print_report(summary, text := io.StringIO(), None, least)
            content = text.getvalue().encode()
        else:
            content = (
                json_report.render(summary) if form == "json" else page.render_page(data.profile_data(summary)).encode()
            )
        if path == STDOUT:
            sys.stdout.buffer.write(content.rstrip(b"\n") + b"\n")
            continue
        output_file.write(path, _SUFFIXES[form], content, [profile])
        if sys.stderr and not options.quiet:
            with _on_stderr():
                print(f"Wrote {path}", file=sys.stderr)
    if options.web and not options.no_browser and paths["html"] != STDOUT:
        import webbrowser

        from heatline.cli.view import has_screen

        if has_screen():
            if sys.platform == "linux":
                signal.pthread_sigmask(signal.SIG_SETMASK, [])  # the browser would inherit the run's
            webbrowser.open(paths["html"].absolute().as_uri())


def unnamed_file(form: str) -> Path:
    """Scalene's name for such a report. A script may go on to read that file, so even -q tells of another."""
    from heatline.report import output_file

    path = output_file.unnamed(default := Path(f"profile.{form}"))
    if path != default and sys.stderr:
        with _on_stderr():
            print(f"heatline: {default} is not Heatline's, so the report goes to {path}", file=sys.stderr)
    return path


@contextlib.contextmanager
def _on_stderr() -> Iterator[None]:
    """A terminal or pipe that has been closed changes neither the files nor the exit status."""
    try:
        yield
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # or Python's last flush fails, and it exits with 120
