"""The process that replays a region: to describe its inputs, or to check one candidate against it.

It starts without `site`, so that nothing of the user's environment runs before it is confined.
`heatline.rewrite.verify.replay` defines the job and the answer.
"""

import ast
import builtins
import importlib.util
import json
import os
import struct
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from . import IMPORTABLE, OBSERVE, confinement, variants
from .compare import Comparer, Difference
from .compiling import start_numba, watching_first_runs
from .confinement import ReachedOutside, unconfinable_need
from .describe import Observer
from .execute import Code, RunResult, TookTooLong, prepare_process
from .memory import Gauge, gauge
from .snapshots import load
from .streams import NeedsUnsaved
from .surroundings import Surroundings
from .timing import Measured, take_rounds
from .trials import Trials

Job = dict[str, Any]
Tell = Callable[..., None]

_LEAST_CANDIDATE_LIMIT_S = 10
_COVERAGE_LIMIT_S = 10
_WARM_UP_S = 1.0  # it is there to compile, for which the clock stops
_LONG_S, _LEAST_HOPE, _HOPELESS = 0.3, 1.1, 3


class Uncheckable(Exception):
    """The original cannot be replayed, whatever the candidate."""


class NoFaster(Exception):
    pass


def main(job_file: str, answer_file: str) -> None:
    job = json.loads(Path(job_file).read_bytes())
    memory = gauge(os.getcwd())
    with open(answer_file, "w", encoding="ascii") as answer:

        def tell(**fields: Any) -> None:
            """A line at a time, so that the answer shows how far a process got that did not end by itself."""
            print(json.dumps(fields), file=answer, flush=True)

        tempfile.tempdir = os.getcwd()
        confinement.end_with_heatline(job["lifeline"])
        confinement.confine(os.getcwd(), job["loaded"], job["library"], compiles=job["compiles"])
        sys.path[:] = job["path"]
        try:
            _work(job, memory, tell)
        except Uncheckable as reason:
            tell(uncheckable=str(reason))
        except NoFaster:
            tell(original={"seconds": [1]}, candidate={"seconds": [1]})
        except Difference as difference:
            tell(failures=[{"category": "captured", "reason": f"on the program's own input, {difference}"}])
        except BaseException as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            tell(uncheckable=f"its check failed with {type(error).__name__} in {place.name}, line {place.lineno}")
        tell(stage="done")
    os._exit(0)  # the objects of the program may have finalisers


def _work(job: Job, memory: Gauge, tell: Tell) -> None:
    start = time.perf_counter()
    for name in job["new_libraries"]:
        importlib.import_module(name)
    import_s = time.perf_counter() - start if job["new_libraries"] else None
    if job["compiles"]:
        importlib.import_module("numba")
        starting_s = start_numba()
        import_s = import_s and import_s + starting_s
    tell(import_s=import_s)
    captures = [(Path(each["file"]).read_bytes(), each["weight"]) for each in job["captures"]]
    try:
        for data, _ in captures:
            load(data)
        surroundings = Surroundings(job["surroundings"])
        old_code = Code(ast.parse(job["original"]), job["setting"])
        new_code = Code(ast.parse(job["candidate"]), job["setting"], None, surroundings)
    except Exception as error:
        raise Uncheckable(unconfinable_need() or f"its inputs cannot be restored ({type(error).__name__})") from None
    prepare_process()
    confinement.end_loading()
    tell(stage="original")
    if job["paths"] is not None:
        _observe(job, new_code, [data for data, _ in captures], tell)
        return
    if job["compiles"]:
        tell(stage="candidate")
        with watching_first_runs() as runs:
            for data, _ in captures:
                new_code.run(load(data), _WARM_UP_S)
                if runs.cannot_compile:
                    raise Difference("Numba cannot compile it for these types")
        if runs.cannot_cache:
            raise Difference("its recursion changes the types of its arguments, so Numba cannot keep it compiled")
        tell(compile_s=sum(runs.compile_s), gave_up=runs.gave_up)
    original, candidate = Measured(old_code, memory), Measured(new_code, memory)
    on_captures = max(_check_capture(job, original, candidate, n, data, tell) for n, (data, _) in enumerate(captures))

    tell(stage="changed inputs")
    variants.keep_to(job["proven"])
    trials = Trials(job, [data for data, _ in captures], surroundings)

    def time_both() -> None:
        if not (trials.failures or candidate.rounds):
            tell(stage="timing")
            take_rounds(original, candidate, captures, job["limit_s"])
            tell(stage="changed inputs")

    # Changed inputs take longest, and are not needed for a candidate that gains nothing.
    if original.first_s < 2 * job["least_speedup"] * candidate.first_s:
        time_both()
    is_slow = candidate.rounds and median(original.rounds) < job["least_speedup"] * median(candidate.rounds)
    is_no_smaller = (original.peak_bytes or 0) - (candidate.peak_bytes or 0) < job["least_saved_bytes"]
    is_wanted = job["search"] and not (is_slow and is_no_smaller)
    if is_wanted or (job["search"] and job["search"]["explains_failure"]):
        trials.try_fixed_set()
    if is_wanted and not trials.failures:
        trials.search()
        if not trials.failures and job["search"]["needs_all_branches"]:
            trials.cover_captures(_COVERAGE_LIMIT_S)
    time_both()
    for name, version, coverage in zip(("original", "candidate"), (original, candidate), trials.coverages, strict=True):
        branches = [vars(each) | {"is_reached": n in coverage.reached} for n, each in enumerate(coverage.branches)]
        tell(**{name: {"seconds": version.rounds, "peak_bytes": version.peak_bytes, "branches": branches}})
    tell(failures=trials.failures, variants=trials.inputs, completed=trials.completed)
    tell(largest_difference=on_captures, largest_changed_difference=trials.largest_difference)


