"""Notice each time that the program enters a region, without changing its code.

From Python 3.12, `sys.monitoring` calls back at those instructions alone. Before that there is only tracing, which
slows all Python code: less so where the recorder's library can filter the events.
"""

import ast
import atexit
import contextlib
import importlib.util
import io
import json
import os
import sys
import threading
import warnings
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from . import LIBRARY_FILE, WATCH_FILE, budget, capture, fields, files, opening, pickler, pickling, unpatched
from .budget import Budget
from .capture import WatchedRegion
from .fields import is_own_file
from .pickling import raise_if_from_signal_handler
from .sites import sites_in

_UNASSIGNED_TOOL = 4
_FILTER_CALLS = (
    "PyFrame_GetCode", "PyFrame_GetLasti", "PyFrame_GetLineNumber",
    "PyObject_CallFunction", "PyObject_IsTrue", "Py_DecRef",
)  # fmt: skip

Tracer = Callable[[FrameType, str, object], Any]
Entries = dict[int, list[WatchedRegion]]  # by the offset of a first instruction


def start(folder: str, library_file: str | None) -> None:
    """`library_file` is that of the native recorder, if this process may load it."""
    unpatched.detach([sys.modules[__name__], budget, capture, fields, files, opening, pickling, pickler().cloudpickle])
    watcher = _Watcher(folder)
    if library_file and sys.platform == "win32":
        with contextlib.suppress(OSError), open(os.path.join(folder, LIBRARY_FILE), "xb") as file:
            file.write(os.fsencode(library_file))
    atexit.register(watcher.publish)
    # The callbacks must not outlive their own module's globals.
    if sys.version_info >= (3, 12):
        atexit.register(_monitor(watcher))
        return
    atexit.register(sys.settrace, None)
    if not library_file or not _filter_lines(watcher, library_file):
        _trace(watcher)


class _Watcher:
    def __init__(self, folder: str) -> None:
        with open(os.path.join(folder, WATCH_FILE), "rb") as file:
            wanted = json.load(file)
        self._targets: dict[str, list[int]] | None = wanted["targets"]
        self._with_plain_statements: bool = wanted["with_plain_statements"]
        self._budget = Budget(folder)
        self.by_file: dict[str, list[WatchedRegion]] = {}
        self.by_code: dict[int, Entries] = {}  # by its id
        self._resizing_files: set[str] = set()
        self._follows_opens = False
        self._codes: list[CodeType] = []  # so that no id is used again

    def entries_of(self, code: CodeType) -> Entries:
        if code.co_filename not in self.by_file:
            self.by_file[code.co_filename] = self._read(code.co_filename)
        if code.co_filename in self._resizing_files and "resize" in code.co_names:
            threading.settrace(None)
            sys.settrace(None)
            return {}
        if not self.by_file[code.co_filename]:
            return {}
        entries: Entries = {}
        for watched in self.by_file[code.co_filename]:
            site = watched.site
            if site.scope == (code.co_name, code.co_firstlineno) and not watched.is_given_up:
                inside = (at for at, _, line in code.co_lines() if site.first_line <= (line or 0) <= site.last_line)
                if (offset := next(inside, None)) is not None:
                    entries.setdefault(offset, []).append(watched)
                    if site.opens_files and not self._follows_opens:
                        self._follows_opens = True
                        opening.follow(self.by_file)
        self._codes.append(code)
        return self.by_code.setdefault(id(code), entries)

    def publish(self) -> None:
        for regions in list(self.by_file.values()):
            for watched in regions:
                watched.publish()

    def _read(self, name: str) -> list[WatchedRegion]:
        try:
            file = os.path.realpath(name).replace(os.sep, "/") if self._targets or is_own_file(name) else ""
            if not (is_own_file(name) or file in (self._targets or ())) or not os.path.isfile(file):
                return []
            with io.FileIO(file) as source, warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse(text := importlib.util.decode_source(source.read()))
            sites = list(sites_in(tree, text.split("\n"))) if self._targets is None or file in self._targets else []
            if sys.version_info < (3, 12) and ".resize" in text and any(map(_resizes_in_place, ast.walk(tree))):
                self._resizing_files.add(name)
        except Exception as error:
            raise_if_from_signal_handler(error)
            return []
        if self._targets is None:
            sites = [site for site in sites if site.iterates or (self._with_plain_statements and site.names)]
        else:
            sites = [site for site in sites if site.main_line in self._targets[file]]
        return [WatchedRegion(file, site, self._budget, self._targets is not None) for site in sites]


