"""Leave figures that the user does not want out of a run's profile."""

from collections.abc import Collection

from heatline.profiles.model import Metric, Profile
from heatline.record.plugins import Plugin
from heatline.record.runfolder import RunFolder

# All of `heatline.api` that the program enters, but for the modules that call the program back.
_OWN_WORK = tuple(f"/heatline/api/{name}.py" for name in ("blocks", "calls", "result"))


class Omitting(Plugin):
    name = "Leaving figures out"

    def __init__(self, metrics: Collection[Metric]) -> None:
        self._metrics = metrics

    def so_far(self, folder: RunFolder, profile: Profile) -> Profile:
        for process in profile.processes if self._metrics else ():
            process.measured = [metric for metric in process.measured if metric not in self._metrics]
            process.samples = [sample for sample in process.samples if sample.metric not in self._metrics]
        return without_own_work(profile)


def without_own_work(profile: Profile) -> Profile:
    """What it took to report on a block or a decorated function is no cost of the program's."""
    if files := {function.file for function in profile.functions if function.file.endswith(_OWN_WORK)}:
        from heatline.profiles import windows

        return windows.without_calls_from(profile, files)
    return profile
