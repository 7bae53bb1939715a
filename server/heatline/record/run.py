"""Own one run: start the program, watch it, and save its profile."""

import contextlib
import os
import shlex
import sys
import time
from pathlib import Path
from typing import NamedTuple

import msgspec

from heatline.errors import HeatlineError
from heatline.present.units import printable
from heatline.profiles import storage
from heatline.profiles.model import COMMAND_FILE, Profile, Scope
from heatline.profiles.paths import real_path
from heatline.record import destination, interpreter, launch, live, recorders, recovery
from heatline.record.attached import Attached
from heatline.record.attachment import Attachment
from heatline.record.journal import roots
from heatline.record.journal.collect import ENDING_FILE, PLAN_FILE, Plan, collect
from heatline.record.journal.sources import Sources
from heatline.record.process import descriptors
from heatline.record.process.watching import Child, Watch
from heatline.record.program import Program
from heatline.record.runfolder import RunFolder, Status

_PROGRESS_INTERVAL_S = 0.25


class Request(msgspec.Struct, frozen=True, kw_only=True):
    program: Program
    output: Path
    is_output_named: bool = True  # by the user; else `record.destination` may choose a path beside it
    python: str | None = None
    recorder: recorders.Choice = "auto"
    with_memory: bool = True
    with_gpu: bool = True
    rates: recorders.Rates = recorders.Rates()
    spares_stdout: bool = False  # send the program's output to stderr
    workspace: str | None = None
    scope: Scope = Scope()  # only its flags are used
    starts_paused: bool = False
    save_interval_s: float | None = None  # how often the profile so far is written
    attachments: tuple[Attachment, ...] = ()
    folder: RunFolder | None = None  # a front end's, which it also removes
    # Unless it is None, only the program keeps the files that it inherits, but for these, which are written later.
    later_outputs: tuple[Path, ...] | None = None


class Saved(NamedTuple):
    profile: Profile
    path: Path


class _Started(NamedTuple):
    child: Child
    plan: Plan
    attached: Attached
    obstacle: str | None  # why the native recorder is not used


def run(request: Request) -> Saved:
    """Raises HeatlineError if the program cannot be started or its profile cannot be saved.

    Once the program has started, this waits for its end whatever goes wrong, and deletes no journal that is not saved.
    """
    if request.folder and not request.folder.path.is_dir():
        raise HeatlineError(
            "run-folder-missing",
            f"there is no run folder at {request.folder.path}",
            "start the run again from the editor",
        )
    folder = request.folder or RunFolder.create()
    keeps_journals = False
    try:
        with folder.owned():
            started = _start(request, folder)
            keeps_journals = True
            profile = _follow(request, folder, started)
            path = destination.save(profile, request.output, is_named=request.is_output_named)
            keeps_journals = False
            done = Status(state="done", owner_pid=os.getpid(), exit_code=profile.exit_code, saved_as=os.fsencode(path))
            folder.write_status(done)
    except Exception as error:
        keeps_journals &= not isinstance(error, destination.SavedElsewhere)
        if not (keeps_journals or isinstance(error, HeatlineError)):
            raise
        message = _unsaved(error, request.output) if keeps_journals else str(error)
        failed = Status(state="failed", owner_pid=os.getpid(), error=printable(message), keeps_journals=keeps_journals)
        folder.write_status(failed)
        raise HeatlineError("run-failed", message) from error
    finally:
        if request.folder is None and not keeps_journals:
            folder.remove()
    return Saved(profile, path)


def _unsaved(error: Exception, output: Path) -> str:
    cause = str(error) if isinstance(error, HeatlineError) else f"the profile was not saved, because of {error!r}"
    return f"{cause}. The journals are kept, and `heatline report {shlex.quote(str(output))}` recovers the run"


