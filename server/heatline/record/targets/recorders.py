"""Choose between the native recorder and the portable one, and work out their settings."""

import collections
import contextlib
import math
import os
import sys
import time
from collections.abc import Iterator

from heatline.agent import recorder
from heatline.errors import HeatlineError, Notice
from heatline.present.words import some_of
from heatline.record import clock, interpreter, native, self_test
from heatline.record.interpreter import Interpreter
from heatline.record.options import RunOptions
from heatline.record.runfolder import RunFolder

_ANOTHER = "choose another with --python"


def native_obstacle(python: Interpreter) -> HeatlineError | None:
    """Why the native recorder cannot run in `python`, as far as that is known without a self-test; None if it can."""
    try:
        native.check_installed()
        # A library that may crash is not loaded here, where a block's program runs. The test asks it instead.
        known = [] if self_test.is_needed() else native.supported_pythons()
    except HeatlineError as error:
        return error
    is_known = python.version in known if known else python.release >= recorder.OLDEST_NATIVE
    remedy = f"{_ANOTHER}: it knows 64-bit CPython {', '.join(known) or 'from 3.10 on'}"
    if python.implementation != "cpython" or "d" in python.version or not is_known:
        problem = f"the native recorder does not know {python.title} ({python.path})"
    elif not python.is_64_bit:
        problem = f"the native recorder does not know 32-bit Python ({python.path})"
    elif not python.has_ctypes:
        problem, remedy = f"{python.path} was built without ctypes, which loads the native recorder", _ANOTHER
    elif sys.platform == "win32" and python.machine != recorder.machine():
        problem, remedy = f"the native recorder does not run in Python for {python.machine} ({python.path})", _ANOTHER
    else:
        return None
    return HeatlineError("no-native-recorder", problem, remedy)


def self_test_obstacle(python: Interpreter, *, afresh: bool = False) -> HeatlineError | None:
    """For a Python that has no other obstacle. `afresh` ignores the result that was kept."""
    if not self_test.is_needed():
        return None
    if not python.path:
        problem = "the native recorder needs a self-test, and this application has no Python command to run that in"
        return HeatlineError("no-native-recorder", problem)
    if not (failure := self_test.failure_in(python, afresh=afresh)):
        return None
    remedy = "`heatline doctor` tests it again" * (not afresh)
    if python.machine != recorder.machine():  # as under Rosetta
        remedy = f"that Python is for {python.machine}, so try a Heatline that is installed in one like it"
    problem = f"the native recorder failed its self-test in {python.path}: {failure}"
    return HeatlineError("self-test-failed", problem, remedy)


def choose(options: RunOptions, python: Interpreter) -> tuple[dict[str, str], list[Notice]]:
    """The agent's settings, and why if they name the portable recorder unasked."""
    obstacle = None if options.recorder == "portable" else native_obstacle(python)
    if obstacle and options.recorder == "native":
        raise obstacle
    if not obstacle and options.recorder == "auto":
        obstacle = self_test_obstacle(python)
    choice = "portable" if obstacle else options.recorder  # "auto" stays, for children in other Pythons
    needs_test = choice == "auto" and self_test.is_needed()
    window = options.allocation_sampling_window
    settings = {
        "recorder": choice,
        "library": native.library_for_programs(),
        "tested_builds": " ".join(self_test.passed_builds()) if needs_test else recorder.ANY_BUILD,
        "owner_epoch_ns": time.time_ns() - clock.now_ns(),
        "seccomp": recorder.seccomp_state(),
        "with_memory": int(not options.cpu_only),
        "with_gpu": int(not (options.no_gpu or options.is_traced)),  # CUPTI serves one profiler at a time
        "sandbox_allows_copy": int(choice != "portable" and native.is_sandboxed() and native.can_copy_memory()),
        "cpu_interval_ms": round((options.cpu_sampling_rate or 0) * 1000),
        "allocation_interval_bytes": 1 << round(math.log2(window)) if window else 0,
    }
    notices = [Notice(obstacle.code, f"{str(obstacle)[0].upper()}{str(obstacle)[1:]}.")] if obstacle else []
    return {name: str(value) for name, value in settings.items()}, notices


def explain_fallbacks(folder: RunFolder) -> Iterator[Notice]:
    """For the processes that chose the portable recorder by themselves.

    An untested Python is tested only now, for the next run: to wait for that at its start would hold the program up.
    """
    pids: dict[str, list[str]] = collections.defaultdict(list)
    for note in folder.files(recorder.FALLBACK_SUFFIX):
        with contextlib.suppress(OSError):
            pids[os.fsdecode(note.read_bytes())].append(note.stem)
    for text, affected in pids.items():
        reason, _, path = text.partition(recorder.FIELD_SEPARATOR)
        code = "self-test-pending" if reason == recorder.UNTESTED else "no-native-recorder"
        if reason == recorder.UNTESTED and path:
            with contextlib.suppress(HeatlineError):  # it is gone by now
                obstacle = native_obstacle(python := interpreter.inspect(path)) or self_test_obstacle(python)
                passed = f"its Python ({path}) had not had the native recorder's self-test. It has passed now, "
                code, reason = (obstacle.code, obstacle.problem) if obstacle else (code, f"{passed}so run it again")
        if reason:
            yield Notice(code, f"Process {some_of(affected)} got the portable recorder: {reason}.")
