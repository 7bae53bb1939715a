"""Run a region's code once on a snapshot, and keep all that the program could notice."""

import ast
import builtins
import contextlib
import ctypes
import functools
import gc
import importlib
import logging
import os
import random
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from . import Stopped, alarm, clock, confinement, files
from .pickling import Unsaved
from .snapshots import Snapshot
from .surroundings import Surroundings
from .zeroing import zeroed_arrays

_WRAPPER = """
class {owner}:
    def region({parameters}):
        {declarations}
        try:
            ...
            return __heatline_ran_on__
        finally:
            __heatline_keep__(__heatline_locals__())
"""
RAN_ON = object()  # what a region in a function returns if it runs on to the code after it
_flush_c_streams: Callable[[None], object] = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush


class TookTooLong(Stopped):
    pass


@dataclass
class RunResult:
    inputs: dict[str, Any]  # the objects that it was given, as it left them
    variables: dict[str, Any]  # what each name stood for at its end
    returned: Any
    raised: BaseException | None  # it may be Stopped
    printed: list[bytes]
    streams: list[Any]  # the state of each of the snapshot's
    opened: list[str | bytes]
    warned: set[str]
    random_states: list[Any]
    seconds: float


class Code:
    """Statements, compiled to run as they would in their own place: in a function, or at module level."""

    def __init__(
        self,
        tree: ast.Module,
        setting: dict[str, Any],
        extra_globals: dict[str, Any] | None = None,
        surroundings: Surroundings | None = None,
    ) -> None:
        self._tree, self._surroundings = tree, surroundings
        self._setting = setting
        self._globals = {alias: importlib.import_module(name) for alias, name in setting["imports"].items()}
        self._globals |= {"__builtins__": builtins, **(extra_globals or {})}
        self._compiled = functools.cache(lambda parameters: compile(self._wrapped(parameters), "<region>", "exec"))

    def install(self, snapshot: Snapshot) -> Snapshot:
        """Gives it what this version defines outside the region."""
        snapshot.namespace.update(self._globals)
        if self._surroundings:
            self._surroundings.install(snapshot)
        return snapshot

    def run(
        self, snapshot: Snapshot, limit_s: float, *, clean_memory: bool = True, before: Sequence[Snapshot] = ()
    ) -> RunResult:
        """`snapshot` is used up. With `clean_memory`, `numpy.empty` gives zeros, so that two runs can be compared.

        The time includes runs on the snapshots `before`.
        """
        kept: dict[str, Any] = {}
        for each in (*before, snapshot):
            self.install(each)
        inputs = _variables(snapshot)
        calls = [self._prepare(each.namespace, each.local, kept) for each in (*before, snapshot)]
        returned, raised, seconds = None, None, limit_s
        _seed()
        with (
            zeroed_arrays() if clean_memory else contextlib.nullcontext(),
            warnings.catch_warnings(record=True) as warned,
            files.opening(snapshot.unopened) as opened,
        ):
            warnings.simplefilter("default")
            _printed()
            gc.freeze()  # or a collection would walk earlier results, at the cost of whichever code is being timed
            Unsaved.is_armed = True
            try:
                with confinement.running(), alarm.after(limit_s):
                    start = time.perf_counter()
                    try:
                        for call in calls:
                            returned = call()
                        _synchronise()
                    finally:
                        seconds = time.perf_counter() - start
            except BaseException as error:
                raised = error.with_traceback(None)
            Unsaved.is_armed = False
            gc.unfreeze()
        categories = {warning.category.__name__ for warning in warned}
        snapshot.local = kept
        effects = _printed(), snapshot.stream_states(), opened
        return RunResult(inputs, _variables(snapshot), returned, raised, *effects, categories, _draws(), seconds)

    def _prepare(self, namespace: dict[str, Any], local: dict[str, Any], kept: dict[str, Any]) -> Any:
        code = self._compiled(", ".join(local))
        if not self._setting["in_function"]:
            return lambda: exec(code, namespace)
        namespace.update(__heatline_keep__=kept.update, __heatline_locals__=locals, __heatline_ran_on__=RAN_ON)
        made: dict[str, Any] = {}
        exec(code, namespace, made)
        function, arguments = made.popitem()[1].region, list(local.values())
        return lambda: function(*arguments)

    def _wrapped(self, parameters: str) -> ast.Module:
        if not self._setting["in_function"]:
            return ast.fix_missing_locations(self._tree)
        # The class gives private names, such as `self.__total`, their real spelling.
        owner = self._setting["class_name"] or "_"
        declared = ", ".join(self._setting["declared_global"])
        declarations = f"global {declared}" if declared else "pass"
        wrapper: Any = ast.parse(_WRAPPER.format(owner=owner, parameters=parameters, declarations=declarations))
        wrapper.body[0].body[0].body[1].body[:1] = self._tree.body
        return ast.fix_missing_locations(wrapper)  # type: ignore[no-any-return]


def prepare_process() -> None:
    """Its standard output and error must be files that it can also read."""
    if sys.platform == "win32":  # a console takes any character, but a file only those of the code page
        for stream in (sys.stdout, sys.stderr):
            stream.reconfigure(encoding="utf-8", errors="surrogatepass")  # type: ignore[union-attr]
    logging.basicConfig(level=logging.DEBUG, force=True)
    warnings.simplefilter("ignore")
    alarm.handle_with(_ring)
    _seed()  # NumPy loads its generator on first use


def _ring() -> None:
    raise TookTooLong


def _variables(snapshot: Snapshot) -> dict[str, Any]:
    return {name: value for name, value, _ in reversed(list(snapshot.variables()))}


def _printed() -> list[bytes]:
    """What was written to each stream since the last call, from C too."""
    _flush_c_streams(None)
    texts = []
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
        if size := os.lseek(descriptor := stream.fileno(), 0, os.SEEK_CUR):
            os.lseek(descriptor, 0, os.SEEK_SET)
            texts.append(os.read(descriptor, size))
            os.lseek(descriptor, 0, os.SEEK_SET)
        else:
            texts.append(b"")
    return texts


def _seed() -> None:
    clock.reset()
    random.seed(0)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(0)
    if torch := sys.modules.get("torch"):
        (torch if torch.cuda.is_initialized() else torch.default_generator).manual_seed(0)
    _synchronise()


def _draws() -> list[Any]:
    """Draws from each global generator tell whether it is in the same state. Normal ones are made in pairs."""
    generator, torch = sys.modules.get("numpy.random"), sys.modules.get("torch")
    return [
        (random.gauss(0, 1), random.random()),
        generator and (generator.standard_normal(), generator.random()),
        torch and torch.rand(1).item(),
    ]


def _synchronise() -> None:
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        torch.cuda.synchronize()
