"""Join the profiles of several hosts or ranks into one."""

import argparse
import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from heatline.cluster.merging import merge
from heatline.errors import HeatlineError, Notice
from heatline.exchange.opening import open_profile, profiles_in
from heatline.present.units import printable
from heatline.profiles import storage
from heatline.profiles.model import Profile
from heatline.report.cells import without_controls


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE", help="profiles, or folders of them")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT")


def execute(options: argparse.Namespace) -> int:
    output: Path = options.output
    storage.check_writable(output)
    found = [file for path in options.files for file in profiles_in(path)]
    # An earlier result in a folder of parts is no part: it would count everything twice.
    files = [file for file in found if not _is_same(file, output)]
    is_part = len(files) < len(found) and not _was_merged_from(output, files)
    if is_part or any(_is_same(file, output) for file in options.files):
        raise HeatlineError(
            "would-overwrite", f"{output} is one of the parts, and would be lost", "choose another file with -o"
        )
    if not files:
        raise HeatlineError("usage", f"there is no profile to merge but {output} itself", "name the parts")
    profile = merge(_open_parts(files), len(files))
    with contextlib.suppress(ValueError):  # on Windows, they may be on different drives
        profile.first_part = printable(os.path.relpath(files[0], output.parent))
    storage.save(profile, output)
    for warning in profile.warnings:
        print("!", without_controls(warning), file=sys.stderr)
    nodes = {process.node or process.host for process in profile.processes}
    counts = f"profiles: {len(files):,}, nodes: {len(nodes):,}, processes: {len(profile.processes):,}"
    print(without_controls(printable(f"Saved as {output} ({counts})")))
    return 0


def _was_merged_from(output: Path, files: Sequence[Path]) -> bool:
    first_part = (earlier := storage.load_heading(output)) and earlier.first_part
    return bool(first_part and any(_is_same(file, output.parent / first_part) for file in files))


def _is_same(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)


def _open_parts(files: Sequence[Path]) -> Iterator[tuple[str, Profile]]:
    has_unique_names = len({file.name for file in files}) == len(files)
    runs: dict[object, str] = {}
    for file in files:
        profile, label = open_profile(file), printable(file.name if has_unique_names else str(file))
        identity = profile.started_at, profile.wall_s, *((each.host, each.pid) for each in profile.processes[:1])
        if profile.started_at and identity in runs:
            profile.warn(Notice("same-run", f"It is the same run as {runs[identity]}, which therefore counts twice."))
        runs[identity] = label
        yield label, profile
