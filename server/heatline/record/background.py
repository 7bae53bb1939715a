"""One run of `heatline run`, from its command line to its last status."""

import asyncio
import contextlib
import os
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
import psutil

from heatline.errors import HeatlineError
from heatline.lsp.messages import PreparedRun, RunRequest
from heatline.lsp.programs import tools_folder, working_directory
from heatline.profiles import files
from heatline.profiles.model import Profile, Scope
from heatline.profiles.paths import real_path
from heatline.record import destination
from heatline.record.program import Program
from heatline.record.runfolder import RunFolder, Status

# The flags keep the working directory and the program's PYTHONPATH from shadowing Heatline's own modules.
_OWN_PYTHON = (sys.executable, "-P", "-E")
_LAUNCH_FILE = "launch.json"
_POLL_S = 0.04
_POLL_WHILE_FINISHING_S = 0.01
_START_WITHIN_S = 120
# On Windows a run is stopped with Ctrl-C, which reaches every process of its console.
_OWN_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)


class Run:
    def __init__(self, request: RunRequest, root: Path, check_folder: Path | None = None) -> None:
        """With a `check_folder`, it captures inputs for the optimiser, and its profile is not kept."""
        self.request = request
        self._check_folder = check_folder
        cwd = working_directory(request, root)
        self.title = Path(request.script).name if request.script else f"-m {request.module}"
        program = (
            Program("script", str(cwd / request.script)) if request.script else Program("module", str(request.module))
        )
        self._default_path = destination.default_path(program.stem, root)
        scope = Scope(roots=(real_path(program.target),))
        self.profile_path = destination.path_for(program.label, scope, self._default_path)
        """Where its profile is expected and, once it has ended, where that is."""
        self.output_path: Path | None = None
        """Where the program's output goes, if it has no terminal."""
        self._output_file = self.profile_path.with_suffix(".out")
        self.exit_code: int | None = None
        self.stopped = False
        self._exited = False
        self._snapshot: Profile | None = None
        self._folder = RunFolder.create()
        self.id = self._folder.path.name
        if check_folder:
            self.profile_path = self._default_path = self._folder.path / self.profile_path.name
        launch = {
            "command": self._owner_command(request, root, cwd),
            "cwd": str(cwd),
            "env": request.env,
            "tools": tools_folder(cwd / request.python) if request.python else None,
        }
        self._launch_file = self._folder.path / _LAUNCH_FILE
        try:
            self._folder.write(_LAUNCH_FILE, msgspec.json.encode(launch))
            self._folder.request_pause(request.start_paused)
        except OSError as error:
            self._folder.remove()
            raise HeatlineError(
                "cannot-write", f"cannot write to {self._folder.path}: {error.strerror}", "free some space"
            ) from error
        self.command = [*_OWN_PYTHON, "-m", "heatline.lsp.launcher", str(self._launch_file)]

    @property
    def prepared(self) -> PreparedRun:
        return PreparedRun(self.id, self.title, self.command, str(self.profile_path))

    def start_without_terminal(self) -> None:
        """Start the command here, away from the standard input and output that LSP uses."""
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
            self._folder.request_stop()
            self._launch_file.unlink()
            self._exited = True  # the launch file was still there, so nothing has started, and now nothing can

    def kill(self) -> None:
        self.stop()
        with contextlib.suppress(FileNotFoundError):  # the run has just ended
            self._folder.request_kill()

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
            gone = not _is_alive(status.owner_pid) if status else self._exited or time.monotonic() > deadline
            before, status = status, self._folder.read_status()
            if status and status.keeps_journals:
                return await asyncio.to_thread(self._recover, status.error)
            if status and status.is_settled:
                self._folder.remove()
                if status.state == "failed":
                    raise HeatlineError("run-failed", status.error or "the run failed")
                self.exit_code, self.profile_path = status.exit_code, Path(os.fsdecode(status.saved_as or b""))
                return True
            if status and status != before:
                on_status(status)
            elif gone:
                return await asyncio.to_thread(self._recover) if before else self._give_up()
            await asyncio.sleep(_POLL_WHILE_FINISHING_S if status and status.state == "finishing" else _POLL_S)

    def _recover(self, failure: str | None = None) -> bool:
        """The owner was killed or has failed, but the journals are still in the folder."""
        from heatline.record.recovery import recover_folder  # it loads the recorder's parts, which only this path needs

        if self._folder.path.exists() and not self._folder.journals():
            self._folder.remove()
            raise HeatlineError(
                "profiler-killed",
                failure or f"the profiler was killed before it recorded {self.title}; profile it again",
            )
        try:
            self.profile_path = recover_folder(self._folder) or self.profile_path
        except Exception as error:
            raise HeatlineError(
                "profiler-killed", failure or f"the profiler was killed, and its run was not saved: {error}"
            ) from error
        if self._folder.path.exists():
            raise HeatlineError(
                "profiler-killed",
                f"the profiler was killed, and {self.title} is still running",
                f"when it has ended, `heatline report {shlex.quote(str(self.profile_path))}` recovers its profile",
            )
        return True

    def _give_up(self) -> bool:
        self._folder.remove()
        if self.stopped:
            return False
        raise HeatlineError(
            "cannot-start", "the profiler did not start", f"see {self.output_path or 'its terminal'} for the cause"
        )

    def _owner_command(self, request: RunRequest, root: Path, cwd: Path) -> list[str]:
        command = [*_OWN_PYTHON, "-m", "heatline", "run", "-q", "--run-folder", str(self._folder.path)]
        command += ["--root", str(root), "-o", str(self._default_path)]
        command += ["--python", request.python] if request.python else []
        if self._check_folder:
            command += ["--capture-into", str(self._check_folder), "--cpu-only", "--no-gpu"]
        else:
            command += ["--unnamed"] + ["--cpu-only"] * request.cpu_only + ["--profile-all"] * request.profile_all
            command += ["--trace"] * request.trace + ["--ray"] * request.ray + ["--variables"] * request.variables
            command += [f"--profile-only={part}" for part in request.profile_only]
            command += [f"--profile-exclude={part}" for part in request.profile_exclude]
        # An absolute path cannot be taken for an option.
        command += [str(cwd / request.script)] if request.script else ["-m", str(request.module)]
        return [*command, *request.args]


def _is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
