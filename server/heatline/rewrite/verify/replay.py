"""Have the probe run a region's code, in a confined process under limits of time and memory."""

import contextlib
import functools
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import psutil

from heatline.agent import probe
from heatline.agent.probe import syntax
from heatline.agent.probe.confinement import TRAPPED_STATUS
from heatline.agent.probe.memory import Board
from heatline.errors import HeatlineError
from heatline.present.units import format_bytes
from heatline.rewrite.candidate import Candidate
from heatline.rewrite.interface import Launch, Supervisor
from heatline.rewrite.observed import Captured, Kinds, Observed
from heatline.rewrite.regions import CodeRegion
from heatline.rewrite.verify import guards, processes, versions
from heatline.rewrite.verify.folder import CheckFolder

LEAST_INPUTS = 5
LEAST_SPEEDUP = 1.25
LEAST_SAVED_BYTES = 10 << 20
_LEAST_LIMIT_S = 60
_RUNS_PER_CHECK = 10
_CHANGED_INPUTS_LIMIT_S = 90
_MEMORY_SHARE = 0.6  # of what is available
_POLL_S = 0.01
_SAMPLES_PER_POLL = 10 if sys.platform == "win32" else 1  # elsewhere the kernel keeps a run's peak
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|HEADER|COOKIE", re.IGNORECASE)
_SECRET_VALUE = re.compile(r"://[^/]*@|://.*\?")
# A rule's rewrite comes from analysis. A model's has nothing but these trials behind it, and the model
# is told of a wrong result even if its code was also slow.
_SEARCHES = {
    "rule": {"patience": 150, "limit_s": 0.5, "needs_all_branches": False, "explains_failure": False},
    "model": {"patience": 2000, "limit_s": 8, "needs_all_branches": True, "explains_failure": True},
}


class Failure(msgspec.Struct):
    category: str  # "captured", or that of a variant
    reason: str


class Branch(msgspec.Struct, frozen=True):
    test: str
    outcome: bool
    code: str
    is_reached: bool


class Version(msgspec.Struct):
    seconds: list[float] = []  # by round: an estimate for all the runs of the region
    peak_bytes: int | None = None
    branches: list[Branch] = []


class Answer(msgspec.Struct):
    stage: str = "loading"
    uncheckable: str | None = None
    failures: list[Failure] = []
    observed: dict[str, Observed] = {}
    shared: dict[str, Observed] = {}
    kinds: Kinds = msgspec.field(default_factory=Kinds)
    installed: list[str] = []
    integer_bits: int = 64
    original: Version = msgspec.field(default_factory=Version)
    candidate: Version = msgspec.field(default_factory=Version)
    variants: int = 0
    completed: int = 0  # variants on which the original raised nothing
    largest_difference: float = 0  # on the captures
    largest_changed_difference: float = 0
    import_s: float | None = None
    original_s: float | None = None  # on the first capture
    compile_s: float | None = None
    gave_up: str | None = None  # an error for which compiled code left a captured input to Python


