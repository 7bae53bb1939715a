"""Time a command, or a profiled run against a plain one. A `Run` counts all of the profiler's own processes."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from harness import tools
from harness.bench import Bench

_LIMIT_S = 180
# These would make every run compile its modules again, or choose another interpreter.
_DROPPED_VARIABLES = ("PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV", "CONDA_PREFIX")
_ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in _DROPPED_VARIABLES}
_METER = Path(__file__).with_name("meter.py")


class RunFailed(Exception):
    """The program did not get to its last line, or the profiler did not end."""


class Cost(NamedTuple):
    elapsed_s: float
    cpu_s: float
    peak_mb: float
    output: str


def measure(*command: str | Path) -> Cost:
    """If the command fails, the benchmark ends with its complaint."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+", errors="replace") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, env=_ENVIRONMENT, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        elapsed_s = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{errors.read()}")
        return Cost(elapsed_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read())


class Run(contextlib.ExitStack):
    """Starts at once. Its folder, with the profile and the log, lasts until the `with` block ends."""

    def __init__(
        self, bench: Bench, tool: str, program: list[str], limit_s: int = _LIMIT_S, core: int | None = None
    ) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="heatline-benchmark-")))
        self.profile, self._log = self.folder / tools.OUTPUT_NAME, self.folder / "log"
        meter = [sys.executable, "-I", str(_METER), str(self._log), str(limit_s)]
        command = meter + tools.command(bench, tool, program, self.folder)
        variables = _ENVIRONMENT | {"PYTHONHASHSEED": "0"}
        variables["TMPDIR"] = variables["HEATLINE_TMPDIR"] = str(self.folder)
        if program[0].startswith("torch"):
            variables["PYTHONPATH"] = str(bench.torch)
        pin = None if core is None else lambda: os.sched_setaffinity(0, {core})
        self._meter = subprocess.Popen(command, cwd=self.folder, env=variables, stdout=subprocess.PIPE, preexec_fn=pin)
        self.callback(self._meter.wait)

    @property
    def is_running(self) -> bool:
        return self._meter.poll() is None

    def wait(self, last_line: str = "done") -> Cost:
        figures, log = self._meter.communicate()[0].split(), self._log.read_text(errors="replace")
        if not figures or last_line not in log:
            raise RunFailed(log[-500:])
        elapsed_s, cpu_s, peak_mb = map(float, figures)
        return Cost(elapsed_s, cpu_s, peak_mb, log)


def alone(bench: Bench, tool: str, program: list[str], limit_s: int = _LIMIT_S, core: int | None = None) -> Cost:
    with Run(bench, tool, program, limit_s, core) as run:
        return run.wait()


def side_by_side(bench: Bench, tool: str, program: list[str], core: int, limit_s: int) -> float:
    """The ratio of CPU times while both share one core, so that both meet the same disturbances."""
    with Run(bench, tools.PLAIN, program, limit_s, core) as plain:
        return alone(bench, tool, program, limit_s, core).cpu_s / plain.wait().cpu_s


def in_turn(bench: Bench, tool: str, program: list[str], limit_s: int, *, plain_first: bool) -> float:
    """The ratio of elapsed times of two runs, one after the other, which is what a user feels."""
    order = (tools.PLAIN, tool) if plain_first else (tool, tools.PLAIN)
    first, second = (alone(bench, each, program, limit_s=limit_s).elapsed_s for each in order)
    return second / first if plain_first else first / second
