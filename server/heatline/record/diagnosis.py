"""Find out what works, by asking the kernel and then by recording a small program."""

import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from heatline import __version__
from heatline.devices import accelerators
from heatline.errors import HeatlineError
from heatline.profiles import storage
from heatline.profiles.summary import Summary
from heatline.record import interpreter, native, self_test
from heatline.record.targets import recorders

_TRIAL = """
import asyncio, sys, time
rest_s = 0.15 if sys.platform == "linux" else 0.6  # the recorder may look less often there
while time.process_time() < 0.4: pass
copy = bytes(bytearray(8 << 20))
time.sleep(rest_s)
async def rest(): await asyncio.sleep(rest_s)
asyncio.run(rest())
"""


class Check(NamedTuple):
    verdict: Literal["ok", "limited", "broken"]
    subject: str
    detail: str


def diagnose(requested_python: str | None) -> Iterator[Check]:
    path = interpreter.choose(requested_python)
    yield Check("ok", "Heatline", f"{__version__} on {platform.system()} {platform.release()} {platform.machine()}")
    subject = "Interpreter"
    try:
        python = interpreter.inspect(path)
        yield Check("ok", subject, f"{python.path} is {python.title}")
        if obstacle := recorders.native_obstacle(python) or recorders.self_test_obstacle(python, afresh=True):
            yield Check("limited", "Recorder", f"portable, and so coarser: {obstacle}")
        else:
            yield Check("ok", "Recorder", f"native; it knows CPython {', '.join(native.supported_pythons())}")
            if self_test.is_needed():
                yield Check("ok", "Self-test", "passed just now, in a throwaway process")
            if sys.platform == "linux":
                yield from _check_linux()
        yield Check("ok", "GPUs", accelerators.summarise())
        subject = "Trial run"
        yield from _check_trial(_run_trial(python.path), is_portable=obstacle is not None)
    except HeatlineError as error:
        yield Check("broken", subject, str(error))


def _check_linux() -> Iterator[Check]:
    yield _either(native.can("TIME_THREADS"), "CPU timers", "one per thread", "not allowed, so samples are coarser")
    slower = "/proc/self/mem" if native.can("READ_PROC_MEM") else "nothing, so waiting is not measured"
    why_not = f"a sandbox forbids process_vm_readv; other threads are read through {slower}"
    yield _either(native.can_copy_memory(), "Stack reading", "through process_vm_readv", why_not)
    why_not = "/proc is hidden, so waiting is not measured"
    yield _either(native.can("SEE_THREAD_STATE"), "Thread states", "read from /proc", why_not)
    why_not = "/proc does not show threads' system calls"
    yield _either(native.can("SEE_SYSTEM_CALLS"), "GIL wait", "told apart from other waiting", why_not)


def _run_trial(python: str) -> Summary:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "trial.heatline")
        command = [*interpreter.OWN_COMMAND, "run", "-q", "--python", str(Path(python).absolute())]
        command += ["-o", str(output), "-c", _TRIAL]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
        if done.returncode:
            last_line = done.stderr.strip().rpartition("\n")[2]
            raise HeatlineError("program-failed", f"a small program ended with status {done.returncode}: {last_line}")
        summary = Summary(storage.load(output))
    if not summary.lines:
        raise HeatlineError("no-samples", " ".join(summary.warnings))
    return summary


def _check_trial(summary: Summary, *, is_portable: bool) -> Iterator[Check]:
    totals, warnings = summary.totals, dict(summary.notices)
    lack = "it needs the native recorder" if is_portable else None
    # Each has a subject, a figure, whether the trial must show some of it, and the warning that would explain a lack.
    figures = [
        ("CPU time", totals.cpu_s, True, ""),
        ("Waiting", totals.wait_s, True, "no-waiting"),
        ("Await time", totals.await_s, True, "no-waiting"),
        ("Memory", totals.alloc_bytes, True, ""),
        ("Copying", totals.copy_bytes, True, "no-hooks"),
    ]
    if sys.platform != "linux":  # there, the kernel has been asked
        figures += [("GIL wait", totals.gil_wait_s, False, "no-gil-wait")]
        figures += [("CPU total", summary.kernel.cpu_s, False, "no-cpu-total")]
    others = [message for code, message in warnings.items() if code not in {code for *_, code in figures}]
    for subject, figure, is_expected, code in figures:
        reason = (figure is None and lack) or " ".join(others) or "a trial run showed none"
        is_measured = bool(figure) if is_expected else figure is not None
        yield _either(is_measured, subject, "measured in a trial run", warnings.get(code, f"not measured: {reason}"))
    yield _either(
        totals.gc_s is not None, "Collector", "garbage collection is timed", lack or "its state was not found"
    )
    if sys.platform != "linux" and not is_portable:
        yield from (Check("limited", "Also", message) for message in others)


def _either(works: bool, subject: str, how: str, why_not: str) -> Check:
    return Check("ok", subject, how) if works else Check("limited", subject, why_not)
