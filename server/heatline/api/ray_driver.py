"""`heatline.profile_ray()`: record a Ray job from inside its driver, where nothing can be put before `python`."""

import atexit
import contextlib
import importlib.util
import os
import sys
import time
from pathlib import Path
from typing import Any

import msgspec

from heatline.agent import imports, ray_driver, recorder
from heatline.errors import HeatlineError
from heatline.present.units import printable
from heatline.profiles import storage
from heatline.record import destination, launch, native, run
from heatline.record.attached import Attached
from heatline.record.journal.collect import PLAN_FILE, Ending, collect
from heatline.record.program import Program
from heatline.record.ray_job import RayJob
from heatline.record.runfolder import RunFolder


def profile_ray(output: str | os.PathLike[str] | None = None, *, cpu_only: bool = False, quiet: bool = False) -> None:
    """Record this process from now on, and the tasks and actors that it starts. Call it before `ray.init`.

    When the process ends, the profile is saved, by default as `.heatline/SCRIPT.heatline`, and a report is printed
    on stderr. If nothing can be recorded here, one line says why and the job runs as usual.
    """
    if (ray := sys.modules.get("ray")) and ray.is_initialized():
        raise HeatlineError(
            "ray-connected", "Ray is already connected", "call heatline.profile_ray() before ray.init()"
        )
    script = getattr(sys.modules["__main__"], "__file__", "")
    program = Program("script", script) if os.path.isfile(script) else Program("module", "python")
    path = Path(output or destination.default_path(program.stem)).absolute()
    try:
        _Recording(
            run.Request(program=program, output=path, is_output_named=bool(output), with_memory=not cpu_only), quiet
        )
    except (HeatlineError, OSError) as error:
        print(f"heatline: profile_ray() records nothing: {error}", file=sys.stderr)


class _Recording:
    def __init__(self, request: run.Request, quiet: bool) -> None:
        if sys.platform == "linux" and native.LIBRARY.name in Path("/proc/self/maps").read_text(errors="replace"):
            raise HeatlineError(
                "already-recording",
                "this process is being recorded already",
                "`heatline run --ray` takes the call's place",
            )
        native.supported_pythons()  # it says why, if there is no recorder
        storage.check_writable(request.output)
        self._quiet = quiet
        self._folder, self._attached = RunFolder.create(), Attached([RayJob()])
        self._ownership = contextlib.ExitStack()
        self._ownership.enter_context(self._folder.owned())
        self._folder.pause_switch.create()
        self._attached.prepare(self._folder, launch.prepare(self._folder, with_memory=request.with_memory))
        self._plan = run.make_plan(request, self._folder)
        self._plan.pid = os.getpid()
        self._folder.write(PLAN_FILE, msgspec.json.encode(self._plan))

        boot_folder = str(launch.boot_folder(self._folder))
        atexit.register(self._save)  # the first to be registered runs last
        recorder.record_until_exit(boot_folder)
        atexit.register(_private_copy_of_driver().start(boot_folder, imports.when_imported).finish)

    def _save(self) -> None:
        if os.getpid() != self._plan.pid:
            return
        has_failed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
        ending = Ending((time.monotonic_ns() - self._plan.started_ns) / 1e9, int(has_failed))
        with self._ownership:
            profile = self._attached.finish(self._folder, collect(self._folder, self._plan, ending))
            profile.exit_code = 1 if has_failed else None  # what `sys.exit` was given cannot be seen from here
            profile.warnings = list(map(printable, profile.warnings))
            try:
                path = destination.save(profile, self._plan.output_path, is_named=self._plan.is_output_named)
            except HeatlineError as error:
                print(f"heatline: {error}", file=sys.stderr)
                if isinstance(error, destination.SavedElsewhere):
                    self._folder.remove()
                return
            self._folder.remove()
        if not self._quiet:
            from heatline.profiles.summary import Summary
            from heatline.report import terminal

            terminal.print_report(Summary(profile), sys.stderr, saved_as=path)


def _private_copy_of_driver() -> Any:
    """Ray sends a function's code only if its module cannot be imported. Else it expects the nodes to have that."""
    spec = importlib.util.spec_from_file_location("_heatline_ray_driver", ray_driver.__file__)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
