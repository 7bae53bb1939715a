"""The flags that change which files count as the user's code, shared by `run` and `report`."""

import argparse
import os
from collections.abc import Sequence

from heatline.profiles.model import Scope
from heatline.profiles.scope import adjust


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("which files get their own lines")
    group.add_argument("--profile-all", action="store_true", help="every file, libraries included")
    for flag, what in (("--profile-only", "only files"), ("--profile-exclude", "no file")):
        group.add_argument(flag, action="append", metavar="TEXT", help=f"{what} whose path has TEXT (comma-separated)")


def apply(options: argparse.Namespace, scope: Scope) -> Scope:
    only, exclude = parts(options.profile_only), parts(options.profile_exclude)
    return adjust(scope, everything=options.profile_all, only=only, exclude=exclude)


def parts(values: Sequence[str] | None) -> tuple[str, ...]:
    """With forward slashes, as a profile's paths have on Windows too."""
    texts = (value.replace(os.sep, "/") for value in values or ())
    return tuple(part.strip() for text in texts for part in text.split(",") if part.strip())
