"""Run folders whose owner was killed or failed: recover their profiles, and clear them away in the end."""

import contextlib
import os
import time
from collections.abc import Collection
from pathlib import Path

from heatline import temporary
from heatline.agent.journal.reader import pid_of
from heatline.profiles import storage
from heatline.profiles.model import Profile
from heatline.record import destination
from heatline.record.journal.collect import END_FILE, RunEnd, RunPlan, collect
from heatline.record.live import read_plan
from heatline.record.process.processes import is_alive
from heatline.record.runfolder import RunFolder

_KEPT_FOR_S = 7 * 24 * 3600


def recover(*paths: Path) -> list[Path]:
    """Save the unsaved runs that were meant for these files, or for files in these folders. Call it before reading one.

    Returns where they went. A run that a later one has replaced stays as it is. So does the folder of a program that
    is still running.
    """
    wanted = {Path(os.path.realpath(path)) for path in paths}
    found = [(plan, folder) for folder in RunFolder.existing() if (plan := read_plan(folder)) and _is_for(plan, wanted)]
    saved = [recover_folder(folder) for _, folder in sorted(found, key=lambda pair: pair[0].started_at)]
    return list(filter(None, saved))


def recover_folder(folder: RunFolder) -> Path | None:
    """Returns where the run's profile is now; None if it has an owner, recorded nothing or has been replaced."""
    with contextlib.ExitStack() as held:
        try:
            was_free = held.enter_context(temporary.lock(folder.path))  # so that two commands do not both recover it
        except FileNotFoundError:
            return None
        plan, status = read_plan(folder), folder.read_status()
        if not (was_free and plan and folder.journals()) or (status and status.is_settled):
            return None
        plan.pid = plan.pid or min(map(pid_of, folder.journals()))  # if the owner died as it started the program
        path = plan.output_path
        if not plan.is_output_named:
            path = destination.path_for(plan.program, plan.scope, path)
        there = storage.load_heading(path)
        is_saved = there is not None and there.started_at == plan.started_at and not there.is_partial
        is_replaced = there.started_at > plan.started_at if there else os.path.isfile(path)
        if is_replaced and os.path.getmtime(path) > plan.started_at:
            return None
        is_over = not is_alive(plan.pid, plan.started_at)
        try:
            if not is_saved:
                path = _save(_rebuild(folder, plan), plan, is_over=is_over)
        except destination.SavedElsewhere:
            folder.remove()
            raise
    if is_over:
        folder.remove()
    return path


def remove_old_folders() -> None:
    for folder in RunFolder.existing():
        with contextlib.suppress(OSError):
            if time.time() - folder.path.stat().st_mtime > _KEPT_FOR_S and not folder.has_owner():
                plan = read_plan(folder)
                if plan is None or plan.pid is None or not is_alive(plan.pid, plan.started_at):
                    folder.remove()


def _is_for(plan: RunPlan, wanted: Collection[Path]) -> bool:
    """An output that the user did not name may get another name in its folder."""
    output = Path(os.path.realpath(plan.output_path))
    folders = wanted if plan.is_output_named else {*wanted, *(path.parent for path in wanted)}
    return bool(plan.output) and (output in wanted or output.parent in folders)


def _rebuild(folder: RunFolder, plan: RunPlan) -> Profile:
    from heatline.record.plugins import ray  # every run looks for one to recover, and few find any

    profile = collect(folder, plan, folder.read(END_FILE, RunEnd))
    return ray.RayJob().finish(folder, profile) if (folder.path / ray.INBOX).is_dir() else profile


def _save(profile: Profile, plan: RunPlan, *, is_over: bool) -> Path:
    save = destination.save if is_over else destination.save_in_place
    path = save(profile, plan.output_path, is_named=plan.is_output_named)
    with contextlib.suppress(OSError):  # so that it is not taken for newer than the runs that came after it
        os.utime(path, (time.time(), plan.started_at + profile.wall_s))
    return path
