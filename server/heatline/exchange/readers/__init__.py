"""One module for each foreign format that opens as a profile."""

from heatline.profiles.model import Metric, Process, Profile


def new_process(profile: Profile, pid: int, measured: list[Metric]) -> Process:
    """It lasts for the whole run and has one time bucket, since other tools do not keep the time of a sample."""
    return Process(
        host="",
        pid=pid,
        parent_pid=0,
        name=profile.program,
        python="",
        started_s=0,
        ended_s=profile.wall_s,
        bucket_s=profile.wall_s or 1,
        measured=measured,
        threads=[],
        samples=[],
    )
