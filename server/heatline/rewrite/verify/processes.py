"""Start a process that hears none of the terminal's signals, and that ends with all that it has started."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil

if sys.platform == "win32":
    from heatline.agent.probe.windows import Job

    _CREATE_SUSPENDED = 0x4

    @contextlib.contextmanager
    def started(command: Sequence[str], **options: Any) -> Iterator[psutil.Popen]:
        """It has a hidden console of its own. With none, a virtual environment's launcher would open a window."""
        options["env"] = {name.upper(): value for name, value in options["env"].items()}  # or one could come twice
        flags = subprocess.CREATE_NO_WINDOW | _CREATE_SUSPENDED
        process, job = psutil.Popen(command, stdin=subprocess.DEVNULL, creationflags=flags, **options), Job()
        try:
            job.add(process.pid)
            process.resume()
            yield process
        finally:
            job.end()
            with contextlib.suppress(psutil.Error):  # in case it could not join the job
                process.kill()
            process.wait()
else:

    @contextlib.contextmanager
    def started(command: Sequence[str], **options: Any) -> Iterator[psutil.Popen]:
        process = psutil.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True, **options)
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS refuses if only zombies are left
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def with_temporary_folder(environment: Mapping[str, str], folder: str | Path) -> dict[str, str]:
    return {**environment, **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder))}