@dataclass(frozen=True)
class Replayer:
    folder: CheckFolder
    launch: Launch
    supervisor: Supervisor
    _original_s: dict[str, float] = field(default_factory=dict)  # by the file of a capture

    def describe(
        self,
        entry: CodeRegion,
        captured: Captured,
        region: CodeRegion,
        marked: Candidate,
        seconds: float,
        paths: list[str],
    ) -> Captured:
        """Adds what these variables are where `marked`, which edits `region`, calls `probe.OBSERVE`.

        `captured` and `seconds` are the inputs and the profiled time of `entry`, which is replayed to get there.
        """
        job = _job(entry, captured, region, marked, seconds)
        is_direct = any(line == f"{probe.OBSERVE}()" for line in job["candidate"].split("\n"))
        answer = self._run(job | {"paths": paths, "is_repeated": not is_direct})
        failure = answer.uncheckable or next((failure.reason for failure in answer.failures), None)
        found: dict[str, Any] = {"observed": answer.observed, "shared": answer.shared, "kinds": answer.kinds}
        found |= {"installed": answer.installed, "integer_bits": answer.integer_bits}
        return msgspec.structs.replace(captured, **found, failure=failure)

    def check(
        self,
        entry: CodeRegion,
        captured: Captured,
        region: CodeRegion,
        candidate: Candidate,
        seconds: float,
        origin: str,
    ) -> Answer:
        """A candidate that has assumptions is not right for all inputs, so it meets only the program's own."""
        search = None if candidate.assumptions else _SEARCHES[origin]
        proven = guards.proven_inputs(entry) if origin == "rule" else {}
        first = captured.captures[0].file
        job = _job(entry, captured, region, candidate, seconds) | {"search": search, "proven": proven}
        answer = self._run(job | {"must_be_faster": origin == "rule", "original_s": self._original_s.get(first, 0)})
        self._original_s[first] = answer.original_s or self._original_s.get(first, 0)
        return answer

    def _run(self, job: dict[str, Any]) -> Answer:
        with tempfile.TemporaryDirectory(dir=self.folder.path, ignore_cleanup_errors=True) as name:
            (answer_file := Path(name, "answer")).touch()
            reason = self._execute(Path(name), job)
            answer = _read_answer(answer_file)
        if answer.stage in ("loading", "original"):
            return Answer(uncheckable=reason)
        return answer if answer.stage == "done" else Answer(failures=[Failure("captured", reason)])

    def _execute(self, scratch: Path, job: dict[str, Any]) -> str:
        """Returns how it ended. Whatever it started ends with it."""
        start = (
            f"import sys; sys.path[0] = sys.argv[1]; import {probe.PACKAGE}.probe.check as c; c.main('job', 'answer')"
        )
        path = [*job["path"], *([self.launch.overlay.folder] if self.launch.overlay else [])]
        with contextlib.ExitStack() as stack:
            output, errors = (stack.enter_context((scratch / name).open("w+b")) for name in ("output", "errors"))
            board = stack.enter_context(contextlib.closing(Board.create(scratch)))
            lifeline = stack.enter_context(_lifeline())
            job = job | {"path": path, "lifeline": lifeline, "library": self.folder.library_file()}
            (scratch / "job").write_bytes(msgspec.json.encode(job))
            starting = processes.started(
                [self.launch.python, "-S", "-B", "-c", start, str(self.folder.packages)],
                cwd=scratch,
                env=self._environment(scratch),
                stdout=output,
                stderr=errors,
                pass_fds=() if lifeline is None else (lifeline,),
            )
            try:
                process = stack.enter_context(starting)
            except OSError as error:
                raise HeatlineError(
                    "no-interpreter", f"cannot run {self.launch.python}: {error.strerror}", "choose another"
                ) from error
            return self._watch(process, board, scratch / "answer", job["limit_s"])

    def _watch(self, process: psutil.Popen, board: Board, answer_file: Path, limit_s: float) -> str:
        """Waits until it ends or passes a limit, and says which. Each stage has a limit of time of its own."""
        memory_limit = _MEMORY_SHARE * psutil.virtual_memory().available
        process_of = functools.cache(psutil.Process)

        def resident_bytes() -> int:
            try:
                return int(process_of(board.pid or process.pid).memory_info().rss)
            except psutil.Error:
                return 0

        stage, deadline = "", 0.0
        while (status := process.poll()) is None:
            if stage != (now := _read_answer(answer_file).stage):
                allowed_s = _CHANGED_INPUTS_LIMIT_S if now == "changed inputs" else _RUNS_PER_CHECK * limit_s
                stage, deadline = now, time.monotonic() + allowed_s
            if time.monotonic() > deadline:
                return "it ran out of time"
            if resident_bytes() > memory_limit:
                return f"it needed over {format_bytes(memory_limit)}"
            self.supervisor.check()
            for _ in range(_SAMPLES_PER_POLL):
                board.sample(resident_bytes)
                time.sleep(_POLL_S / _SAMPLES_PER_POLL)
        if status == TRAPPED_STATUS:
            return "it does I/O: its native code reaches outside the process"
        return f"it ended its process with status {status}"

    def _environment(self, scratch: Path) -> dict[str, str]:
        given = self.launch.environment.items()
        kept = {name: value for name, value in given if not (_SECRET_NAME.search(name) or _SECRET_VALUE.search(value))}
        # The program's own path is restored once the process is confined, and the probe sets its own warnings.
        kept = {name: value for name, value in kept.items() if name.upper() not in ("PYTHONPATH", "PYTHONWARNINGS")}
        return processes.with_temporary_folder(kept, scratch) | {"PYTHONHASHSEED": "0", "NUMBA_CACHE_DIR": str(scratch)}


def _read_answer(file: Path) -> Answer:
    fields: dict[str, Any] = {}
    for line in file.read_bytes().split(b"\n")[:-1]:
        fields |= msgspec.json.decode(line)
    return msgspec.convert(fields, Answer)


def _job(
    entry: CodeRegion, captured: Captured, region: CodeRegion, candidate: Candidate, seconds: float
) -> dict[str, Any]:
    return versions.job_for(entry, region, candidate) | {
        "captures": captured.captures,
        "paths": None,
        "compiles": candidate.compiles,
        "path": captured.path,
        "loaded": captured.loaded,
        "new_libraries": sorted({*candidate.imports.values()} & {*probe.IMPORTABLE} - {*captured.loaded}),
        "fixed_names": [*filter(entry.is_library, syntax.mentioned(entry.statements)), *candidate.fixed_names],
        "least_inputs": LEAST_INPUTS,
        "least_speedup": LEAST_SPEEDUP,
        "least_saved_bytes": LEAST_SAVED_BYTES,
        "limit_s": max(5 * seconds, _LEAST_LIMIT_S),
    }


@contextlib.contextmanager
def _lifeline() -> Iterator[int | None]:
    """The end of a pipe by which a replay learns that Heatline is gone."""
    ends = () if sys.platform == "win32" else os.pipe()
    try:
        yield ends[0] if ends else None
    finally:
        for end in ends:
            os.close(end)
