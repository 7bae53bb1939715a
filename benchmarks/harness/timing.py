"""Two ways to time a profiled run against a plain one. Both count all of the profiler's own processes."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import tools
from harness.bench import Bench

_LIMIT_S = 180
# These would make every run compile its modules again, or choose another interpreter.
_DROPPED_VARIABLES = ("PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV", "CONDA_PREFIX")


class RunFailed(Exception):
    """The program did not get to its last line, or the profiler did not end."""


@dataclass(frozen=True)
class Times:
    elapsed_s: float
    cpu_s: float


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _DROPPED_VARIABLES}


class Run:
    """Starts at once. Its folder, with the profile and the log, lasts until the `with` block ends."""

    def __init__(self, bench: Bench, tool: str, program: list[str], limit_s: int = _LIMIT_S) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="heatline-benchmark-")
        self.folder = Path(self._temporary.name)
        self.profile = self.folder / tools.OUTPUT_NAME
        meter = [
            sys.executable,
            "-I",
            str(Path(__file__).with_name("meter.py")),
            str(self.folder / "log"),
            str(limit_s),
        ]
        variables = {
            **environment(),
            "PYTHONHASHSEED": "0",
            **dict.fromkeys(("TMPDIR", "HEATLINE_TMPDIR"), str(self.folder)),
        }
        if program[0].startswith("torch"):
            variables["PYTHONPATH"] = str(bench.torch)
        self._meter = subprocess.Popen(
            meter + tools.command(bench, tool, program, self.folder),
            cwd=self.folder,
            env=variables,
            stdout=subprocess.PIPE,
        )

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *_: object) -> None:
        self._meter.wait()
        self._temporary.cleanup()

    @property
    def is_running(self) -> bool:
        return self._meter.poll() is None

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def wait(self, last_line: str = "done") -> Times:
        figures = self._meter.communicate()[0].split()
        if not figures or last_line not in self.log:
            raise RunFailed(self.log[-500:])
        return Times(*map(float, figures))


def alone(bench: Bench, tool: str, program: list[str], last_line: str = "done", limit_s: int = _LIMIT_S) -> Times:
    with Run(bench, tool, program, limit_s) as run:
        return run.wait(last_line)


@contextlib.contextmanager
def pinned(core: int) -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def side_by_side(bench: Bench, tool: str, program: list[str], core: int, limit_s: int) -> float:
    """The ratio of CPU times while both share one core, so that both meet the same disturbances."""
    with (
        pinned(core),
        Run(bench, tools.PLAIN, program, limit_s) as plain,
        Run(bench, tool, program, limit_s) as profiled,
    ):
        return profiled.wait().cpu_s / plain.wait().cpu_s


def in_turn(bench: Bench, tool: str, program: list[str], limit_s: int, *, plain_first: bool) -> float:
    """The ratio of elapsed times of two runs, one after the other, which is what a user feels."""
    order = (tools.PLAIN, tool) if plain_first else (tool, tools.PLAIN)
    first, second = (alone(bench, each, program, limit_s=limit_s).elapsed_s for each in order)
    return second / first if plain_first else first / second
