"""Follow the profiled files that have been renamed or moved since the run. As in git, their text tells."""

import collections
import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from heatline.exchange.relocation import rename_files
from heatline.profiles.model import Profile
from heatline.profiles.paths import real_path
from heatline.source.alignment import LEAST_SHARED_PART, code_lines, is_likeness, shared_part
from heatline.source.paths import project_folders, shared_ending
from heatline.source.text import text_on_disk
from heatline.source.times import changed_at

_MOST_FOLDERS, _MOST_CANDIDATES = 5000, 300
_LEAST_PART_UNDER_ANOTHER_NAME = 0.75  # two short scripts can share half of their lines by chance


def find_renames(profile: Profile, folders: Sequence[Path]) -> dict[str, str]:
    """The new path of each missing file of which these folders have a likeness that arrived after the run began."""
    roots = list(dict.fromkeys(map(real_path, folders)))
    missing = [file for file in profile.sources if os.path.isabs(file) and not os.path.exists(file)]
    if not (missing := [file for file in missing if any(Path(file).is_relative_to(root) for root in roots)]):
        return {}
    names = {os.path.basename(file) for file in missing}
    arrivals = [file for _, file in sorted(_arrivals(roots, profile, names), reverse=True)]
    code_of = functools.cache(lambda file: code_lines(profile.sources.get(file) or text_on_disk(file) or ""))
    # In a folder that was moved, each file keeps its name, and need not be compared with all the others.
    namesakes = collections.defaultdict(list)
    for file in arrivals:
        namesakes[os.path.basename(file)].append(file)
    pairs = ((old, new) for old in missing for new in namesakes[os.path.basename(old)])
    renames = _match(pairs, code_of, LEAST_SHARED_PART)
    taken = {*renames, *renames.values()}
    olds, news = ([file for file in files if file not in taken][:_MOST_CANDIDATES] for files in (missing, arrivals))
    return renames | _match(itertools.product(olds, news), code_of, _LEAST_PART_UNDER_ANOTHER_NAME)


def _match(pairs: Iterable[tuple[str, str]], code_of: Callable[[str], set[str]], least: float) -> dict[str, str]:
    """The closest likenesses are paired first."""
    shares = ((shared_part(code_of(old), code_of(new)), old, new) for old, new in pairs)
    alike = [(share, shared_ending(old, new), old, new) for share, old, new in shares if share > least]
    renames: dict[str, str] = {}
    for _, _, old, new in sorted(alike, reverse=True):
        if old not in renames and new not in renames.values():
            renames[old] = new
    return renames


def find_returns(profile: Profile, former_names: Mapping[str, str]) -> dict[str, str]:
    """The renames to take back, because the file is in its first place again, as after a switch of branches."""
    vacant = ((now, former) for now, former in former_names.items() if former not in profile.sources)
    return {now: former for now, former in vacant if is_likeness(profile.sources[now], text_on_disk(former) or "")}


def renamed(profile: Profile, renames: Mapping[str, str]) -> Profile:
    """A copy, since other threads may be reading the profile."""
    if not renames:
        return profile
    copy = msgspec.msgpack.decode(msgspec.msgpack.encode(profile), type=Profile)
    rename_files(copy, lambda file: renames.get(file, file))
    return copy


def _arrivals(roots: Sequence[str], profile: Profile, names: set[str]) -> Iterator[tuple[float, str]]:
    """Each file with the time at which it was last written or renamed, or at which a folder around it was moved."""
    for root in roots:
        for file in itertools.chain.from_iterable(itertools.islice(project_folders(root), _MOST_FOLDERS)):
            if file.endswith(".py") and (file := real_path(file)) not in profile.sources:
                with contextlib.suppress(OSError):
                    is_namesake = os.path.basename(file) in names
                    around = [each for each in Path(file).parents if is_namesake and Path(root) in each.parents]
                    if (latest := max(map(changed_at, (Path(file), *around)))) > profile.started_at:
                        yield latest, file
