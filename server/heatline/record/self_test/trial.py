"""Run `agent.known_answers` in a throwaway process, and hold its journal to the answers."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from heatline import temporary
from heatline.agent import shipping
from heatline.agent.journal import reader as journals
from heatline.agent.journal.enums import FunctionKind, Metric, ThreadRole
from heatline.agent.known_answers import ANSWERS_FILE, REFUSAL_FILE
from heatline.present.units import format_bytes, format_seconds, signal_name
from heatline.record.pausing import PauseSwitch

PATIENCE_S = 30
# The seconds of each line's work and of the wait, and how many times the patience they get. On a busy machine the
# recorder looks less often, which may leave the first attempt too few samples.
_ATTEMPTS = ((0.15, 0.3, 1), (0.5, 3, 3))
_LEAST_SHARE, _MOST_SHARE = 0.5, 1.6
_PACKAGE = "_heatline_agent"
_CALL_MAIN = (
    f"import sys; sys.path.insert(0, sys.argv[2]); import {_PACKAGE}.known_answers as it; it.main(*sys.argv[1:])"
)
_FIRST_EXCEPTION_CODE = 0x80000000  # of Windows


class _Question(NamedTuple):
    subject: str
    metrics: tuple[Metric, ...]
    role: ThreadRole = ThreadRole.MAIN
    unit_per_weight: float = 1e-9
    format: Callable[[float], str] = format_seconds


_CPU = (Metric.PYTHON, Metric.NATIVE, Metric.SYSTEM)
_MEMORY = (Metric.ALLOC_PYTHON, Metric.ALLOC_NATIVE)
_QUESTIONS = {
    "time": _Question("a line's CPU time", _CPU),
    "wait": _Question("a wait", (Metric.WAIT, Metric.GIL_WAIT, Metric.PREEMPTED)),
    "thread": _Question("a second thread's CPU time", _CPU, ThreadRole.PYTHON),
    "block": _Question("a large allocation", _MEMORY, unit_per_weight=1, format=format_bytes),
    "objects": _Question("a line's small objects", _MEMORY, unit_per_weight=1, format=format_bytes),
}


def failure_in(python: str, library: Path) -> str | None:
    """A clause, or None if it passed. Raises OSError if it could not be tried."""
    for work_s, wait_s, patience in _ATTEMPTS:
        folder = temporary.create("self-test")
        try:
            if mishap := _run(python, library, folder, work_s, wait_s, patience * PATIENCE_S):
                return mishap
            if not (mistake := _first_mistake(folder)):
                return None
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    return mistake


def _run(python: str, library: Path, folder: Path, work_s: float, wait_s: float, patience_s: float) -> str | None:
    shipping.copy(["recorder", "known_answers"], folder / _PACKAGE)
    PauseSwitch(folder / "pause").create()
    # None of the user's start-up code runs, nor anything that their variables turn on.
    environment = {name: value for name, value in os.environ.items() if name == "PYTHONHOME" or name[:6] != "PYTHON"}
    command = [os.path.abspath(python), "-S", "-c", _CALL_MAIN, str(library), str(folder)]
    process = subprocess.Popen(
        [*command, str(work_s), str(wait_s), str(2 * patience_s)],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        # Out of Ctrl-C's reach, which would look like a crash.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    try:
        status = process.wait(patience_s)
    except subprocess.TimeoutExpired:
        return f"the test program did not end within {patience_s} seconds"
    finally:
        if process.returncode is None:
            _kill(process)
    if status < 0 or status >= _FIRST_EXCEPTION_CODE:
        return f"the test program crashed with {signal_name(-status) if status < 0 else f'exception 0x{status:X}'}"
    if status:
        return f"the test program ended with status {status}"
    if (folder / REFUSAL_FILE).exists():
        return f"it did not start ({(folder / REFUSAL_FILE).read_text('utf-8')})"
    return None


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """With the interpreter, if this is only its wrapper. On Windows, a virtual environment's launcher sees to that."""
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait(5)


def _first_mistake(folder: Path) -> str | None:
    try:
        (path,) = folder.glob("*.journal")
        journal = journals.read(path)
        answers = {name: rest for name, *rest in map(str.split, (folder / ANSWERS_FILE).read_text().splitlines())}
    except (ValueError, FileNotFoundError, journals.JournalError):
        return "it left no journal that can be read"
    if not journal.finished:
        return "it did not finish its journal"
    for name, question in _QUESTIONS.items():
        line, truth = int(answers[name][0]), float(answers[name][1])
        measured = _weight(journal, question, line) * question.unit_per_weight
        if not _LEAST_SHARE * truth <= measured <= _MOST_SHARE * truth:
            return f"it measured {question.format(measured)} for {question.subject} of {question.format(truth)}"
    return None


def _weight(journal: journals.Journal, question: _Question, line: int) -> int:
    return sum(
        cell.weight
        for cell in journal.cells
        if cell.metric in question.metrics
        and journal.threads[cell.thread].role == question.role
        and _innermost_line(journal, cell.stack) == line
    )


def _innermost_line(journal: journals.Journal, stack: int) -> int | None:
    while stack:
        stack, number = journal.stacks[stack]
        if journal.functions[(frame := journal.frames[number]).function].kind == FunctionKind.PYTHON:
            place = journal.lines[frame.line]
            return place.number if journal.files[place.file].endswith("known_answers.py") else None
    return None
