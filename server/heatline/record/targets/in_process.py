"""The owner's own process."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from heatline.agent import recorder, shipping
from heatline.errors import HeatlineError, Notice
from heatline.record import interpreter, native
from heatline.record.options import RunOptions
from heatline.record.runfolder import RunFolder
from heatline.record.targets import boot, recorders


class InProcess:
    """One serves all of a process's sessions, one after another, because only its recorder follows forks."""

    def __init__(self) -> None:
        self.pid: int | None = None
        self.exit_status: int | None = None
        self.notices: Sequence[Notice] = ()
        self._recorder: Any = None
        self._finishers: list[Callable[[], None] | None] = []
        self._is_recording = False

    def prepare(self, options: RunOptions, folder: RunFolder, settings: dict[str, str], parts: Sequence[str]) -> None:
        self.pid, self._folder = os.getpid(), folder
        if self._recorder and not isinstance(self._recorder, recorder.Recorder):  # it stays, and so does the reason
            chosen = recorders.choose(replace(options, recorder="portable"), interpreter.own())[0]
        else:
            asked = replace(options, recorder="native") if self._recorder else options  # it has been tested
            chosen, self.notices = recorders.choose(asked, interpreter.own(recorder.plain_python()))
        self._settings = settings | chosen
        if parts:  # a block has none, and must start quickly
            self._settings = recorder.read_settings(boot.fill(folder, self._settings, parts))

    def start(self) -> None:
        settings = self._settings
        modules = shipping.archive(settings["agent_folder"]) if settings["plugins"] else {}
        agents = [shipping.load(modules, name) for name in settings["plugins"].split()]
        chosen = self._recorder or _new_recorder(settings)
        try:
            chosen.start(str(self._folder.path), recorder.options_in(settings))
        except recorder.RecorderError as error:
            raise HeatlineError("cannot-start", str(error)) from error
        if self._recorder is None:
            self._recorder = chosen
            chosen.follow_forks()
        self._is_recording, self._finishers = True, [agent.start(settings) for agent in agents]

    def wait(self, timeout_s: float) -> bool:
        """The caller is the program, so nothing can change while it waits."""
        return not self._is_recording

    def stop(self) -> None:
        try:
            for finish in filter(None, self._finishers):
                finish()
        finally:
            self._recorder.stop(recorder.describe_outcome())
            self._is_recording, self._finishers = False, []

    def kill(self, pids: Iterable[int]) -> None:
        self.stop()


def check_native_recorder() -> None:
    """Raises HeatlineError if there is none, or if it may be in use."""
    if sys.platform != "linux":
        raise HeatlineError("no-native-recorder", "Ray's workers can be recorded only on Linux")
    if native.LIBRARY.name in Path("/proc/self/maps").read_text(errors="replace"):
        remedy = "`heatline run --ray` takes the call's place"
        raise HeatlineError("already-recording", "this process is being recorded already", remedy)
    native.supported_pythons()


def _new_recorder(settings: dict[str, str]) -> Any:
    if settings["recorder"] != "portable":
        return recorder.Recorder(settings["library"])
    from heatline.agent.portable import PortableRecorder

    return PortableRecorder()
