"""`heatline.profile_ray()`: record a Ray job from inside its driver, where nothing can be put before `python`."""

import atexit
import os
import sys
from pathlib import Path

from heatline.errors import HeatlineError
from heatline.record import destination
from heatline.record.options import Program, RunOptions
from heatline.record.plugins.ray import RayJob
from heatline.record.session import Session
from heatline.record.targets import in_process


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
    options = RunOptions(program=program, output=str(path), is_output_named=bool(output), cpu_only=cpu_only)
    target = in_process.InProcess()
    try:
        in_process.check_native_recorder()
        atexit.register(_save, Session(options, target, [RayJob()]), target, quiet)
    except (HeatlineError, OSError) as error:
        print(f"heatline: profile_ray() records nothing: {error}", file=sys.stderr)


def _save(session: Session, target: in_process.InProcess, quiet: bool) -> None:
    target.stop()
    if os.getpid() != target.pid:
        return
    if hasattr(sys, "last_value") and not hasattr(sys, "ps1"):
        target.exit_status = 1  # of an uncaught error; what `sys.exit` was given cannot be seen from here
    try:
        profile, path = session.finish()
    except HeatlineError as error:
        print(f"heatline: {error}", file=sys.stderr)
        return
    if not quiet:
        from heatline.profiles.summary import Summary
        from heatline.report import terminal

        terminal.print_report(Summary(profile), sys.stderr, saved_as=path)
