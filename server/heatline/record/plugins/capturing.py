"""Have a run also capture the inputs of hot code, for the optimiser."""

import collections
import os
import time
from pathlib import Path

import msgspec

from heatline.agent import capturing, probe
from heatline.profiles.model import NO_STACK, Profile
from heatline.profiles.summary import Summary
from heatline.record import launch, live, native
from heatline.record.attachment import Attachment
from heatline.record.process.watching import Watch
from heatline.record.runfolder import RunFolder
from heatline.rewrite import spots
from heatline.rewrite.verify.folder import CheckFolder

_INTERVAL_S = 0.2
_REST = 10  # times as long as reading the profile took


class Capturing(Attachment):
    name = "Capturing inputs"
    agent = "capturing"

    def __init__(self, check_folder: Path, *, tells_hot_lines: bool = False) -> None:
        self._check_folder = CheckFolder(check_folder)
        self._tells_hot_lines = tells_hot_lines
        self._folder: RunFolder | None = None
        self._due_at = 0.0

    def prepare(self, folder: RunFolder, environment: dict[str, str]) -> None:
        self._folder = folder
        module = f"{probe.PACKAGE}.probe.watching"
        fields = self._check_folder.path, self._check_folder.packages, module, native.library_for_programs()
        (launch.boot_folder(folder) / capturing.FOLDER_FILE).write_bytes(os.fsencode("\0".join(map(str, fields))))

    def follow(self, watch: Watch) -> None:
        if self._tells_hot_lines:
            watch.every(_INTERVAL_S, lambda: self._tell_hot_lines(watch), "Finding hot lines while the program ran")

    def so_far(self, folder: RunFolder, profile: Profile) -> Profile:
        """The time that the probe takes is not the program's."""
        prefix = f"{self._check_folder.packages.as_posix()}/"
        probe_stacks: set[int] = set()
        for index, stack in enumerate(profile.stacks):
            if index != NO_STACK:
                file = profile.functions[profile.frames[stack.frame].function].file
                probe_stacks |= {index} if stack.parent in probe_stacks or file.startswith(prefix) else set()
        processes = [
            msgspec.structs.replace(
                each, samples=[sample for sample in each.samples if sample.stack not in probe_stacks]
            )
            for each in profile.processes
        ]
        return msgspec.structs.replace(profile, processes=processes)

    def _tell_hot_lines(self, watch: Watch) -> None:
        if (start := time.monotonic()) < self._due_at or not self._folder or not self._folder.journals():
            return
        profile = live.profile_so_far(self._folder, watch.plan, watch.so_far(), watch.sources)
        summary = Summary(self.so_far(self._folder, profile))
        lines: dict[str, list[int]] = collections.defaultdict(list)
        for row in summary.lines:
            lines[row.file] += [row.line] * ((row.total_s or row.cpu_s) >= spots.least_hot_seconds(summary))
        self._check_folder.tell_hot(lines)
        self._due_at = start + _REST * (time.monotonic() - start)
