"""Give a speedscope file's frames their functions and source, neither of which it holds."""

import collections
import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from heatline.errors import Notice
from heatline.exchange.readers import sources
from heatline.present.words import some_of
from heatline.profiles.model import Frame, Function, Profile
from heatline.profiles.numbering import Tables
from heatline.source.outline import MODULE, Block, definitions_around
from heatline.source.paths import is_absolute

_NO_FILE = "<unknown>"
_NATIVE_FILE = re.compile(r"\.(so(\.\d+)*|dylib|dll|pyd|exe|c|cc|cpp|cxx|h|hpp|rs|f|f90|S|inc)$")
_PROCESS_FRAME = re.compile(r'process \d+:"')  # py-spy's; it holds the command line, which may hold secrets


class FrameEntry(Struct):
    name: str
    file: str | None = None
    line: Annotated[int, Meta(le=1 << 31)] | None = None


class FrameEntries:
    def __init__(self, entries: Sequence[FrameEntry], profile_path: Path) -> None:
        self._entries = [
            FrameEntry(each.name, (each.file or _NO_FILE).replace("\\", "/"), max(each.line or 0, 0))
            for each in entries
        ]
        by_file: dict[str, list[FrameEntry]] = collections.defaultdict(list)
        for entry in self._entries:
            if entry.file and not entry.file.startswith("<") and not _is_native(entry):
                by_file[entry.file].append(entry)
        self._files, self._profile_path = list(by_file), profile_path
        self._found = {
            file: sources.find_source(file, profile_path, functools.partial(_fits, its_entries))
            for file, its_entries in by_file.items()
            if not sources.is_installed(file)
        }

    def number(self, tables: Tables) -> list[int | None]:
        """The frame of each entry; None for one to leave out."""
        lowest: dict[tuple[str | None, str], int] = {}
        for entry in self._entries:
            lowest[entry.file, entry.name] = min(entry.line or 0, lowest.get((entry.file, entry.name), 1 << 31))
        numbers: list[int | None] = []
        for entry in self._entries:
            if _PROCESS_FRAME.match(entry.name):
                numbers.append(None)
                continue
            file, name, first_line = entry.file or _NO_FILE, entry.name, lowest[entry.file, entry.name]
            if found := self._found.get(file):
                file, text = found
                if definition := _definition(entry, text):
                    name, first_line = definition.name, definition.first_line
            function = Function(name, file, 1 if name == MODULE else first_line, _is_native(entry))
            numbers.append(tables.frame(Frame(tables.function(function), entry.line or 0)))
        return numbers

    def add_sources(self, profile: Profile) -> None:
        """Also decides which files are the user's."""
        profile.sources = dict(filter(None, self._found.values()))
        # A short path that is not near the profile, while others are, is that of an installed package.
        missing = [
            file
            for file, found in self._found.items()
            if not found and (is_absolute(file) or not (profile.sources or sources.is_standard_module(file)))
        ]
        own = {*profile.sources, *missing}
        outermost_first = (profile.functions[profile.frames[stack.frame].function] for stack in profile.stacks[1:])
        ordered = list(dict.fromkeys(function.file for function in outermost_first if function.file in own))
        profile.scope = sources.scope_of(ordered, self._files)
        if ordered:
            profile.program = os.path.basename(ordered[0])
        if missing:
            problem = f"No source that fits the profile was found for {some_of(missing)}."
            profile.warn(
                Notice("source-missing", f"{problem} Keep the profile beside the code, as it was when it ran.")
            )
        saved_at = os.path.getmtime(self._profile_path)
        if newer := [file for file in profile.sources if os.path.getmtime(file) > saved_at]:
            problem = "Newer than the profile, so figures may be on the wrong lines if it was edited"
            profile.warn(Notice("source-newer", f"{problem}: {some_of(newer)}."))


def _is_native(entry: FrameEntry) -> bool:
    return bool(_NATIVE_FILE.search(entry.file or ""))


def _definition(entry: FrameEntry, text: str) -> Block | None:
    short_name = entry.name.rpartition(".")[2]
    return next((each for each in definitions_around(text, entry.line or 0) if each.short_name == short_name), None)


def _fits(entries: Sequence[FrameEntry], text: str) -> bool:
    """Whether each named function is where the profile saw it. Another file of that name, or an edit, fails this."""
    named = [entry for entry in entries if entry.line and entry.name.rpartition(".")[2].isidentifier()]
    is_long_enough = max(entry.line or 0 for entry in entries) <= text.count("\n") + 1
    return is_long_enough and all(_definition(entry, text) for entry in named)