def _start(request: Request, folder: RunFolder) -> _Started:
    folder.write_status(Status(state="running", owner_pid=os.getpid()))
    request.program.check()
    with contextlib.suppress(Exception):  # an earlier run's trouble must not keep this one from starting
        recovery.remove_old_folders()
        recovery.recover(request.output)
    if request.is_output_named or not os.path.lexists(request.output):
        storage.check_writable(request.output)
    else:
        storage.check_writable(request.output.with_stem(os.urandom(8).hex()))
    python = interpreter.inspect(interpreter.choose(request.python))
    choice, obstacle = recorders.settle(request.recorder, python)
    attached = Attached(request.attachments)
    try:
        folder.pause_switch.create()
        if request.starts_paused:
            folder.request_pause(True)
        environment = launch.prepare(
            folder,
            with_memory=request.with_memory,
            with_gpu=request.with_gpu,
            rates=request.rates,
            choice=choice,
        )
        attached.prepare(folder, environment)
        launch.add_agents(folder, attached.agents)
        child_type = _child_type()
        plan = make_plan(request, folder)
        folder.write(PLAN_FILE, msgspec.json.encode(plan))
        command = [python.path, *request.program.interpreter_arguments()]
        child = child_type(
            command, environment, spares_stdout=request.spares_stdout, has_job_control=request.folder is None
        )
    except OSError as error:
        raise HeatlineError(
            "cannot-start", f"cannot start the program: {error}", f"check {python.path} and {folder.path}"
        ) from error
    return _Started(child, plan, attached, obstacle)


def _child_type() -> type[Child]:
    if sys.platform == "linux" and interpreter.own().has_ctypes:
        from heatline.record.process import child

        return child.Child
    from heatline.record.process.plain_child import PlainChild

    return PlainChild


def _follow(request: Request, folder: RunFolder, started: _Started) -> Profile:
    child, plan, attached, obstacle = started
    try:
        watch = _prepare_watch(request, folder, started)
        ending = watch.until_exit()
    except Exception:
        with contextlib.suppress(Exception):  # or the shell would take the terminal back from the program
            while child.wait(1) is None:
                continue
        raise
    with contextlib.suppress(OSError):
        folder.write(ENDING_FILE, msgspec.json.encode(msgspec.structs.replace(ending, watched={})))
    folder.write_status(Status(state="finishing", owner_pid=os.getpid(), elapsed_s=ending.wall_s))
    profile = attached.finish(folder, collect(folder, plan, ending, watch.sources))
    profile.warnings += [f"{obstacle[0].upper()}{obstacle[1:]}."] if obstacle else []
    profile.warnings += watch.warnings
    profile.warnings = list(map(printable, profile.warnings))
    return profile


def _prepare_watch(request: Request, folder: RunFolder, started: _Started) -> Watch:
    child, plan, attached, _ = started
    plan.pid = child.pid
    with contextlib.suppress(OSError):  # recovery then does without the id
        folder.write(PLAN_FILE, msgspec.json.encode(plan))
    if request.later_outputs is not None:
        descriptors.leave_to_program(but=[request.output, *request.later_outputs])
    watch = Watch(child, folder, plan)

    def save_so_far() -> None:
        with contextlib.suppress(HeatlineError):  # the last save says why
            profile = attached.so_far(folder, live.profile_so_far(folder, plan, watch.so_far(), watch.sources))
            profile.is_partial = True
            if request.is_output_named or not destination.is_too_early(profile, request.output):
                destination.save_in_place(profile, request.output, is_named=request.is_output_named)

    if request.folder:
        watch.every(_PROGRESS_INTERVAL_S, watch.serve_front_end, "Telling the editor the progress")
    if request.save_interval_s:
        watch.every(request.save_interval_s, save_so_far, "--profile-interval")
    attached.follow(watch)
    return watch


def make_plan(request: Request, folder: RunFolder) -> Plan:
    program = request.program
    project = tuple(map(printable, roots.project_roots(program, request.workspace)))
    sources = Sources(time.time())
    if program.kind == "script":
        sources.keep(project[:1])
    elif program.kind == "command":
        sources.texts[COMMAND_FILE] = printable(program.target).replace("\r\n", "\n")
    ours = real_path(folder.path), real_path(launch.AGENT)
    return Plan(
        program=printable(program.label),
        output=os.fsencode(os.path.realpath(request.output) if request.is_output_named else request.output),
        is_output_named=request.is_output_named,
        scope=msgspec.structs.replace(request.scope, roots=project, environments=ours),
        sources=sources.texts,
        is_private=sources.are_private,
        started_at=time.time(),
        started_ns=time.monotonic_ns(),
    )
