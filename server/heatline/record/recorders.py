"""Choose between the native recorder and the portable one, and work out their options."""

import math
from typing import TYPE_CHECKING, Literal, NamedTuple

from heatline.agent import recorder
from heatline.errors import HeatlineError
from heatline.record import interpreter, native
from heatline.record.interpreter import Interpreter

if TYPE_CHECKING:
    from heatline.agent.portable import PortableRecorder

Choice = Literal["auto", "native", "portable"]


class Rates(NamedTuple):
    """How far apart samples are. 0 leaves it to the recorder."""

    cpu_ms: int = 0
    allocation_bytes: int = 0  # taken to the nearest power of two


def native_obstacle(python: Interpreter) -> str | None:
    """Why the native recorder cannot run in `python`, and what to do about it; None if it can."""
    try:
        known = native.supported_pythons()
    except HeatlineError as error:
        return str(error)
    remedy = f"choose another with --python: it knows 64-bit CPython {', '.join(known)}"
    if python.implementation != "cpython" or python.version not in known:
        return f"the native recorder does not know {python.title} ({python.path}); {remedy}"
    if not python.is_64_bit:
        return f"the native recorder does not know 32-bit Python ({python.path}); {remedy}"
    if not python.has_ctypes:
        return f"{python.path} was built without ctypes, which loads the native recorder; choose another with --python"
    return None


def settle(choice: Choice, python: Interpreter) -> tuple[Choice, str | None]:
    """The choice for a run, and why if that is "portable" unasked. "auto" stays, for children in other Pythons."""
    obstacle = None if choice == "portable" else native_obstacle(python)
    if obstacle and choice == "native":
        raise HeatlineError("no-native-recorder", obstacle)
    return "portable" if obstacle else choice, obstacle


def options(choice: Choice, *, with_memory: bool, with_gpu: bool = True, rates: Rates = Rates()) -> int:
    bits = recorder.WITH_MEMORY * with_memory | recorder.WITHOUT_GPU * (not with_gpu)
    if choice != "portable" and native.is_sandboxed() and native.capabilities().fast_reads:
        bits |= recorder.SANDBOX_ALLOWS_COPY
    window_bits = round(math.log2(rates.allocation_bytes or 1))
    return bits | window_bits << recorder.WINDOW_SHIFT | rates.cpu_ms << recorder.INTERVAL_SHIFT


def for_this_interpreter(
    choice: Choice = "auto", *, with_memory: bool = True
) -> "tuple[recorder.Recorder | PortableRecorder, int]":
    """The best recorder, and the options to start it with."""
    choice, _ = settle(choice, interpreter.own())
    bits = options(choice, with_memory=with_memory)
    if choice == "portable":
        from heatline.agent.portable import PortableRecorder

        return PortableRecorder(), bits
    return recorder.Recorder(str(native.library_for_programs())), bits
