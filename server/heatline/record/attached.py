"""Drive a run's attachments, so that the failure of one costs only its own figures."""

import contextlib
from collections.abc import Iterable, Iterator

from heatline.errors import HeatlineError
from heatline.profiles.model import Profile
from heatline.record.attachment import Attachment
from heatline.record.process.watching import Watch
from heatline.record.runfolder import RunFolder


class Attached:
    def __init__(self, attachments: Iterable[Attachment]) -> None:
        self._working = list(attachments)
        self._warnings: list[str] = []

    @property
    def agents(self) -> list[str]:
        return [attachment.agent for attachment in self._working if attachment.agent]

    def prepare(self, folder: RunFolder, environment: dict[str, str]) -> None:
        for attachment in self._working[:]:
            with self._guard(attachment, lets_through=(HeatlineError,)):
                attachment.prepare(folder, environment)

    def follow(self, watch: Watch) -> None:
        for attachment in self._working[:]:
            with self._guard(attachment):
                attachment.follow(watch)

    def so_far(self, folder: RunFolder, profile: Profile) -> Profile:
        for attachment in self._working[:]:
            with self._guard(attachment):
                profile = attachment.so_far(folder, profile)
        return profile

    def finish(self, folder: RunFolder, profile: Profile) -> Profile:
        for attachment in self._working[:]:
            with self._guard(attachment):
                profile = attachment.finish(folder, profile)
        profile.warnings += self._warnings
        return profile

    @contextlib.contextmanager
    def _guard(self, attachment: Attachment, lets_through: tuple[type[Exception], ...] = ()) -> Iterator[None]:
        try:
            yield
        except lets_through:
            raise
        except Exception as error:
            self._working.remove(attachment)
            self._warnings.append(f"{attachment.name} was turned off: {str(error) or type(error).__name__}.")
