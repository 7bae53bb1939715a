"""Record a decorated function's calls, and print a table of its lines."""

import atexit
import contextlib
import inspect
import sys
import time
from collections.abc import Callable
from typing import Any, TextIO

import msgspec

from heatline.agent.marks import place_of
from heatline.api import cells, streams
from heatline.api.recording import Recording, locked
from heatline.errors import HeatlineError, Notice
from heatline.profiles.model import COMMAND_FILE, Profile
from heatline.profiles.summary import Summary
from heatline.record.plugins.marks import real_file
from heatline.report import function_listing

# A table takes some hundredths of a second, which would swamp a small function that is called often.
_BRIEF_CALL_S = 0.1
_MOST_BRIEF_CALLS = 10

_unfinished: dict["Calls", Recording] = {}


class Calls:
    """Calls that overlap, by recursion, threads or tasks, share a table."""

    def __init__(self, function: Callable[..., Any], cpu_only: bool, stream: TextIO | None, precision: int) -> None:
        place = place_of(function)
        if place is None:
            raise HeatlineError(
                "bad-argument",
                f"{function!r} is not a Python function",
                "use `with heatline.profile():` around its call",
            )
        self._function, self._place = inspect.unwrap(function), place
        self._cpu_only, self._stream, self._precision = cpu_only, stream, precision
        self._running = self._calls = self._brief_calls = 0
        self._elapsed_s = self._entered_s = 0.0

    def __enter__(self) -> None:
        with locked():
            if self not in _unfinished:
                _unfinished[self], self._calls, self._elapsed_s = Recording(cpu_only=self._cpu_only), 0, 0
                if self._brief_calls >= _MOST_BRIEF_CALLS:
                    _at_end_of_cell_or_worker(self.finish)
            if not self._running:
                self._entered_s = time.perf_counter()
            self._running += 1
            self._calls += 1

    def __exit__(self, *_: object) -> None:
        with locked():
            self._running -= 1
            if self._running:
                return
            self._elapsed_s += time.perf_counter() - self._entered_s
            if self._brief_calls >= _MOST_BRIEF_CALLS:
                return
            table = self._end(self._brief_calls + 1 if self._elapsed_s < _BRIEF_CALL_S else 0)
        streams.write(table, self._stream or sys.stdout)

    def finish(self) -> None:
        """Print what there is, even if a call is still going on."""
        with locked():
            self._elapsed_s += time.perf_counter() - self._entered_s if self._running else 0
            table = self._end(0)
        streams.write(table, self._stream or sys.stdout)

    def _end(self, brief_calls: int) -> str:
        recording, self._brief_calls = _unfinished.pop(self, None), brief_calls
        if recording is None or (profile := recording.end()) is None:
            return ""
        if brief_calls == _MOST_BRIEF_CALLS:
            whole = "cell" if cells.running_shell() else "program"
            text = f"Its calls are brief, so the next ones share one table, when the {whole} ends."
            profile.warn(Notice("brief-calls", text))
        try:
            return self._render(profile)
        except Exception as error:
            return f"heatline: there is no table for {self._place[0]}:{self._place[1]}: {error}\n"

    def _render(self, profile: Profile) -> str:
        file, first, last = real_file(self._place[0]), *self._place[1:]
        if label := cells.add_to(profile, file).get(file):
            file = label
        elif file == COMMAND_FILE and file not in profile.sources:
            file = self._place[0]  # from `exec`, not from `python -c`
        texts = profile.sources[file].split("\n")[first - 1 : last] if file in profile.sources else []
        with contextlib.suppress(OSError, TypeError):
            texts = inspect.getsourcelines(self._function)[0]
        name = getattr(self._function, "__qualname__", "")
        summary = Summary(profile, msgspec.structs.replace(profile.scope, functions=((file, first, last),)))
        return function_listing.render(summary, name, texts, self._calls, self._elapsed_s, self._precision) + "\n"


def _at_end_of_cell_or_worker(finish: Callable[[], None]) -> None:
    """A kernel does not end, and a worker of `multiprocessing` ends without its exit handlers."""

    def once(*_: object) -> None:
        shell.events.unregister("post_run_cell", once)
        finish()

    if shell := cells.running_shell():
        shell.events.register("post_run_cell", once)
    if workers := sys.modules.get("multiprocessing.util"):
        workers.Finalize(None, finish, exitpriority=0)


@atexit.register
def _finish_all() -> None:
    for calls in reversed(list(_unfinished)):
        calls.finish()
