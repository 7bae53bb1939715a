"""Start reading the gauges of each GPU once the program uses it. Until then, NVML is not even imported."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

from heatline.agent.journal import reader as journals
from heatline.profiles.model import Profile
from heatline.record.plugins import Plugin
from heatline.record.polling import Poller
from heatline.record.runfolder import RunFolder

if TYPE_CHECKING:
    from heatline.devices.gauges import Gauges

_INTERVAL_S = 1.0  # no shorter than the owner's longest pause, so that it wakes no more often for this


class GpuGauges(Plugin):
    name = "Reading the GPUs' gauges"
    _gauges: "Gauges | None" = None

    def follow(self, poller: Poller) -> None:
        self._monitor = poller.monitor
        poller.every(_INTERVAL_S, lambda: self._look(poller.living_journals, is_running=True), self.name)

    def so_far(self, folder: RunFolder, profile: Profile) -> Profile:
        if self._gauges:
            profile.devices = self._gauges.devices()
        return profile

    def finish(self, folder: RunFolder, profile: Profile) -> Profile:
        self._look(folder.journals(), is_running=False)
        if self._gauges:
            self._gauges.close()
            profile.devices += self._gauges.devices()
            profile.warn(*self._gauges.notices())
        return profile

    def _look(self, paths: list[Path], *, is_running: bool) -> None:
        for path in paths:
            uuids = []
            with contextlib.suppress(journals.JournalError, OSError):
                uuids = journals.read_gpus(path)
            if uuids and not self._gauges:
                from heatline.devices.gauges import Gauges

                self._gauges = Gauges(lambda: self._monitor.elapsed_s)
            if uuids and self._gauges:
                self._gauges.add_user(journals.pid_of(path), uuids, start_reading=is_running)
