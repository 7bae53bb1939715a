"""Own one run: start the program, watch it, and save its profile."""

import contextlib
import os
import sys
import tempfile
import time
from pathlib import Path

import msgspec

from heatline.errors import HeatlineError
from heatline.profiles import storage
from heatline.profiles.model import COMMAND_FILE, Profile, Scope
from heatline.profiles.paths import real_path
from heatline.record import interpreter, launch, live, recorders, recovery, roots
from heatline.record.attached import Attached
from heatline.record.attachment import Attachment
from heatline.record.collect import PLAN_FILE, Plan, collect
from heatline.record.program import Program
from heatline.record.runfolder import RunFolder, Status
from heatline.record.sources import Sources
from heatline.record.watching import Watch
from heatline.units import printable

if sys.platform == "linux":
    from heatline.record.child import Child
else:
    from heatline.record.plain_child import PlainChild as Child

_PROGRESS_INTERVAL_S = 0.25


class Request(msgspec.Struct, frozen=True, kw_only=True):
    program: Program
    output: Path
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
    kills_after_stop: bool = True  # a program that still runs some seconds after that front end has interrupted it


def run(request: Request) -> Profile:
    """Raises HeatlineError if the program cannot be started or its profile cannot be saved."""
    if request.folder and not request.folder.path.is_dir():
        raise HeatlineError(f"there is no run folder at {request.folder.path}; start the run again from the editor")
    recovery.remove_old_folders()
    folder = request.folder or RunFolder.create()
    try:
        with folder.owned():
            profile = _record(request, folder)
            save(profile, request.output)
            done = Status(state="done", owner_pid=os.getpid(), elapsed_s=profile.wall_s, exit_code=profile.exit_code)
            folder.write_status(done)
    except HeatlineError as error:
        folder.write_status(Status(state="failed", owner_pid=os.getpid(), error=printable(str(error))))
        raise
    finally:
        if request.folder is None:
            folder.remove()
    return profile


def _record(request: Request, folder: RunFolder) -> Profile:
    folder.write_status(Status(state="running", owner_pid=os.getpid()))
    request.program.check()
    storage.check_writable(request.output)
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
        plan = make_plan(request, folder)
        child = Child(
            [python.path, *request.program.interpreter_arguments()], environment, spares_stdout=request.spares_stdout
        )
    except OSError as error:
        raise HeatlineError(f"cannot start the program: {error}; check {python.path} and {folder.path}") from error
    plan.pid = child.pid
    with contextlib.suppress(OSError):  # without the plan, only recovery is lost
        folder.write(PLAN_FILE, msgspec.json.encode(plan))
    watch = Watch(child, folder, plan, kills_after_stop=request.kills_after_stop)

    def save_so_far() -> None:
        with contextlib.suppress(HeatlineError):  # the last save says why
            profile = live.profile_so_far(folder, plan, watch.so_far(), watch.sources)
            storage.save(attached.so_far(folder, profile), request.output)

    if request.folder:
        watch.every(_PROGRESS_INTERVAL_S, watch.serve_front_end, "Telling the editor the progress")
    if request.save_interval_s:
        watch.every(request.save_interval_s, save_so_far, "--profile-interval")
    attached.follow(watch)
    ending = watch.until_exit()
    folder.write_status(Status(state="finishing", owner_pid=os.getpid(), elapsed_s=ending.wall_s))
    profile = attached.finish(folder, collect(folder, plan, ending, watch.sources))
    profile.warnings += [f"{obstacle[0].upper()}{obstacle[1:]}."] if obstacle else []
    profile.warnings += watch.warnings
    profile.warnings = list(map(printable, profile.warnings))
    return profile


def make_plan(request: Request, folder: RunFolder) -> Plan:
    program = request.program
    project = tuple(map(printable, roots.project_roots(program, request.workspace)))
    sources = Sources(time.time())
    if program.kind == "script":
        sources.keep(project[:1])
    elif program.kind == "command":
        sources.texts[COMMAND_FILE] = printable(program.target).replace("\r\n", "\n")
    return Plan(
        program=printable(program.label),
        output=printable(os.path.realpath(request.output)),
        scope=msgspec.structs.replace(request.scope, roots=project, environments=(real_path(folder.path),)),
        sources=sources.texts,
        started_at=time.time(),
        started_ns=time.monotonic_ns(),
    )


def save(profile: Profile, output: Path) -> None:
    """The run may have taken hours, so a profile that cannot go where it should goes somewhere else."""
    try:
        storage.save(profile, output)
    except HeatlineError as error:
        try:
            rescue = Path(tempfile.mkdtemp(prefix="heatline-rescued-"), output.name)
            storage.save(profile, rescue)
        except (OSError, HeatlineError):
            raise error from None
        raise HeatlineError(f"{str(error).rpartition(';')[0]}; it was saved as {rescue} instead") from error