def _resizes_in_place(node: ast.AST) -> bool:
    """NumPy refuses that for an array with another reference, and any tracing adds one during the call."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(attr="resize"), keywords=[])):
            return True
    return False


def _enter(regions: list[WatchedRegion], frame: FrameType) -> bool:
    """Returns whether any of them is still watched."""
    is_watched = False
    for watched in regions:
        is_watched |= watched.enter(frame)
    return is_watched


def _is_next_iteration(regions: list[WatchedRegion], last_line: int) -> bool:
    site = regions[-1].site
    return site.returns_to_start and site.first_line <= last_line <= site.last_line


def _monitor(watcher: _Watcher) -> Callable[[], None]:
    """Returns what stops it."""
    monitoring: Any = vars(sys)["monitoring"]
    events, by_code = monitoring.events, watcher.by_code
    iterating: set[int] = set()  # the ids of frames

    def on_start(code: CodeType, _: int) -> object:
        if watcher.entries_of(code):
            monitoring.set_local_events(_UNASSIGNED_TOOL, code, events.LINE | events.JUMP)
        return monitoring.DISABLE

    def on_jump(code: CodeType, _: int, target: int) -> object:
        frame, regions = sys._getframe(1), by_code[id(code)].get(target)
        if not regions or not _is_next_iteration(regions, frame.f_lineno or 0):
            return monitoring.DISABLE
        iterating.add(id(frame))
        return None

    def on_line(code: CodeType, _: int) -> object:
        frame = sys._getframe(1)
        if not (regions := by_code[id(code)].get(frame.f_lasti)):
            return monitoring.DISABLE
        if id(frame) in iterating:
            iterating.discard(id(frame))
            return None
        return None if _enter(regions, frame) else monitoring.DISABLE

    def register(*callbacks: object) -> None:
        for event, callback in zip((events.PY_START, events.JUMP, events.LINE), callbacks, strict=True):
            monitoring.register_callback(_UNASSIGNED_TOOL, event, callback)

    monitoring.use_tool_id(_UNASSIGNED_TOOL, "heatline")
    register(on_start, on_jump, on_line)
    monitoring.set_events(_UNASSIGNED_TOOL, events.PY_START)
    return lambda: register(None, None, None)


def _filter_lines(watcher: _Watcher, library_file: str) -> bool:
    """Hear of only the wanted lines, through `native/cpython/line_filter.c`. Returns whether that can be done here."""
    import ctypes

    by_code = watcher.by_code

    def on_line(frame: FrameType, previous_line: int) -> bool:
        """Returns whether it wants this place again."""
        if (entries := by_code.get(id(frame.f_code))) is None:
            entries = watcher.entries_of(frame.f_code)
        regions = entries.get(frame.f_lasti)
        return regions is not None and (_is_next_iteration(regions, previous_line) or _enter(regions, frame))

    def install(*_: object) -> None:
        """It is also what `sys.gettrace` gives, so a program that restores that gets the filter back."""
        python.PyEval_SetTrace(library.heatline_line_filter, ctypes.py_object(install))

    try:
        library, python = (
            ctypes.PyDLL(library_file),
            ctypes.PyDLL(ctypes.pythonapi._name, handle=ctypes.pythonapi._handle),
        )
    except OSError:
        return False
    addresses = (ctypes.cast(getattr(python, name, 0), ctypes.c_void_p) for name in _FILTER_CALLS)
    functions = (ctypes.c_void_p * len(_FILTER_CALLS))(*addresses)
    python.Py_IncRef(ctypes.py_object(on_line))
    library.heatline_line_filter_setup(functions, ctypes.py_object(on_line))
    threading.settrace(install)
    install()
    return True


def _trace(watcher: _Watcher) -> None:
    by_code, by_file = watcher.by_code, watcher.by_file

    def on_call(frame: FrameType, event: str, argument: object) -> Tracer | None:
        code = frame.f_code
        if (entries := by_code.get(id(code))) is None and by_file.get(code.co_filename, True):
            entries = watcher.entries_of(code)
        return _sparing_closures(_line_tracer(entries)) if entries else None

    threading.settrace(_sparing_closures(on_call))
    sys.settrace(_sparing_closures(on_call))


def _line_tracer(entries: Entries) -> Tracer:
    last_line = 0

    def on_line(frame: FrameType, event: str, argument: object) -> None:
        nonlocal last_line
        if frame.f_lasti in entries and (regions := entries.get(offset := frame.f_lasti)):
            if not _is_next_iteration(regions, last_line) and not _enter(regions, frame):
                entries.pop(offset, None)
            if not entries or (not regions[-1].site.is_in_loop and offset >= max(entries, default=0)):
                frame.f_trace_lines = False
        last_line = frame.f_lineno

    return on_line


def _sparing_closures(tracer: Tracer) -> Tracer:
    """After each event, Python 3.10 resets closure variables to what they were before it, undoing other threads."""
    if sys.version_info >= (3, 11):
        return tracer

    def trace(frame: FrameType, event: str, argument: object) -> Tracer | None:
        result: Tracer | None = tracer(frame, event, argument)
        _ = frame.f_locals  # reads them again
        return result

    return trace
