"""Record stretches of this process's life. They may nest and overlap, and then share the one recorder."""

import atexit
import contextlib
import itertools
import os
import re
import sys
import threading
import time

import msgspec

import heatline
from heatline.api import cells
from heatline.errors import HeatlineError, Notice
from heatline.profiles import windows
from heatline.profiles.model import Profile, Scope
from heatline.profiles.paths import real_path
from heatline.record import clock, live, stretches
from heatline.record.options import Program, RunOptions
from heatline.record.plugins import omitting
from heatline.record.session import Session
from heatline.record.targets.in_process import InProcess

_PACKAGE = os.path.dirname(real_path(heatline.__file__))
# Reading a whole run takes ever longer, and a loop may start and stop thousands of times.
_READING_ALLOWED_S, _READING_ALLOWED_SHARE = 1.0, 0.05


class _Source:
    """The journals that recordings read: those of a session of their own, or of the `heatline run` around them."""

    def __init__(self, cpu_only: bool) -> None:
        self.users = 0
        self.session: Session | None = None
        if folder := live.enclosing_run():
            if (plan := live.read_plan(folder)) is None:
                raise HeatlineError("run-folder-missing", "the folder of `heatline run` is gone")
            self.folder, self.plan, self._was_paused = folder, plan, folder.pause_switch.is_paused
            folder.request_pause(False)
        else:
            self.session = Session(RunOptions(program=_this_program(), cpu_only=cpu_only), _shared.target)
            self.folder, self.plan = self.session.folder, self.session.plan
            self.plan.program = self.plan.program.removeprefix("-m ")

    def stop(self) -> None:
        if self.session:
            _shared.target.stop()
        elif self._was_paused:
            self.folder.request_pause(True)

    def discard(self) -> None:
        if self.session:
            with contextlib.suppress(OSError):
                self.folder.request_pause(True)  # for forked children that live on
            self.session.close()


class _Shared:
    """What all recordings of this process have in common."""

    def __init__(self) -> None:
        self.pid = os.getpid()
        self.locks = {self.pid: threading.RLock()}  # by process, since a fork may find the parent's held
        self.target = InProcess()
        self.source: _Source | None = None
        self.reading_s = 0.0


_shared = _Shared()


def locked() -> "threading.RLock":
    """A fork is noticed here, and not by a callback, so that no code of ours runs around it."""
    if _shared.pid != (pid := os.getpid()):
        with _shared.locks.setdefault(pid, threading.RLock()):
            # It may still be recorded for its parent, and its own stretches then read that journal.
            if _shared.pid != pid and _shared.source:
                _shared.source.users = 1
            _shared.pid = pid
    return _shared.locks[pid]


class Recording:
    """It starts at once. If nothing can be recorded, the program goes on and the profile's warning says why."""

    def __init__(self, *, cpu_only: bool = False, is_reported_by_run: bool = False) -> None:
        """`is_reported_by_run`: under `heatline run`, nothing but that run's report is asked for."""
        self._pid = os.getpid()
        self._joined: _Source | None = None
        self._failure: str | None = None
        self._before: Profile | None = None
        self.is_inside_run = False
        self._started_ns, self._counters = clock.now_ns(), stretches.Counters(0, 0, 0)
        with locked():
            try:
                self._join(cpu_only, is_reported_by_run)
            except BaseException as error:
                self._failure = str(error)
                if not isinstance(error, Exception):  # Ctrl+C: nobody will call `end`
                    self.end()
                    raise
        self._started_at, self._started_ns = time.time(), clock.now_ns()
        self._counters = stretches.Counters.now()

    def end(self) -> Profile | None:
        """None in a process that was forked meanwhile: its parent has the figures."""
        if os.getpid() != self._pid:
            return None
        wall_s = (clock.now_ns() - self._started_ns) / 1e9
        counters = stretches.Counters.now()
        with locked():
            source, self._joined = self._joined, None
            try:
                lacks_children = bool(source and stretches.has_uncounted_children(source.folder, self._started_ns))
                if source and (profile := self._leave(source, wall_s)):
                    stretches.add_totals(profile, self._counters, counters, lacks_children=lacks_children)
                    return profile
            except Exception as error:
                self._failure = str(error)
        empty = Profile(program="python", started_at=0, wall_s=wall_s, exit_code=None, scope=Scope())
        empty.warn(Notice("nothing-recorded", f"Nothing was recorded: {self._failure}."))
        return empty

    def _join(self, cpu_only: bool, is_reported_by_run: bool) -> None:
        source = _shared.source
        if source and source.session and source.plan.pid != self._pid and not source.folder.path.exists():
            source.stop()  # the parent's stretch has ended
            source = _shared.source = None
        if source is None:
            source = _shared.source = _Source(cpu_only)
        self._joined, self.is_inside_run = source, source.session is None
        source.users += 1
        allowed_s = _READING_ALLOWED_S + _READING_ALLOWED_SHARE * (clock.now_ns() - source.plan.started_ns) / 1e9
        if self.is_inside_run and is_reported_by_run and _shared.reading_s > allowed_s:
            raise HeatlineError(
                "too-many-blocks", "with so many blocks, their figures are only in the profile of `heatline run`"
            )
        if self.is_inside_run or source.users > 1:
            self._before = _read(source)

    def _leave(self, source: _Source, wall_s: float) -> Profile | None:
        """The last to leave stops the recorder before its journal is read, and removes that afterwards."""
        source.users -= 1
        with contextlib.ExitStack() as afterwards:
            if not source.users:
                _shared.source = None
                afterwards.callback(source.discard)
                source.stop()
            if self._failure is not None:
                return None
            start_s = (self._started_ns - source.plan.started_ns) / 1e9
            profile = windows.since(_read(source), self._before, self._pid, start_s, wall_s)
            profile.started_at = self._started_at
            return omitting.without_own_work(profile)


def _read(source: _Source) -> Profile:
    if not source.folder.path.exists():
        raise HeatlineError(
            "run-folder-missing", "its temporary folder was removed, as when the block of a parent process ends first"
        )
    began_s = time.thread_time()
    sources = source.plan.kept_sources()
    sources.skip(file for file, _, _ in cells.known())
    profile = live.profile_so_far(source.folder, source.plan, sources)
    profile.scope = msgspec.structs.replace(profile.scope, environments=(*profile.scope.environments, _PACKAGE))
    _shared.reading_s += time.thread_time() - began_s
    return profile


def _this_program() -> Program:
    script = getattr(sys.modules.get("__main__"), "__file__", None) or ""
    if os.path.isfile(script) and "-packages" not in script:
        return Program("script", script)
    if sys.argv[:1] == ["-c"]:
        for flag, code in itertools.pairwise(sys.orig_argv):
            if re.fullmatch(r"-[bBdEiIOPqsSuv]*c", flag):
                return Program("command", code)
    return Program("module", "python")


@atexit.register
def _stop_at_exit() -> None:
    """A daemon thread or a forked child may still be in a stretch, but the interpreter is about to go."""
    with locked():
        if (source := _shared.source) and source.session:
            source.stop()
            if source.plan.pid == os.getpid():
                source.discard()
