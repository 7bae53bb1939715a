"""`heatline.profile`, as a block and as a decorator, and `start` and `stop`."""

import atexit
import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO, overload

from heatline.api import cells, streams
from heatline.api.decorating import Function, decorate
from heatline.api.recording import Recording
from heatline.api.result import FilePath, Result
from heatline.errors import HeatlineError
from heatline.profiles import storage
from heatline.record import destination, live

_started: list["Profiler"] = []


class Profiler:
    def __init__(
        self, output: FilePath | None, cpu_only: bool, quiet: bool, stream: TextIO | None, precision: int
    ) -> None:
        self._output = None if output is None else Path(output).absolute()
        self._cpu_only, self._quiet, self._stream, self._precision = cpu_only, quiet, stream, precision
        self._open: list[tuple[Recording, Result]] = []

    def __enter__(self) -> Result:
        if self._output:
            storage.check_writable(self._output)
        result = Result("the block has not ended yet; read its figures after the `with` statement")
        recording = Recording(cpu_only=self._cpu_only, is_reported_by_run=not (self._output or self._stream))
        self._open.append((recording, result))
        return result

    def __exit__(self, *_: object) -> None:
        self.finish()

    def __call__(self, function: Function) -> Function:
        if self._output or self._quiet:
            raise HeatlineError(
                "bad-argument", "a decorator prints a table", "`output` and `quiet` are for `with heatline.profile()`"
            )
        return decorate(function, self._cpu_only, self._stream, self._precision)

    def finish(self) -> Result:
        recording, result = self._open.pop()
        if (profile := recording.end()) is None:
            result._why_absent = "the block began before this process was forked; its figures are in the parent"
            return result
        result._profile = profile
        with _told_not_raised():
            cells.add_to(profile)
        with _told_not_raised():
            if self._output:
                destination.save(profile, self._output, is_named=True)
        with _told_not_raised():
            # `heatline run` has a report of its own.
            if not self._quiet and (self._stream or not recording.is_inside_run):
                result.report(self._stream)
        return result


@contextlib.contextmanager
def _told_not_raised() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        streams.write(f"heatline: {error}\n", sys.stderr)


@overload
def profile(function: Function, /, stream: TextIO | None = ..., precision: int = ...) -> Function: ...


@overload
def profile(
    *,
    output: FilePath | None = ...,
    cpu_only: bool = ...,
    quiet: bool = ...,
    stream: TextIO | None = ...,
    precision: int = ...,
) -> Profiler: ...


def profile(
    function: Callable[..., Any] | None = None,
    /,
    stream: TextIO | None = None,
    precision: int = 1,
    *,
    output: FilePath | None = None,
    cpu_only: bool = False,
    quiet: bool = False,
) -> Any:
    """`with profile() as result:` reports on a block. `@profile` prints a table of a function's lines after a call."""
    if function is not None and not callable(function) and not isinstance(function, classmethod):
        raise HeatlineError(
            "bad-argument", f"profile() takes a function, not {type(function).__name__}", "a file is given as output="
        )
    if not (isinstance(precision, int) and precision >= 0):
        raise HeatlineError("bad-argument", f"precision is a number of decimals, not {precision!r}", "give 0 or more")
    profiler = Profiler(output, cpu_only, quiet, stream, precision)
    return profiler if function is None else profiler(function)


def start(
    *, output: FilePath | None = None, cpu_only: bool = False, quiet: bool = False, stream: TextIO | None = None
) -> None:
    """Begin what `stop` ends, as `with profile()` would."""
    profiler = profile(output=output, cpu_only=cpu_only, quiet=quiet, stream=stream)
    profiler.__enter__()
    _started.append(profiler)


def stop() -> Result:
    """End the latest `start`. If there is none, it pauses the `heatline run` that this process is part of."""
    if _started:
        return _started.pop().finish()
    if (folder := live.enclosing_run()) is None:
        raise HeatlineError("not-recording", "nothing is being recorded", "call heatline.start() first")
    folder.request_pause(True)
    return Result("this stop() had no start(), so it paused `heatline run`; the figures are in that run's profile")


@atexit.register
def _stop_all() -> None:
    while _started:
        stop()
