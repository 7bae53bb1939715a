"""Run a framework's profiler for a bounded window.

The window opens when the program first uses its framework, and closes after a time or a number of Python's events,
since the profilers keep every call in memory. One that was spent on setting up is replaced by a later one.
"""

import _thread
import os
import sys
import time

from .imports import when_imported
from .trace_profilers import PROFILERS, FrameworkProfiler, Quiet

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

FOLDER = "traces"  # in the run's folder; it has a folder for each process
NOTE_FILE = "note"

_WINDOW_S, _LEAST_CPU_S = 10, 5
_MOST_WINDOWS = 5
# Watching slows the program, so after this many events it is done only in short glances.
_FIRST_WATCH_EVENTS, _GLANCE_EVENTS, _GLANCE_INTERVAL_S = 3_000_000, 10_000, 0.1
_IMPORTS = ("importlib._bootstrap:_find_and_load", "_frozen_importlib:_find_and_load")


def start(settings: "dict[str, str]") -> None:
    window = _Window(os.path.join(settings["run_folder"], FOLDER), float(settings["trace_delay_s"]))
    for profiler in window.profilers:
        when_imported(profiler.package, window.note_import)


class _Window:
    def __init__(self, folder: str, delay_s: float) -> None:
        self.profilers = [each() for each in PROFILERS]
        self._root = folder
        self._born, self._delay_s = time.monotonic(), delay_s
        self._imported: list[FrameworkProfiler] = []
        self._running: FrameworkProfiler | None = None
        self._is_over = self._awaits_model = self._saw_model = False
        self._windows = self._events_left = self._events_in_setup = 0
        self._setups: tuple[str, ...] = _IMPORTS
        self._opened_at = self._closes_at = self._cpu_at_opening = self._paused_s = 0.0
        self._setup: FrameType | None = None  # the import or compilation that is under way
        self._queued: list[_Call] = []
        self._timer = _Timer()
        self._watch_hook, self._count_hook = self._watch, self._count  # each look-up would make a new method

    def note_import(self, module: "Any") -> None:
        import atexit

        is_first = not self._imported
        self._imported = [each for each in self.profilers if each in self._imported or each.package == module.__name__]
        self._setups = sum((each.compiles for each in self._imported), _IMPORTS)
        atexit.unregister(self._end)
        atexit.register(self._end)  # anew, to run before the framework's own handlers
        if is_first:
            if sys.platform != "win32":
                os.register_at_fork(after_in_child=self._abandon)
            self._note("unused")
            wait_s = self._born + self._delay_s - time.monotonic()
            self._call_on_main_thread(lambda: self._begin_watching(_FIRST_WATCH_EVENTS), wait_s)

    def _begin_watching(self, events: int) -> None:
        if self._is_over:
            return
        if sys.getprofile() or sys.gettrace():
            self._give_up("hooks")
            return
        self._events_left, self._setup = events, self._outermost_setup()
        sys.setprofile(self._watch_hook)

    def _watch(self, frame: "FrameType", event: str, argument: "Any") -> None:
        self._events_left -= 1
        if self._events_left < 0:
            sys.setprofile(None)
            self._setup = None
            self._call_on_main_thread(lambda: self._begin_watching(_GLANCE_EVENTS), _GLANCE_INTERVAL_S)
        elif self._setup is not None:
            if frame is self._setup and event == "return":
                self._setup = None
        elif event == "call":
            self._consider(_name(frame), frame)
        elif event == "c_call" and not self._awaits_model:
            self._consider(f"{argument.__module__}:", frame)

    def _consider(self, name: str, frame: "FrameType") -> None:
        if name.startswith(_IMPORTS):
            self._setup = frame
        for profiler in self._imported:
            if name.startswith(profiler.own_profiler):
                self._give_up("own")
            elif self._windows and name.startswith(profiler.compiles):
                self._setup = frame
            elif name.startswith(profiler.model_runs if self._awaits_model else profiler.uses):
                self._guarded(lambda chosen=profiler: self._open_if_due(chosen, name))  # type: ignore[misc]

    def _open_if_due(self, profiler: "FrameworkProfiler", name: str) -> None:
        variables = list(vars(sys.modules["__main__"]).values())
        in_script = {value.__name__.partition(".")[0] for value in variables if type(value) is type(sys)}
        preferred = next((each for each in self._imported if each.package in in_script), profiler)
        if preferred is profiler and profiler.is_ready():
            sys.setprofile(None)
            self._saw_model = name.startswith(profiler.model_runs)
            self._call_on_main_thread(lambda: self._open(profiler))

    def _open(self, profiler: "FrameworkProfiler") -> None:
        if self._is_over or profiler.is_taken():
            self._give_up("own")
            return
        began = time.monotonic()
        self._windows += 1
        os.makedirs(self._window_folder)
        with Quiet():
            profiler.start(self._window_folder)
        self._running, self._events_left, self._opened_at = profiler, profiler.most_events, time.monotonic()
        self._closes_at, self._cpu_at_opening = _deadline(), time.process_time()
        self._paused_s += self._opened_at - began
        self._setup, self._events_in_setup = None, 0
        self._note("open")
        for frame in _stack():
            if _is_users(frame):
                frame.f_trace = self._count_hook
        sys.settrace(self._count_hook)

    def _count(self, frame: "FrameType", event: str, argument: "Any") -> "Any":
        profiler = self._running
        if profiler is None:
            return None
        self._events_left -= profiler.line_events if event == "line" else 1
        if event == "call":
            name = _name(frame)
            if name.startswith(profiler.own_profiler):
                self._give_up("own")  # at once: two sessions cannot run together
                return None
            if not self._saw_model and name.startswith(profiler.model_runs):
                self._saw_model, self._events_left, self._closes_at = True, profiler.most_events, _deadline()
                self._events_in_setup = 0
            if self._setup is None and name.startswith(self._setups):
                self._setup = frame
                frame.f_trace_lines = False
        if self._setup is not None:
            self._events_in_setup += 1
            if frame is self._setup and event == "return":
                self._setup = None
        if self._events_left < 0 or (time.monotonic() > self._closes_at and self._has_worked()):
            sys.settrace(None)
            self._call_on_main_thread(self._close_and_go_on)
            return None
        return self._count_hook if event != "call" or frame is self._setup or _is_users(frame) else None

    def _has_worked(self) -> bool:
        """A program that only slept, or waited for a download, gets more time."""
        self._closes_at = _deadline()
        return time.process_time() - self._cpu_at_opening > _LEAST_CPU_S

    def _close_and_go_on(self) -> None:
        if (profiler := self._running) is None:
            return
        was_setting_up = self._outermost_setup() is not None or 2 * self._events_in_setup > profiler.most_events
        self._close("full")
        self._awaits_model = not was_setting_up or (self._saw_model and bool(profiler.model_runs))
        is_model_to_come = bool(profiler.model_runs) and not self._saw_model
        if self._windows < _MOST_WINDOWS and (was_setting_up or is_model_to_come):
            self._imported = [profiler]
            self._begin_watching(_FIRST_WATCH_EVENTS if was_setting_up else 10 * _GLANCE_EVENTS)

    def _close(self, reason: str) -> None:
        self._unhook()
        profiler, self._running = self._running, None
        if profiler:
            closed_at = time.monotonic()
            with Quiet():
                profiler.stop(self._window_folder)
            self._paused_s += 0 if reason == "exit" else time.monotonic() - closed_at
            times = self._opened_at - self._born, closed_at - self._born, self._paused_s
            _write(os.path.join(self._window_folder, NOTE_FILE), reason, profiler.title, *map(str, times))
            self._note("closed")

    def _end(self) -> None:
        self._is_over = True
        self._guarded(lambda: self._close("exit"))

    def _give_up(self, reason: str) -> None:
        self._is_over = True
        self._guarded(lambda: self._close(reason))
        self._guarded(lambda: self._note(reason))

    def _abandon(self) -> None:
        self._is_over = True
        self._unhook()
        profiler, self._running = self._running, None
        if profiler:
            sys.setprofile(None)
            self._guarded(profiler.abandon_in_child)

    def _unhook(self) -> None:
        self._setup = None
        if sys.getprofile() is self._watch_hook:
            sys.setprofile(None)
        if sys.gettrace() is self._count_hook:
            sys.settrace(None)
        for frame in _stack():
            if frame.f_trace is self._count_hook:
                frame.f_trace = None

    def _outermost_setup(self) -> "FrameType | None":
        return next((frame for frame in reversed(_stack()) if _name(frame).startswith(self._setups)), None)

    def _guarded(self, work: "Callable[[], None]") -> None:
        """An error's message may hold secrets, so only its type is kept."""
        try:
            work()
        except Exception as error:
            self._is_over = True
            self._unhook()
            try:  # noqa: SIM105 - importing contextlib would change the program's modules
                self._note("failed", type(error).__name__)
            except OSError:
                pass

    def _call_on_main_thread(self, work: "Callable[[], None]", wait_s: float = 0) -> None:
        """Between two of its instructions, and outside our hooks, whose frames a profiler would never see end."""
        if wait_s > 0:
            self._guarded(lambda: self._timer.after(wait_s, lambda: self._call_on_main_thread(work)))
            return

        def run() -> None:
            if any(frame.f_code in _HOOKS for frame in _stack()):
                call.queue()
            else:
                self._queued.remove(call)
                self._guarded(work)

        call = _Call(run)
        self._queued.append(call)
        call.queue()

    @property
    def _window_folder(self) -> str:
        return os.path.join(self._root, str(os.getpid()), str(self._windows))

    def _note(self, *state: str) -> None:
        _write(os.path.join(self._root, f"{os.getpid()}.{NOTE_FILE}"), *state)


