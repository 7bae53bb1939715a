"""`heatline run --ray`: have a Ray job's workers recorded on every node, and join them to the driver's profile."""

import sys

from heatline.agent.ray_driver import INBOX as INBOX
from heatline.profiles.model import Profile
from heatline.record.plugins import Plugin
from heatline.record.plugins.ray.workers import add_workers
from heatline.record.runfolder import RunFolder


class RayJob(Plugin):
    name = "Recording Ray's workers"
    agent = ("ray_driver", "ray_node", "imports", "shipping")

    def prepare(self, folder: RunFolder, settings: dict[str, str]) -> None:
        if sys.platform != "linux":
            raise NotImplementedError("it needs Linux")
        (folder.path / INBOX).mkdir()

    def so_far(self, folder: RunFolder, profile: Profile) -> Profile:
        return add_workers(folder, profile, is_over=False)

    def finish(self, folder: RunFolder, profile: Profile) -> Profile:
        return add_workers(folder, profile, is_over=True)
