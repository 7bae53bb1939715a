"""Find the files and lines of one run in another, across edits and moved checkouts."""

import collections
import functools
from collections.abc import Callable, Hashable, Iterable

from heatline.profiles.model import Profile
from heatline.source.alignment import match_lines
from heatline.source.paths import shared_ending

_LEAST_SHARED_LINES = 0.5
_MOST_RENAMES_TO_WEIGH = 10_000


class Matching:
    """Takes places in the profile `old` to places in the profile `new`."""

    def __init__(self, old: Profile, new: Profile) -> None:
        self._old, self._new = old, new
        self._files = _match_files(old, new)
        self._old_files = {new_file: old_file for old_file, new_file in self._files.items()}
        self._lines = functools.cache(self._match_lines)
        self._old_lines = functools.cache(self._invert_lines)

    def file(self, file: str) -> str | None:
        return self._files.get(file)

    def line(self, file: str, line: int) -> int | None:
        """None if the line is gone."""
        if file not in self._files:
            return None
        lines = self._lines(file)
        return line if lines is None else lines.get(line)

    def origin(self, file: str, line: int) -> tuple[str, int] | None:
        """Where a line of `new` was in `old`; None if it was added."""
        if (old_file := self._old_files.get(file)) is None:
            return None
        lines = self._old_lines(old_file)
        old_line = line if lines is None else lines.get(line)
        return None if old_line is None else (old_file, old_line)

    def _invert_lines(self, file: str) -> dict[int, int] | None:
        lines = self._lines(file)
        return None if lines is None else {new: old for old, new in lines.items()}

    def _match_lines(self, file: str) -> dict[int, int] | None:
        """None if lines keep their numbers: the text is the same, or one side does not have it."""
        old, new = self._old.line_texts(file), self._new.line_texts(self._files[file])
        if not old or not new or old == new:
            return None
        is_whole = file in self._old.sources and self._files[file] in self._new.sources
        if not is_whole and all(new.get(number, text) == text for number, text in old.items()):
            return None
        return match_lines(old, new)


def _match_files(old: Profile, new: Profile) -> dict[str, str]:
    """Each step takes what the earlier, more certain ones left."""
    olds, news = ({function.file for function in each.functions} | each.sources.keys() for each in (old, new))
    matched = {file: file for file in olds & news}

    def pair(candidates: Iterable[tuple[float, str, str]]) -> None:
        taken = set(matched.values())
        for _, before, after in sorted(candidates, reverse=True):
            if before not in matched and after not in taken:
                matched[before] = after
                taken.add(after)

    def alike(key: Callable[[Profile, str], Hashable]) -> list[tuple[float, str, str]]:
        groups = collections.defaultdict(list)
        for file in news - set(matched.values()):
            groups[key(new, file)].append(file)
        groups.pop(None, None)
        return [(shared_ending(a, b), a, b) for a in olds - matched.keys() for b in groups.get(key(old, a), ())]

    pair(alike(lambda profile, file: profile.sources.get(file, "").strip() or None))
    pair(alike(lambda profile, file: (file in profile.sources, file.rpartition("/")[2])))
    own_olds, own_news = old.sources.keys() - matched.keys(), new.sources.keys() - set(matched.values())
    if len(own_olds) * len(own_news) <= _MOST_RENAMES_TO_WEIGH:
        code = functools.cache(lambda text: frozenset(filter(None, map(str.strip, text.split("\n")))))
        shares = ((_overlap(code(old.sources[a]), code(new.sources[b])), a, b) for a in own_olds for b in own_news)
        pair(each for each in shares if each[0] >= _LEAST_SHARED_LINES)
    scripts = [root for profile in (old, new) for root in profile.scope.roots[:1] if root in profile.sources]
    if len(scripts) == 2:
        pair([(0, scripts[0], scripts[1])])
    return matched


def _overlap(first: frozenset[str], second: frozenset[str]) -> float:
    return len(first & second) / max(len(first), len(second), 1)