class _Call:
    """The interpreter tests its truth. Unlike a ctypes callback, that lets the program's own KeyboardInterrupt out."""

    def __init__(self, work: "Callable[[], None]") -> None:
        self._work = work

    def queue(self) -> None:
        import ctypes

        ctypes.pythonapi["Py_AddPendingCall"](ctypes.pythonapi["PyObject_IsTrue"], ctypes.py_object(self))

    def __bool__(self) -> bool:
        self._work()
        return False


_HOOKS = (_Window._watch.__code__, _Window._count.__code__)


class _Timer:
    """One thread, which `threading` does not list, and which starts only if it is needed."""

    _jobs: "Any" = None

    def after(self, wait_s: float, work: "Callable[[], None]") -> None:
        if self._jobs is None:
            self._jobs = __import__("_queue").SimpleQueue()
            _thread.start_new_thread(self._run, ())
        self._jobs.put((wait_s, work))

    def _run(self) -> None:
        for wait_s, work in iter(self._jobs.get, None):
            time.sleep(wait_s)
            work()


def _deadline() -> float:
    return time.monotonic() + _WINDOW_S


def _name(frame: "FrameType") -> str:
    return f"{frame.f_globals.get('__name__')}:{frame.f_code.co_name}"


def _is_users(frame: "FrameType") -> bool:
    """Lines are counted too, since `x + 1` runs an operation without any call."""
    file = frame.f_code.co_filename
    return "-packages/" not in file and "/lib/python3" not in file and file != "<heatline>"


def _stack() -> "list[FrameType]":
    frames, frame = [], sys._getframe(1).f_back
    while frame:
        frames.append(frame)
        frame = frame.f_back
    return frames


def _write(path: str, *fields: str) -> None:
    with open(path, "wb") as file:
        file.write("\n".join(fields).encode())
