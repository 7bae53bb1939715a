"""The private folder through which a run's owner, its recorders and a front end talk."""

import contextlib
import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from heatline import temporary
from heatline.errors import HeatlineError
from heatline.record.pausing import PauseSwitch

BOOT_FOLDER = "heatline-boot"  # in a run folder, and on the PYTHONPATH of each process that it records
_LEFT_OVER = "left-over"
_ATTEMPTS_WHILE_SHARED = 200 if sys.platform == "win32" else 0

T = TypeVar("T")


class Status(msgspec.Struct, kw_only=True):
    """How the run is going, as last written by its owner."""

    state: Literal["running", "finishing", "done", "failed"]
    owner_pid: int = msgspec.field(default_factory=os.getpid)
    elapsed_s: float = 0
    cpu_s: float | None = None
    resident_bytes: int | None = None
    paused: bool = False
    exit_code: int | None = None  # when done
    saved_as: bytes | None = None  # when done
    failure: tuple[str, str, str] | None = None  # when failed: the error's code, problem and remedy
    keeps_journals: bool = False  # when failed: they were not saved, so the folder must stay

    @property
    def is_settled(self) -> bool:
        """Whether the folder holds nothing that would be missed."""
        return self.state in ("done", "failed") and not self.keeps_journals


class RunFolder(msgspec.Struct, frozen=True):
    path: Path

    @classmethod
    def create(cls) -> "RunFolder":
        try:
            return cls(temporary.create("run"))
        except OSError as error:
            remedy = f"point {temporary.VARIABLE} at a writable one"
            raise HeatlineError("bad-temporary-folder", f"cannot make a temporary folder: {error}", remedy) from error

    @classmethod
    def existing(cls) -> list["RunFolder"]:
        """This user's run folders, the newest first."""
        return [cls(path) for path in temporary.existing("run")]

    def has_owner(self) -> bool:
        return temporary.has_owner(self.path)

    def journals(self) -> list[Path]:
        return self.files(".journal")

    def files(self, suffix: str) -> list[Path]:
        """Those of one kind that recorded processes have written. Each name begins with a process id."""
        try:
            names = os.listdir(self.path)  # several times as fast as `glob`, and this is polled
        except FileNotFoundError:
            return []
        return [self.path / name for name in sorted(names) if name.endswith(suffix) and name[0].isdigit()]

    def read_status(self) -> Status | None:
        """None until the owner has started."""
        try:
            return msgspec.json.decode(_when_free((self.path / "status.json").read_bytes), type=Status)
        except FileNotFoundError:
            return None

    def write_status(self, status: Status) -> None:
        with contextlib.suppress(OSError):  # a full disk must not end the run
            self.write("status.json", status)

    def request(self, action: Literal["stop", "kill"]) -> None:
        """Ask the owner to end the recording, and to save the profile so far."""
        (self.path / action).touch()

    def is_requested(self, action: Literal["stop", "kill"]) -> bool:
        return (self.path / action).exists()

    @property
    def pause_switch(self) -> PauseSwitch:
        return PauseSwitch(self.path / "pause")

    def request_pause(self, paused: bool) -> None:
        """It takes effect at once, in every process of the run."""
        self.pause_switch.set(paused)

    def write(self, name: str, content: msgspec.Struct) -> None:
        """Replace a file in one step, so that readers never see half of it."""
        draft = self.path / f"{name}.tmp"
        draft.write_bytes(msgspec.json.encode(content))
        _when_free(lambda: draft.replace(self.path / name))

    def read(self, name: str, kind: type[T]) -> T | None:
        try:
            return msgspec.json.decode((self.path / name).read_bytes(), type=kind)
        except (OSError, msgspec.DecodeError):
            return None

    def remove(self) -> None:
        """On Windows, a file stays while a process has it mapped. A later run then removes what is left."""
        shutil.rmtree(self.path, ignore_errors=True)
        if sys.platform == "win32":
            with contextlib.suppress(OSError):
                left = [path for path in temporary.existing("run") if (path / _LEFT_OVER).exists()]
                for path in left:
                    shutil.rmtree(path, ignore_errors=True)
                for path in filter(Path.exists, [self.path, *left]):
                    (path / _LEFT_OVER).touch()


def _when_free(action: Callable[[], T]) -> T:
    """On Windows a file cannot be replaced while it is being read, nor read while it is being replaced."""
    for _ in range(_ATTEMPTS_WHILE_SHARED):
        with contextlib.suppress(PermissionError):
            return action()
        time.sleep(0.005)
    return action()
