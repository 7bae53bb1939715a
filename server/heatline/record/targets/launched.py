"""A program that the owner starts, in an environment in which its Python starts the recorder by itself."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from heatline import temporary
from heatline.errors import HeatlineError, Notice
from heatline.record import interpreter
from heatline.record.options import RunOptions
from heatline.record.process import descriptors
from heatline.record.process.processes import FinalUsage
from heatline.record.runfolder import BOOT_FOLDER, RunFolder
from heatline.record.targets import boot, recorders

if sys.platform == "linux" and interpreter.own().has_ctypes:
    from heatline.record.process.child import Child
else:
    from heatline.record.process.plain_child import PlainChild as Child  # type: ignore[assignment]


class Launched:
    """From its start on, the owner's signals go to the program."""

    def __init__(
        self, *, spares_stdout: bool = False, has_job_control: bool = True, written_later: Sequence[Path] | None = None
    ) -> None:
        """Given `written_later`, the owner lets go of all other files that the program inherits."""
        self.pid: int | None = None
        self.exit_status: int | None = None
        self.usage: FinalUsage | None = None
        self.notices: Sequence[Notice] = ()
        self._spares_stdout, self._has_job_control, self._written_later = spares_stdout, has_job_control, written_later

    def prepare(self, options: RunOptions, folder: RunFolder, settings: dict[str, str], parts: Sequence[str]) -> None:
        options.program.check()
        if os.pathsep in os.path.abspath(folder.path):
            problem = f"the run folder {folder.path} has {os.pathsep!r} in its path"
            raise HeatlineError("bad-temporary-folder", problem, f"set {temporary.VARIABLE} to another")
        python = interpreter.inspect(interpreter.choose(options.python))
        chosen, self.notices = recorders.choose(options, python)
        self._command = [python.path, *options.program.python_options, *options.program.interpreter_arguments()]
        settings = settings | chosen | {"owner_pid": str(os.getpid())}
        self._environment = _environment_with(boot.fill(folder, settings, parts))

    def start(self) -> None:
        self._child = Child(
            self._command, self._environment, spares_stdout=self._spares_stdout, has_job_control=self._has_job_control
        )
        self.pid = self._child.pid

    def wait(self, timeout_s: float) -> bool:
        kept, self._written_later = self._written_later, None
        if kept is not None:  # not in `start`, which must not fail once the program runs
            descriptors.leave_to_program(but=kept)
        self.exit_status = self._child.wait(timeout_s)
        self.usage = self._child.usage
        return self.exit_status is not None

    def stop(self) -> None:
        self._child.interrupt()

    def kill(self, pids: Iterable[int]) -> None:
        self._child.kill()
        for pid in pids:
            with contextlib.suppress(OSError):
                os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    def accept_signals_again(self) -> bool:
        """Once the profile is saved. Those that came meanwhile were for the program; returns whether Ctrl-C was one."""
        return self._child.accept_signals_again()


def _environment_with(boot_folder: str) -> dict[str, str]:
    inherited = os.environ["PYTHONPATH"].split(os.pathsep) if os.environ.get("PYTHONPATH") else []
    # A run inside another run belongs to the inner one.
    kept = [entry for entry in inherited if os.path.basename(entry) != BOOT_FOLDER]
    return os.environ | {"PYTHONPATH": os.pathsep.join([boot_folder, *kept])}
