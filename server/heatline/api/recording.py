"""Record stretches of this process's life. They may nest and overlap, and then share the one recorder."""

import atexit
import contextlib
import itertools
import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import msgspec

import heatline
from heatline.errors import HeatlineError
from heatline.present.units import printable
from heatline.profiles import windows
from heatline.profiles.model import Profile, Scope
from heatline.profiles.paths import real_path
from heatline.record import launch, live, recorders, run
from heatline.record.journal.collect import Ending, Plan
from heatline.record.plugins import omitting
from heatline.record.program import Program
from heatline.record.runfolder import RunFolder

_PACKAGE = os.path.dirname(real_path(heatline.__file__))
# Reading a whole run takes ever longer, and a loop may start and stop thousands of times.
_READING_ALLOWED_S, _READING_ALLOWED_SHARE = 1.0, 0.05


class _Source:
    folder: RunFolder
    plan: Plan
    users = 0

    def close(self) -> None:
        raise NotImplementedError

    def discard(self) -> None:
        pass

    @property
    def elapsed_s(self) -> float:
        return (time.monotonic_ns() - self.plan.started_ns) / 1e9


class _OwnRecorder(_Source):
    _recorder: Any = None  # always the same one, since that is the one that follows forks

    def __init__(self, cpu_only: bool) -> None:
        recorder, options = recorders.for_this_interpreter(with_memory=not cpu_only)
        recorder = _OwnRecorder._recorder or recorder
        self.folder = RunFolder.create()
        self._ownership = contextlib.ExitStack()
        try:
            self._ownership.enter_context(self.folder.owned())
            self.folder.pause_switch.create()
            self.plan = run.make_plan(run.Request(program=_this_program(), output=Path(os.devnull)), self.folder)
            self.plan.pid, self.plan.program = os.getpid(), self.plan.program.removeprefix("-m ")
            recorder.start(str(self.folder.path), options)
            if _OwnRecorder._recorder is None:
                _OwnRecorder._recorder = recorder
                recorder.follow_forks()
        except BaseException:
            self.discard()
            raise

    def close(self) -> None:
        self._recorder.stop()

    def discard(self) -> None:
        with self._ownership, contextlib.suppress(OSError):
            self.folder.request_pause(True)  # for forked children that live on
        self.folder.remove()


class _EnclosingRun(_Source):
    """Under `heatline run` the recorder is on already. If it is paused, it is resumed for the stretch."""

    def __init__(self, folder: RunFolder) -> None:
        plan = live.read_plan(folder)
        if plan is None:
            raise HeatlineError("run-folder-missing", "the folder of `heatline run` is gone")
        self.folder, self.plan = folder, plan
        self._was_paused = folder.pause_switch.is_paused
        folder.request_pause(False)

    def close(self) -> None:
        if self._was_paused:
            self.folder.request_pause(True)


class Recording:
    """It starts at once. If nothing can be recorded, the program goes on and the profile's warning says why."""

    # By process, since a fork may find the parent's held.
    _locks: ClassVar["dict[int, threading.RLock]"] = {os.getpid(): threading.RLock()}
    _pid_of_users = os.getpid()
    _source: _Source | None = None
    _reading_s = 0.0

    def __init__(self, *, cpu_only: bool = False, is_reported_by_run: bool = False) -> None:
        """`is_reported_by_run`: under `heatline run`, nothing but that run's report is asked for."""
        self._pid = os.getpid()
        self._joined: _Source | None = None
        self._failure: str | None = None
        self._before: Profile | None = None
        self.is_inside_run = False
        self._started_ns = time.monotonic_ns()
        with Recording.locked():
            try:
                self._join(cpu_only, is_reported_by_run)
            except BaseException as error:
                self._failure = str(error)
                if not isinstance(error, Exception):  # Ctrl+C: nobody will call `end`
                    self.end()
                    raise
        self._started_at, self._started_ns = time.time(), time.monotonic_ns()

    def end(self) -> Profile | None:
        """None in a process that was forked meanwhile: its parent has the figures."""
        if os.getpid() != self._pid:
            return None
        wall_s = (time.monotonic_ns() - self._started_ns) / 1e9
        with Recording.locked():
            try:
                with self._leaving() as source:
                    if source and self._failure is None:
                        return self._cut(_read(source), source, wall_s)
            except Exception as error:
                self._failure = str(error)
        empty = Profile(program="python", started_at=0, wall_s=wall_s, exit_code=None, scope=Scope())
        empty.warnings.append(printable(f"Nothing was recorded: {self._failure}."))
        return empty

    def _join(self, cpu_only: bool, is_reported_by_run: bool) -> None:
        source = Recording._source
        if isinstance(source, _OwnRecorder) and source.plan.pid != self._pid and not source.folder.path.exists():
            source.close()  # the parent's stretch has ended
            source = Recording._source = None
        if source is None:
            folder = launch.enclosing_run()
            source = Recording._source = _EnclosingRun(folder) if folder else _OwnRecorder(cpu_only)
        self._joined, self.is_inside_run = source, isinstance(source, _EnclosingRun)
        source.users += 1
        if self.is_inside_run and is_reported_by_run and _has_read_too_much(source):
            raise HeatlineError(
                "too-many-blocks", "with so many blocks, their figures are only in the profile of `heatline run`"
            )
        if self.is_inside_run or source.users > 1:
            self._before = _read(source)

    @contextlib.contextmanager
    def _leaving(self) -> Iterator[_Source | None]:
        """The last to leave stops the recorder before its journal is read, and removes that afterwards."""
        source, self._joined = self._joined, None
        with contextlib.ExitStack() as afterwards:
            if source:
                source.users -= 1
                if not source.users:
                    Recording._source = None
                    afterwards.callback(source.discard)
                    source.close()
            yield source

    def _cut(self, profile: Profile, source: _Source, wall_s: float) -> Profile:
        start_s = (self._started_ns - source.plan.started_ns) / 1e9
        profile = windows.since(profile, self._before, self._pid, start_s, wall_s)
        profile.started_at = self._started_at
        return omitting.without_own_work(profile)

    @classmethod
    def locked(cls) -> "threading.RLock":
        """A fork is noticed here, and not by a callback, so that no code of ours runs around it."""
        if cls._pid_of_users != (pid := os.getpid()):
            with cls._locks.setdefault(pid, threading.RLock()):
                # It may still be recorded for its parent, and its own stretches then read that journal.
                if cls._pid_of_users != pid and cls._source:
                    cls._source.users = 1
                cls._pid_of_users = pid
        return cls._locks[pid]

    @classmethod
    def stop_at_exit(cls) -> None:
        """A daemon thread or a forked child may still be in a stretch, but the interpreter is about to go."""
        with cls.locked():
            if isinstance(source := cls._source, _OwnRecorder):
                source.close()
                if source.plan.pid == os.getpid():
                    source.discard()


def _has_read_too_much(source: _Source) -> bool:
    return Recording._reading_s > _READING_ALLOWED_S + _READING_ALLOWED_SHARE * source.elapsed_s


def _read(source: _Source) -> Profile:
    if not source.folder.path.exists():
        raise HeatlineError(
            "run-folder-missing", "its temporary folder was removed, as when the block of a parent process ends first"
        )
    began_s = time.thread_time()
    profile = live.profile_so_far(source.folder, source.plan, Ending(source.elapsed_s, 0))
    profile.scope = msgspec.structs.replace(profile.scope, environments=(*profile.scope.environments, _PACKAGE))
    Recording._reading_s += time.thread_time() - began_s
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


atexit.register(Recording.stop_at_exit)
