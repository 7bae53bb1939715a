"""Give each file of each part its name in the merged profile."""

import collections
import itertools
import os
import re

import msgspec

from heatline.errors import Notice
from heatline.profiles.model import Profile, Scope
from heatline.profiles.scope import is_own_code
from heatline.source.paths import shared_ending

_INSTALLED = re.compile(r".*(?:-packages|/lib(?:64)?/(?=python\d))")
_LIBRARIES_DIFFER = "libraries-differ"


def kept_apart(file: str, places: tuple[str, str], names: tuple[str, str]) -> Notice:
    differs = f"{os.path.basename(file)} differs between {' and '.join(places)}"
    return Notice("files-differ", f"{differs}, so the two are kept apart: as {' and '.join(names)}.")


class Files:
    """Fills in the sources, excerpts, scope and warnings of `merged`. The first part to have a file names it."""

    def __init__(self, merged: Profile) -> None:
        self._merged = merged
        self._by_text: dict[str, list[str]] = collections.defaultdict(list)
        self._by_project_path: dict[str, tuple[str, str]] = {}  # the merged name, and the part that gave it
        self._installed: dict[str, list[str]] = collections.defaultdict(list)
        self._taken: set[str] = set()

    def add(self, part: Profile, label: str) -> dict[str, str]:
        """From the part's names to the merged ones."""
        names: dict[str, str] = {}
        for file, text in part.sources.items():
            names[file] = self._same_source(file, text, names) or self._add_source(part, file, label)
        for file in dict.fromkeys(function.file for function in part.functions if not function.native):
            if file not in names:
                names[file] = self._add_other(part, file, label)
        self._widen_scope(part, names)
        return names

    def _same_source(self, file: str, text: str, names: dict[str, str]) -> str | None:
        """Two files of one part stay two, whatever they hold."""
        same = [known for known in self._by_text.get(text, ()) if known not in names.values()]
        best = max(same, key=lambda known: shared_ending(known, file), default=None)
        return best if best and (text.strip() or shared_ending(best, file)) else None

    def _add_source(self, part: Profile, file: str, label: str) -> str:
        sources = self._merged.sources
        name = self._free_name(file, label) if file in sources else file
        project_path = file.removeprefix(_root_of(file, part.scope) or os.path.dirname(file))
        rival, its_label = self._by_project_path.setdefault(project_path, (name, label))
        if name != file or (rival != name and its_label != label):
            self._merged.warn(kept_apart(file, (its_label, label), (file if name != file else rival, name)))
        sources[name] = part.sources[file]
        self._by_text[sources[name]].append(name)
        self._taken.add(name)
        return name

    def _add_other(self, part: Profile, file: str, label: str) -> str:
        """Of a library only the lines that ran are known, so it is the same if those agree."""
        excerpts, lines = self._merged.excerpts, part.excerpts.get(file, {})
        versions = self._installed[_INSTALLED.sub("", file, count=1)]
        for name in versions:
            known = excerpts.get(name, {})
            if all(known.get(number, text) == text for number, text in lines.items()):
                break
        else:
            if versions and _LIBRARIES_DIFFER not in self._merged.warning_codes:
                text = f"Some libraries' files differ between hosts, such as {file} on {label}, and are kept apart."
                self._merged.warn(Notice(_LIBRARIES_DIFFER, text))
            name = self._free_name(file, label) if file in versions else file
            versions.append(name)
            self._taken.add(name)
        if lines and name not in self._merged.sources:
            excerpts.setdefault(name, {}).update(lines)
        return name

    def _free_name(self, file: str, label: str) -> str:
        stem, suffix = os.path.splitext(file)
        mark = label.replace("/", "_")
        candidates = (f"{stem} ({mark}{f' {number}' if number > 1 else ''}){suffix}" for number in itertools.count(1))
        return next(name for name in candidates if name not in self._taken)

    def _widen_scope(self, part: Profile, names: dict[str, str]) -> None:
        """Each file is the user's if it was in its own part. Only what that takes is added."""
        for file, name in names.items():
            scope, is_own = self._merged.scope, is_own_code(part.scope, file)
            if is_own == is_own_code(scope, name):
                continue
            if is_own:
                roots = (*scope.roots, _root_of(file, part.scope) or name)
                if not is_own_code(msgspec.structs.replace(scope, roots=roots), name):
                    roots = (*scope.roots, name)
                self._merged.scope = msgspec.structs.replace(scope, roots=roots)
            elif name not in self._merged.sources:
                environments = tuple(dict.fromkeys((*scope.environments, *part.scope.environments)))
                self._merged.scope = msgspec.structs.replace(scope, environments=environments)


def _root_of(file: str, scope: Scope) -> str | None:
    return max((root for root in scope.roots if file.startswith(root.rstrip("/") + "/")), key=len, default=None)
