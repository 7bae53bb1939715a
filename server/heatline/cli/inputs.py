"""The profiles that a command reads."""

import argparse
from pathlib import Path

# Where the commands keep the files and folders that they may read a profile from.
_OPTIONS = ("file", "files", "before", "after", "profile", "paths")


def recover_killed_runs(options: argparse.Namespace) -> None:
    values = [getattr(options, name, None) for name in _OPTIONS]
    if paths := [path for value in values if value for path in (value if isinstance(value, list) else [value])]:
        from heatline.record.recovery import recover

        recover(*paths)


def newest_profile() -> Path | None:
    """The one that a command takes when it is given none."""
    from heatline.record.recovery import newest_profile

    return newest_profile([Path()])
