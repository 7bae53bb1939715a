"""Write a profile in another tool's format."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from heatline.errors import HeatlineError
from heatline.exchange.quantities import CPU_TIME, QUANTITIES, WALL_TIME, Quantity
from heatline.exchange.writers import chrome, collapsed, pprof, speedscope
from heatline.profiles import files, storage
from heatline.profiles.model import Profile

_NEVER_REPLACED = (".py", ".ipynb", storage.SUFFIX)


@dataclass(frozen=True)
class Format:
    id: str
    title: str
    suffix: str
    encode: Callable[[Profile, Quantity], bytes]
    usual_quantity: Quantity = CPU_TIME


FORMATS = {
    each.id: each
    for each in (
        Format("speedscope", "speedscope", ".speedscope.json", speedscope.encode),
        Format("pprof", "pprof", ".pb.gz", pprof.encode),
        Format("chrome", "Chrome trace", ".trace.json", chrome.encode, WALL_TIME),
        Format("collapsed", "Collapsed stacks", ".folded", collapsed.encode),
    )
}


def encode(profile: Profile, format_id: str, quantity: str | None = None) -> bytes:
    chosen = FORMATS[format_id]
    weighed = QUANTITIES[quantity] if quantity else chosen.usual_quantity
    measured = [each.id for each in QUANTITIES.values() if each.is_measured(profile)]
    if not measured:
        raise HeatlineError("no-samples", "the profile has no samples to export", "`heatline report` on it says why")
    if weighed.id not in measured:
        raise HeatlineError(
            "not-measured", f"this profile did not measure {weighed.title}", f"choose from: {', '.join(measured)}"
        )
    return chosen.encode(profile, weighed)


def export(profile: Profile, format_id: str, path: Path, quantity: str | None = None) -> None:
    """Replace `path` in one step. `quantity` is a key of `QUANTITIES`."""
    try:
        if path.suffix.lower() in _NEVER_REPLACED and path.exists():
            raise HeatlineError(
                "would-overwrite",
                f"the export would replace {path}, which is code or a profile",
                "choose another with -o",
            )
        files.write_atomically(path, encode(profile, format_id, quantity), [profile])
    except OSError as error:
        raise HeatlineError(
            "cannot-write", f"cannot write {path}: {error.strerror or error}", "choose another file with -o"
        ) from error
