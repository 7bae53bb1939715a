"""Run folders whose owner was killed: recover their profiles, and clear them away in the end."""

import contextlib
import os
import time
from pathlib import Path

from heatline.agent import ray_driver
from heatline.profiles import storage
from heatline.profiles.model import Profile
from heatline.record.collect import Plan, collect
from heatline.record.live import read_plan
from heatline.record.runfolder import RunFolder

_KEPT_FOR_S = 7 * 24 * 3600
_CLOCK_SLACK_S = 5


def recover(output: Path) -> Profile | None:
    """The profile that a killed run was going to write to `output`, unless a later run has written one.

    It is also saved there, if the program has ended.
    """
    target = os.path.realpath(output)
    for folder in RunFolder.existing():
        plan = read_plan(folder)
        if plan is None or plan.output != target or folder.has_owner() or _is_outdated(plan, output):
            continue
        if (status := folder.read_status()) and status.state in ("done", "failed"):
            continue
        profile = collect(folder, plan, None)
        if (folder.path / ray_driver.INBOX).is_dir():
            from heatline.record.ray_job import RayJob

            profile = RayJob().finish(folder, profile)
        if not _is_running(plan):
            storage.save(profile, output)
            folder.remove()
        return profile
    return None


def remove_old_folders() -> None:
    for folder in RunFolder.existing():
        with contextlib.suppress(OSError):
            if time.time() - folder.path.stat().st_mtime > _KEPT_FOR_S and not folder.has_owner():
                plan = read_plan(folder)
                if plan is None or not _is_running(plan):
                    folder.remove()


def _is_outdated(plan: Plan, output: Path) -> bool:
    if not output.exists() or output.stat().st_mtime <= plan.started_at:
        return False
    # With --profile-interval, the run has written there itself.
    return storage.load(output).started_at != plan.started_at


def _is_running(plan: Plan) -> bool:
    import psutil  # slow to import, and seldom needed here

    try:
        process = psutil.Process(plan.pid)
        is_same_process = abs(process.create_time() - plan.started_at) < _CLOCK_SLACK_S
        return is_same_process and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
