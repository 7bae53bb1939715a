"""Runs that are still going: find one, and read its profile so far."""

import contextlib
import os
import sys
from pathlib import Path

from heatline.agent.journal import reader as journals
from heatline.errors import HeatlineError
from heatline.profiles.model import Profile
from heatline.record import clock
from heatline.record.journal.collect import PLAN_FILE, RunEnd, RunPlan, collect
from heatline.record.journal.sources import Sources
from heatline.record.runfolder import BOOT_FOLDER, RunFolder


def snapshot(folder: RunFolder, earlier: Profile | None = None) -> Profile | None:
    """The profile so far, or None before the program has started. Source that `earlier` holds is not read again."""
    plan = read_plan(folder)
    if plan is None or not folder.journals():
        return None
    sources = Sources(plan.started_at, earlier.sources, are_private=earlier.is_private) if earlier else None
    return profile_so_far(folder, plan, sources)


def profile_so_far(folder: RunFolder, plan: RunPlan, sources: Sources | None = None) -> Profile:
    return collect(folder, plan, RunEnd((clock.now_ns() - plan.started_ns) / 1e9), sources)


def enclosing_run() -> RunFolder | None:
    """The run that is recording this process, if there is one."""
    entries = map(Path, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    folders = (RunFolder(entry.parent) for entry in entries if entry.name == BOOT_FOLDER)
    return next((folder for folder in folders if os.getpid() in map(journals.pid_of, folder.journals())), None)


def _with_launched(pid: int) -> set[int]:
    """On Windows, `heatline.exe` and an environment's `python.exe` only pass their arguments on to a child."""
    found = {pid}
    if sys.platform == "win32":
        import psutil

        with contextlib.suppress(psutil.Error, ValueError):
            launcher = psutil.Process(pid)
            arguments = launcher.cmdline()[1:]
            for child in launcher.children(recursive=True):
                if arguments and child.cmdline()[-len(arguments) :] == arguments:
                    found.add(child.pid)
    return found


def find_run(pid: int) -> RunFolder:
    """The run that a process belongs to: as `heatline run` itself, as the program, or as one of its children."""
    pids = _with_launched(pid)
    for folder in RunFolder.existing():
        status = folder.read_status()
        is_running = status is not None and status.state == "running" and folder.has_owner()
        if status and is_running and pids & {status.owner_pid, *map(journals.pid_of, folder.journals())}:
            return folder
    raise HeatlineError(
        "not-recording", f"process {pid} is not in a run of yours", "give the id of `heatline run` or its program"
    )


def read_plan(folder: RunFolder) -> RunPlan | None:
    return folder.read(PLAN_FILE, RunPlan)
