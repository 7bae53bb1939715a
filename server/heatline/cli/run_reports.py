"""The reports that follow a run."""

import contextlib
import io
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from heatline.errors import HeatlineError
from heatline.profiles.model import Profile
from heatline.record import destination

STDOUT = Path("-")
_SUFFIXES = {"json": (".json",), "html": (".html", ".htm"), "cli": (".txt", ".log", ".out")}


class Reports(Struct):
    """Each field is a flag of `heatline run`."""

    quiet: bool = False
    cli: bool = False
    json: bool = False
    html: bool = False
    web: bool = False
    outfile: str | None = None
    no_browser: bool = False
    cpu_percent_threshold: float = 1
    malloc_threshold: float = 0
    column_width: float | None = None

    def settle(self, output: str | None, *, old_style: bool) -> str | None:
        """Decide what `-o` and --outfile name, as Scalene does. Returns the file of the profile, if one does."""
        asked = [form for form in _SUFFIXES if getattr(self, form) or (form == "html" and self.web)]
        for form in asked or (_SUFFIXES if old_style else ()):
            if output and not self.outfile and Path(output).suffix.lower() in _SUFFIXES[form]:
                self.outfile, output = output, None
                setattr(self, form, True)
        if old_style and not (self.cli or self.json or self.html or self.web or self.quiet):
            ending = Path(self.outfile or "").suffix.lower()
            self.web, self.json, self.html = not self.outfile, ending in _SUFFIXES["json"], ending in _SUFFIXES["html"]
            self.cli = not (self.web or self.json or self.html or ending == ".heatline")
        return output or (None if self.files() else self.outfile)

    def files(self) -> dict[str, Path | None]:
        """The forms that were asked for, and their files. --outfile names the one that it fits, or the first."""
        wanted = {"json": self.json, "html": self.html or self.web}
        found: dict[str, Path | None] = {form: None for form, is_wanted in wanted.items() if is_wanted}
        if self.outfile and (found or self.cli):
            path, forms = Path(self.outfile), [*found, "cli"] if self.cli else [*found]
            found[next((form for form in forms if path.suffix.lower() in _SUFFIXES[form]), forms[0])] = path
        return found

    def check(self) -> None:
        """Fail before a long run, not after it."""
        for form, path in self.files().items():
            from heatline.report import output_file

            if path is None or path == STDOUT:
                continue
            output_file.check(path, _SUFFIXES[form])
            if os.path.isdir(path):
                raise HeatlineError("cannot-write", f"{path} is a folder", "name a file for the report")

    def give(self, profile: Profile, saved_as: Path) -> None:
        named = self.files()
        is_printed = not self.quiet and sys.stderr and "cli" not in named
        if not (named or is_printed):
            return
        from heatline.analysis.ranking import Thresholds
        from heatline.profiles.summary import Summary
        from heatline.report import terminal

        summary = Summary(profile)
        least = Thresholds(least_share=self.cpu_percent_threshold / 100, least_alloc_samples=self.malloc_threshold)
        if self.column_width:
            os.environ["COLUMNS"] = f"{self.column_width:.0f}"
        if is_printed:
            with _on_stderr():
                terminal.print_report(summary, sys.stderr, saved_as, least)
                if destination.is_set_aside(saved_as):
                    print("It failed before it did any work, so the earlier profile was kept.", file=sys.stderr)
        for form in named:
            from heatline.report import json_report, output_file
            from heatline.viewer import data, page

            path = named[form] = named[form] or unnamed_file(form)
            if form == "cli":
                terminal.print_report(summary, text := io.StringIO(), None, least)
                content = text.getvalue().encode()
            elif form == "json":
                content = json_report.render(summary)
            else:
                content = page.render_page(data.profile_data(summary)).encode()
            if path == STDOUT:
                sys.stdout.buffer.write(content.rstrip(b"\n") + b"\n")
                continue
            output_file.write(path, _SUFFIXES[form], content, [profile])
            if sys.stderr and not self.quiet:
                with _on_stderr():
                    print(f"Wrote {path}", file=sys.stderr)
        if self.web and not self.no_browser and (html := named["html"]) and html != STDOUT:
            import webbrowser

            from heatline.cli.view import has_screen

            if has_screen():
                if sys.platform == "linux":
                    signal.pthread_sigmask(signal.SIG_SETMASK, [])  # the browser would inherit the run's
                webbrowser.open(html.absolute().as_uri())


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
