"""The private folder that holds the probe and the captured inputs. It is deleted when the search ends."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import msgspec

from heatline import temporary
from heatline.agent import probe, shipping
from heatline.errors import HeatlineError


@dataclass(frozen=True)
class CheckFolder:
    path: Path

    @classmethod
    @contextlib.contextmanager
    def create(cls) -> Iterator["CheckFolder"]:
        with contextlib.ExitStack() as stack:
            try:
                _remove_abandoned()
                folder = cls(temporary.create("check").resolve())
                stack.callback(shutil.rmtree, folder.path, ignore_errors=True)
                stack.enter_context(temporary.lock(folder.path))
                folder._fill()
            except OSError as error:
                raise HeatlineError(
                    "bad-temporary-folder",
                    f"cannot fill a temporary folder: {error}",
                    f"point {temporary.VARIABLE} at one with room",
                ) from error
            yield folder

    @property
    def packages(self) -> Path:
        return self.path / probe.PACKAGES_FOLDER

    @property
    def captures(self) -> Path:
        return self.path / probe.CAPTURES_FOLDER

    def library_file(self) -> str | None:
        file = self.path / probe.LIBRARY_FILE
        return os.fsdecode(file.read_bytes()) if file.exists() else None

    def watch(self, targets: Mapping[str, Iterable[int]] | None, *, with_plain_statements: bool) -> None:
        """`targets` are the main lines of the regions to capture, by file. With None, any may turn out to be hot."""
        wanted = {"targets": targets, "with_plain_statements": with_plain_statements}
        (self.path / probe.WATCH_FILE).write_bytes(msgspec.json.encode(wanted))

    def check_intact(self) -> None:
        if not (self.path / probe.WATCH_FILE).exists():
            raise HeatlineError(
                "captures-missing",
                "the captured inputs were deleted while the program ran",
                f"have it leave {self.path.parent} as it is",
            )

    def tell_hot(self, lines: Mapping[str, Iterable[tuple[int, float]]]) -> None:
        """By file, each line with its time. A region is hot if those of its lines add up to 1."""
        draft = self.path / f"{probe.HOT_FILE}.tmp"
        draft.write_bytes(msgspec.json.encode(lines))
        with contextlib.suppress(PermissionError):  # on Windows, while the program reads the last one
            draft.replace(self.path / probe.HOT_FILE)

    def _fill(self) -> None:
        self.captures.mkdir()
        # Without their modes, since Windows deletes no file that is read-only.
        (pickler := self.packages / probe.PICKLER_PACKAGE).joinpath("__pycache__").mkdir(parents=True)
        for file in Path(import_module("cloudpickle").__path__[0]).glob("*.py"):
            shipping.copy_module(str(file), str(pickler / file.name))
        shipping.copy(["probe"], self.packages / probe.PACKAGE)


def _remove_abandoned() -> None:
    """A search that was killed leaves the program's data behind. An empty folder may not have been locked yet."""
    for path in temporary.existing("check"):
        with contextlib.suppress(OSError):
            if any(path.iterdir()) and not temporary.has_owner(path):
                shutil.rmtree(path)