def _observe(job: Job, code: Code, captures: list[bytes], tell: Tell) -> None:
    observer = Observer(job["paths"], is_repeated=job["is_repeated"])
    setattr(builtins, OBSERVE, observer)
    for data in captures:
        result = code.run(load(data), job["limit_s"])
        if observer.observed is not None:
            installed = [name for name in IMPORTABLE if importlib.util.find_spec(name)]
            tell(observed=observer.observed, shared=observer.shared, kinds=observer.kinds, installed=installed)
            tell(integer_bits=_integer_bits())
            return
        _accepted(result, job["limit_s"])
    raise Uncheckable("no captured input reaches it")


def _integer_bits() -> int:
    """Of the arrays that NumPy makes from Python's integers. Before version 2 they are C's `long`."""
    if struct.calcsize("l") < struct.calcsize("n"):
        from importlib import metadata

        if any(each.version.startswith("1.") for each in metadata.distributions(name="numpy")):
            return 8 * struct.calcsize("l")
    return 8 * struct.calcsize("n")


def _accepted(result: RunResult, limit_s: float) -> RunResult:
    """Of the original, on the program's own input."""
    match result.raised:
        case None:
            return result
        case ReachedOutside() as error:
            raise Uncheckable(unconfinable_need() or f"it does I/O: it {error}")
        case NeedsUnsaved() as error:
            raise Uncheckable(f"it uses a {error}, which cannot be captured")
        case TookTooLong():
            raise Uncheckable(f"it runs for more than {limit_s:.0f} s; try smaller arguments")
    raise Uncheckable(f"it raises {type(result.raised).__name__} when it runs apart from the program")


def _check_capture(job: Job, original: Measured, candidate: Measured, number: int, data: bytes, tell: Tell) -> float:
    """Returns the largest difference of a float.

    A rule's candidate is stopped once it has taken as long as a slow original, which an earlier check may have timed.
    """
    weight = job["captures"][number]["weight"]

    def run_original() -> RunResult:
        tell(stage="original")
        return _accepted(original.run_first(data, weight, job["limit_s"]), job["limit_s"])

    races = number == 0 and job["must_be_faster"]
    old = None if races and job["original_s"] > _LONG_S else run_original()
    original_s = old.seconds if old else job["original_s"]
    races &= original_s > _LONG_S
    tell(stage="candidate", **({} if number else {"original_s": original_s}))
    new = candidate.run_first(data, weight, original_s if races else max(4 * original_s, _LEAST_CANDIDATE_LIMIT_S))
    if races and (isinstance(new.raised, TookTooLong) or new.seconds * _LEAST_HOPE > original_s):
        raise NoFaster
    # Compiled code has run before, so this is no cold start.
    if job["compiles"] and number == 0 and new.seconds > _HOPELESS * original_s:
        raise NoFaster
    old = old or run_original()
    try:
        (comparer := Comparer(job["setting"])).results(old, new, minding_warnings=True)
    except Difference:
        again = _accepted(original.code.run(load(data), job["limit_s"]), job["limit_s"])
        try:
            (repeated := Comparer(job["setting"])).results(old, again, minding_warnings=False)
            if repeated.largest_difference:
                raise Difference("floats differ")
        except Difference as difference:
            raise Uncheckable(f"two runs of it disagree: {difference}") from None
        raise
    return comparer.largest_difference
