"""The profiles that a command reads."""

import argparse
import sys
from pathlib import Path

# Where the commands keep the files and folders that they may read a profile from.
_OPTIONS = ("file", "files", "before", "after", "profile", "paths")


def recover_killed_runs(options: argparse.Namespace) -> None:
    values = [getattr(options, name, None) for name in _OPTIONS]
    if paths := [path for value in values if value for path in (value if isinstance(value, list) else [value])]:
        _recover(*paths)


def newest_profile() -> Path | None:
    """The one that a command takes when it is given none."""
    from heatline.profiles.storage import DEFAULT_FOLDER
    from heatline.record import destination

    _recover(Path(DEFAULT_FOLDER))
    return destination.newest_in([Path(DEFAULT_FOLDER)])


def _recover(*paths: Path) -> None:
    from heatline.record import destination, recovery

    for path in filter(destination.is_set_aside, recovery.recover(*paths)):
        print(f"heatline: a later run was killed before it did any work, and is in {path}", file=sys.stderr)
