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
        self.notices: Sequence[Notice] = ()
        self._spares_stdout, self._has_job_control, self._written_later = spares_stdout, has_job_control, written_later

    def prepare(self, options: RunOptions, folder: RunFolder, settings: dict[str, str], parts: Sequence[str]) -> None:
        options.program.check()
        if os.pathsep in os.path.abspath(folder.path):
            problem = f"the run folder {folder.path} has {os.pathsep!r} in its path"
            raise HeatlineError("bad-temporary-folder", problem, f"set {temporary.VARIABLE} to another")
        python = interpreter.inspect(interpreter.choose(options.python))
        chosen, obstacle = recorders.choose(options, python)
        if obstacle:
            self.notices = [Notice(obstacle.code, f"{str(obstacle)[0].upper()}{str(obstacle)[1:]}.")]
        self._command = [python.path, *options.program.interpreter_arguments()]
        self._environment = _environment_with(boot.fill(folder, settings | chosen, parts))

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
    """The one that this process was given, with one more PYTHONPATH entry."""
    environment = dict(os.environ)
    # In the C locale Python sets LC_CTYPE for itself, and a child that inherited it would not enter UTF-8 mode.
    with contextlib.suppress(OSError):
        entries = Path("/proc/self/environ").read_bytes().split(b"\0")
        environment.pop("LC_CTYPE", None)
        for entry in entries:
            if entry.startswith(b"LC_CTYPE="):
                environment["LC_CTYPE"] = os.fsdecode(entry.partition(b"=")[2])
    inherited = environment["PYTHONPATH"].split(os.pathsep) if environment.get("PYTHONPATH") else []
    # A run inside another run belongs to the inner one.
    kept = [entry for entry in inherited if os.path.basename(entry) != BOOT_FOLDER]
    return environment | {"PYTHONPATH": os.pathsep.join([boot_folder, *kept])}
