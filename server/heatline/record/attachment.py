"""The seam for what takes part in a run beside the recorder, such as a framework's own profiler."""

from heatline.profiles.model import Profile
from heatline.record.process.watching import Watch
from heatline.record.runfolder import RunFolder


class Attachment:
    """Each step is optional. One that raises turns the attachment off, with a warning, and the run goes on."""

    name: str  # what the warning calls it
    # A module of `heatline.agent`, without its package. It is copied out, so it imports nothing from Heatline. Each
    # process of the program calls its `start(boot_folder, when_imported)` before the recorder starts.
    agent: str | None = None

    def prepare(self, folder: RunFolder, environment: dict[str, str]) -> None:
        """Before the program starts. A HeatlineError from here ends the run."""

    def follow(self, watch: Watch) -> None:
        """Just after the program has started: the place to call `watch.every`."""

    def so_far(self, folder: RunFolder, profile: Profile) -> Profile:
        """Before a profile is saved while the program still runs."""
        return profile

    def finish(self, folder: RunFolder, profile: Profile) -> Profile:
        """After the program has ended, before its profile is saved."""
        return self.so_far(folder, profile)
