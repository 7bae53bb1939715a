"""Put into a profile how its program ended."""

from heatline.agent.recorder import CAUGHT, FIELD_SEPARATOR, NO_MODULE
from heatline.errors import Notice
from heatline.present.units import signal_name
from heatline.present.words import how_it_ended
from heatline.profiles.model import Profile, ProgramError
from heatline.profiles.scope import is_own_code
from heatline.record.journal.assemble import resolve_file

_TEST_STATUSES = {
    ("-m pytest", 1): "Some tests failed",
    ("-m pytest", 2): "The tests could not be collected, or were interrupted",
    ("-m pytest", 4): "The test or option that was asked for does not exist",
    ("-m pytest", 5): "No test was found",
    ("-m unittest", 1): "Some tests failed",
    ("-m unittest", 5): "No test was found",
}
_CRASHES_ON_WINDOWS = {
    0xC0000005: "an access violation",
    0xC000001D: "an illegal instruction",
    0xC0000094: "a division by zero",
    0xC00000FD: "a stack overflow",
    0xC0000374: "a corrupted heap",
    0xC0000409: "an abort",
}


def add_ending(profile: Profile, status: int | None, outcome: str, folder: str, *, was_killed: bool) -> None:
    """`status` is negative for a signal. `outcome` is from `describe_outcome`, in a process that began in `folder`."""
    profile.exit_code = status
    if not status:
        return
    kind, *fields = outcome.split(FIELD_SEPARATOR)
    if status < 0:
        profile.exit_code, profile.signal = 128 - status, signal_name(-status)
    elif fields and not was_killed:
        profile.error = error = _error(profile, fields, folder)
        profile.uncaught_error = None if kind == CAUGHT else str(error)
    ended = f"The program {how_it_ended(profile.exit_code, profile.signal, profile.uncaught_error)}"
    if profile.signal == "SIGINT":
        notice = Notice("program-interrupted", f"{ended}; this is its profile so far.")
    elif was_killed:
        notice = Notice("program-killed", "You killed the program; this is its profile until then.")
    elif profile.signal:
        cause = " The kernel sends it when memory runs out." if profile.signal == "SIGKILL" else ""
        notice = Notice("program-failed", f"{ended}; this is its profile until then.{cause}")
    elif status in _CRASHES_ON_WINDOWS:
        notice = Notice(
            "program-failed",
            f"The program crashed with {_CRASHES_ON_WINDOWS[status]} (0x{status:X}); this is its profile until then.",
        )
    elif kind == NO_MODULE:
        notice = Notice("no-module", f"This Python has no module {profile.program.removeprefix('-m ')} to run.")
    elif not profile.error and (meaning := _TEST_STATUSES.get((profile.program, status))):
        notice = Notice("program-failed", f"{meaning}. {ended}.")
    else:
        notice = Notice("program-failed", f"{ended}, after {profile.error}." if kind == CAUGHT else f"{ended}.")
    profile.set_notices([notice, *profile.notices])


def _error(profile: Profile, fields: list[str], folder: str) -> ProgramError:
    """It is placed on the user's innermost line, which is where they can do something about it."""
    name, *places = fields
    lines = [(resolve_file(folder, file), int(line)) for file, line in zip(places[::2], places[1::2], strict=False)]
    own = [(file, line) for file, line in lines if is_own_code(profile.scope, file)]
    return ProgramError(name, *(own or lines)[-1]) if lines else ProgramError(name)
