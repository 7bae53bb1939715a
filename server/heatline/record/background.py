"""A run whose owner is another process, as a front end with work of its own starts, follows and stops it."""

import asyncio
import contextlib
import os
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from heatline.errors import HeatlineError
from heatline.present.words import command_line
from heatline.profiles import files
from heatline.profiles.model import Profile, Scope
from heatline.profiles.paths import real_path
from heatline.record import destination, handover, interpreter
from heatline.record.options import RunOptions
from heatline.record.process.processes import is_alive
from heatline.record.runfolder import RunFolder, Status

_POLL_S = 0.04
_POLL_WHILE_FINISHING_S = 0.01
_START_WITHIN_S = 120
# On Windows a run is stopped with Ctrl-C, which reaches every process of its console.
_OWN_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)


class BackgroundRun:
    def __init__(self, options: RunOptions, cwd: Path, environment: dict[str, str | None]) -> None:
        """The options count over the project's settings, and the environment over that in which `command` is started.

        The profile is saved under the options' root. That of a run which captures inputs is not kept.
        """
        program = options.program
        self.title = os.path.basename(program.target) if program.kind == "script" else program.label
        output = destination.default_path(program.stem, Path(options.root or cwd))
        self.profile_path = destination.path_for(program.label, Scope(roots=(real_path(program.target),)), output)
        """Where its profile is expected and, once it has ended, where that is."""
        self.output_path: Path | None = None
        """Where the program's output goes, if it has no terminal."""
        self._output_file = self.profile_path.with_suffix(".out")
        self.exit_code: int | None = None
        self.stopped = self._exited = False
        self._snapshot: Profile | None = None
        self._folder = RunFolder.create()
        self.id = self._folder.path.name
        if options.capture_into:
            self.profile_path = output = self._folder.path / self.profile_path.name
        own = msgspec.structs.replace(options, output=str(output), is_output_named=False, off=False)
        try:
            self._folder.write(handover.FILE, handover.Handover(own, str(cwd), environment))
            self._folder.request_pause(options.off)  # not left to the owner, since it may be resumed before that starts
        except OSError as error:
            self._folder.remove()
            problem = f"cannot write to {self._folder.path}: {error.strerror}"
            raise HeatlineError("cannot-write", problem, "free some space") from error
        self.command = [*interpreter.OWN_COMMAND, "run", "--run-folder", str(self._folder.path)]

    def start_without_terminal(self) -> None:
        """Start the command here, away from the standard input and output of this process."""
        self.output_path = self._output_file
        try:
            files.make_folder(self.output_path.parent)
            self.output_path.touch()
            self.output_path.chmod(0o600)  # a traceback quotes the source
            with self.output_path.open("wb") as output:
                process = subprocess.Popen(
                    self.command,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                    creationflags=_OWN_CONSOLE,
                )
        except OSError as error:
            self._folder.remove()
            raise HeatlineError(
                "cannot-write", f"cannot write to {self.output_path}: {error.strerror}", "make that folder writable"
            ) from error

        def reap() -> None:
            process.wait()
            self.note_exit()

        threading.Thread(target=reap, daemon=True).start()

    def stop(self) -> None:
        self.stopped = True
        with contextlib.suppress(FileNotFoundError):
            self._folder.request("stop")
            (self._folder.path / handover.FILE).unlink()
            self._exited = True  # that file was still there, so nothing has started, and now nothing can

    def kill(self) -> None:
        self.stop()
        with contextlib.suppress(FileNotFoundError):  # the run has just ended
            self._folder.request("kill")

    @property
    def is_paused(self) -> bool:
        return self._folder.pause_switch.is_paused

    def pause(self, paused: bool) -> None:
        with contextlib.suppress(FileNotFoundError):  # the run has just ended
            self._folder.request_pause(paused)

    def snapshot(self) -> Profile | None:
        from heatline.record import live  # it loads the recorder's parts, which showing a profile does not need

        self._snapshot = live.snapshot(self._folder, self._snapshot)
        return self._snapshot

    def note_exit(self) -> None:
        """The command has ended, or could not be started."""
        self._exited = True

    async def wait(self, on_status: Callable[[Status], None]) -> bool:
        """True once the profile is written, False if the run was stopped before it began."""
        deadline = time.monotonic() + _START_WITHIN_S
        status = None
        while True:
            # Liveness comes first: an owner that ends between the two checks has written its last status.
            gone = not is_alive(status.owner_pid) if status else self._exited or time.monotonic() > deadline
            before, status = status, self._folder.read_status()
            failure = HeatlineError(*status.failure) if status and status.failure else None
            if status and status.keeps_journals:
                return await asyncio.to_thread(self._recover, failure)
            if status and status.is_settled:
                self._folder.remove()
                if failure:
                    raise failure
                self.exit_code, self.profile_path = status.exit_code, Path(os.fsdecode(status.saved_as or b""))
                return True
            if status and status != before:
                on_status(status)
            elif gone and before:
                return await asyncio.to_thread(self._recover)
            elif gone:
                self._folder.remove()
                if self.stopped:
                    return False
                remedy = f"see {self.output_path or 'its terminal'} for the cause"
                raise HeatlineError("cannot-start", "the profiler did not start", remedy)
            await asyncio.sleep(_POLL_WHILE_FINISHING_S if status and status.state == "finishing" else _POLL_S)

    def _recover(self, failure: HeatlineError | None = None) -> bool:
        """The owner was killed or has failed, but the journals are still in the folder."""
        from heatline.record.recovery import recover_folder  # it loads the recorder's parts, which only this path needs

        if self._folder.path.exists() and not self._folder.journals():
            self._folder.remove()
            problem = f"the profiler was killed before it recorded {self.title}"
            raise failure or HeatlineError("profiler-killed", problem, "profile it again")
        try:
            self.profile_path = recover_folder(self._folder) or self.profile_path
        except Exception as error:
            problem = f"the profiler was killed, and its run was not saved: {error}"
            raise failure or HeatlineError("profiler-killed", problem) from error
        if self._folder.path.exists():
            raise HeatlineError(
                "profiler-killed",
                f"the profiler was killed, and {self.title} is still running",
                f"when it has ended, `heatline report {command_line([str(self.profile_path)])}` recovers its profile",
            )
        return True
