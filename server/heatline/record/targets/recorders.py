"""Choose between the native recorder and the portable one, and work out their settings."""

import math
import time

from heatline.agent import recorder
from heatline.errors import HeatlineError
from heatline.record import native
from heatline.record.interpreter import Interpreter
from heatline.record.options import RunOptions


def native_obstacle(python: Interpreter) -> HeatlineError | None:
    """Why the native recorder cannot run in `python`; None if it can."""
    try:
        known = native.supported_pythons()
    except HeatlineError as error:
        return error
    remedy = f"choose another with --python: it knows 64-bit CPython {', '.join(known)}"
    if python.implementation != "cpython" or python.version not in known:
        problem = f"the native recorder does not know {python.title} ({python.path})"
    elif not python.is_64_bit:
        problem = f"the native recorder does not know 32-bit Python ({python.path})"
    elif not python.has_ctypes:
        problem = f"{python.path} was built without ctypes, which loads the native recorder"
        remedy = "choose another with --python"
    else:
        return None
    return HeatlineError("no-native-recorder", problem, remedy)


def choose(options: RunOptions, python: Interpreter) -> tuple[dict[str, str], HeatlineError | None]:
    """The agent's settings, and why if they name the portable recorder unasked."""
    obstacle = None if options.recorder == "portable" else native_obstacle(python)
    if obstacle and options.recorder == "native":
        raise obstacle
    choice = "portable" if obstacle else options.recorder  # "auto" stays, for children in other Pythons
    window = options.allocation_sampling_window
    settings = {
        "recorder": choice,
        "library": native.library_for_programs(),
        "owner_epoch_ns": time.time_ns() - time.monotonic_ns(),
        "seccomp": recorder.seccomp_state(),
        "with_memory": int(not options.cpu_only),
        "with_gpu": int(not (options.no_gpu or options.is_traced)),  # CUPTI serves one profiler at a time
        "sandbox_allows_copy": int(choice != "portable" and native.is_sandboxed() and native.can_copy_memory()),
        "cpu_interval_ms": round((options.cpu_sampling_rate or 0) * 1000),
        "allocation_interval_bytes": 1 << round(math.log2(window)) if window else 0,
    }
    return {name: str(value) for name, value in settings.items()}, obstacle
