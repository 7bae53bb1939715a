"""Run the real command on small programs whose lines are marked with `# @label`."""

import ctypes
import json
import os
import re
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

from heatline.profiles import storage
from heatline.profiles.summary import Summary
from heatline.report import json_report

MB = 1 << 20
REPOSITORY = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, *(["-P"] if sys.version_info >= (3, 11) else []), "-m", "heatline"]
TIMEOUT_S = 240

IS_WINDOWS = sys.platform == "win32"
# On Linux the variable says that HEATLINE_LIBRARY names the signal-free build, which works as that of macOS does.
HOOKS_C = sys.platform != "darwin" and not os.environ.get("HEATLINE_TEST_SIGNAL_FREE")
IS_WINE = IS_WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")
# The codes of the warnings that every profile has here.
USUAL_WARNINGS = {"no-cpu-total"} if IS_WINE else set() if HOOKS_C else {"no-registers", "no-hooks"}


def cpu(row):
    return row["python_s"] + row["native_s"] + row["system_s"]


def assert_refused(done, *words):
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert line.startswith("heatline: ")
    for word in words:
        assert word in line


def eventually(condition, what):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(0.02)
    return value


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    report: dict
    script: Path

    @property
    def truth(self):
        """What the program printed as JSON on its last line."""
        assert self.status == 0, self.stderr
        return json.loads(self.stdout.splitlines()[-1])

    @property
    def warnings(self):
        """Without those that the signal-free recorder gives on every run."""
        coded = zip(self.report["warning_codes"], self.report["warnings"], strict=True)
        return "\n".join(text for code, text in coded if code not in ("no-registers", "no-hooks"))

    @property
    def unusual_warnings(self):
        coded = zip(self.report["warning_codes"], self.report["warnings"], strict=True)
        return [text for code, text in coded if code not in USUAL_WARNINGS]

    def find(self, label, file=None):
        file = file or self.script
        lines = file.read_text("utf-8").split("\n")
        (number,) = (n for n, text in enumerate(lines, 1) if re.search(rf"# @{label}$", text))
        rows = (row for row in self.report["lines"] if row["file"] == file.as_posix() and row["line"] == number)
        return next(rows, None)

    def __getitem__(self, label):
        row = self.find(label)
        assert row is not None, f"no row for @{label}; {self.stderr}{self.warnings}"
        return row

    def figure(self, label, field):
        """0 for a line that no sample landed on."""
        return (self.find(label) or {field: 0})[field]

    def function(self, name):
        (row,) = (row for row in self.report["functions"] if row["name"].split(".")[-1] == name)
        return row


class Heatline:
    def __init__(self, folder, python, temporary=None, options=()):
        self.folder = folder.resolve() / "work"
        self.temporary = (temporary or folder / "tmp").resolve()
        self.folder.mkdir()
        self.temporary.mkdir(exist_ok=True)
        self.python, self._options = python, options
        self.output = folder.resolve() / "out.heatline"
        self.environment = {**os.environ, **dict.fromkeys(("TMPDIR", "HEATLINE_TMPDIR"), str(self.temporary))}
        for variable in ("VIRTUAL_ENV", "CONDA_PREFIX", "COLUMNS", "FORCE_COLOR", "NO_COLOR"):
            self.environment.pop(variable, None)

    def write(self, source, name="program.py"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source).lstrip("\n"), "utf-8")
        return path

    def call(self, *arguments, **options):
        return self._execute([*COMMAND, *map(str, arguments)], **options)

    def run_command(self, *arguments):
        options = "-q", "--python", self.python, "-o", str(self.output), *self._options
        return [*COMMAND, "run", *options, *map(str, arguments)]

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            self.run_command(*arguments), cwd=self.folder, env=self.environment, text=True, **pipes, **options
        )

    def report(self, *options):
        done = self.call("report", self.output, "--json", *options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def run(self, source, *options, arguments=()):
        script = source if isinstance(source, Path) else self.write(source)
        done = self._execute(self.run_command(*options, script, *arguments))
        assert self.output.exists(), done.stderr
        return Run(done.returncode, done.stdout, done.stderr, self._figures(), script)

    def run_plainly(self, script, *arguments):
        return self._execute([self.python, str(script), *map(str, arguments)])

    def assert_unchanged(self, source):
        """Output, errors and exit status are as without Heatline. Returns the profiled run."""
        script = self.write(source)
        plain, profiled = self.run_plainly(script), self.run(script)
        status = plain.returncode if plain.returncode >= 0 else 128 - plain.returncode
        assert (profiled.status, profiled.stdout, profiled.stderr) == (status, plain.stdout, plain.stderr)
        return profiled

    def compile_library(self, name, source, *flags):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        command = ["cc", "-shared", "-fPIC", "-O1", "-fno-builtin", "-xc", "-", "-o", str(path), *flags]
        subprocess.run(command, input="#define _GNU_SOURCE\n" + textwrap.dedent(source), text=True, check=True)
        return path

    def _figures(self):
        """As `report`, without the start of one more process for each of hundreds of runs."""
        return json.loads(json_report.render(Summary(storage.load(self.output))))

    def _execute(self, command, **options):
        options = {"cwd": self.folder, "env": self.environment, "input": "", **options}
        return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S, **options)
