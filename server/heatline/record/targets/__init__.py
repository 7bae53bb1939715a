"""What a session records: a program that it has `launched`, or its own process (`in_process`)."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from heatline.errors import Notice
from heatline.record.options import RunOptions
from heatline.record.runfolder import RunFolder


class Target(Protocol):
    pid: int | None  # None until it is known
    exit_status: int | None  # negative for a signal; None if the process was not seen to end
    notices: Sequence[Notice]

    def prepare(self, options: RunOptions, folder: RunFolder, settings: dict[str, str], parts: Sequence[str]) -> None:
        """Do what is slow, before the run's clock starts. The plugins ask for these settings and parts of the agent."""

    def start(self) -> None:
        """If it raises, nothing is being recorded."""

    def wait(self, timeout_s: float) -> bool:
        """Whether the recording is over."""

    def stop(self) -> None:
        """Bring the recording to an end. Only the target knows whether its program should end too."""

    def kill(self, pids: Iterable[int]) -> None:
        """As `stop`, but at once. `pids` are the program's living processes."""
