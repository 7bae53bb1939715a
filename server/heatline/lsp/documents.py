"""The text of a file as the editor has it.

pygls's own documents are not used: they rebuild the whole text on each keystroke, and take a form feed for a line end.
"""

import re
from collections.abc import Container, Sequence

from lsprotocol import types
from pygls.uris import to_fs_path

from heatline.analysis.document import Document
from heatline.profiles.model import Profile
from heatline.profiles.paths import real_path
from heatline.source.alignment import LEAST_SHARED_PART, code_lines, shared_part
from heatline.source.linemap import LineMap

_LINE_END = re.compile(r"\r\n|\r|\n")
_CELL_SCHEME = "vscode-notebook-cell:"
_CELL_NAME = "Cell "
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class TextDocument:
    def __init__(self, uri: str, text: str, version: int = 0, encoding: str = "utf-16") -> None:
        self.uri = uri
        self.is_cell = uri.startswith(_CELL_SCHEME)
        self.file = real_path(path) if not self.is_cell and (path := to_fs_path(uri)) else uri
        self.version = version
        self.lines = _LINE_END.split(text)
        self.line_end = found[0] if (found := _LINE_END.search(text)) else "\n"
        self.line_map: LineMap | None = None
        """None unless the shown profile knows this file."""
        self._profiled: str | None = None
        self._excerpts: Container[int] = ()
        self._codec, self._unit_bytes = _CODECS[encoding]

    @property
    def text(self) -> str:
        """With "\\n" line ends, and without the byte order mark that some editors send."""
        return "\n".join(self.lines).removeprefix("\ufeff")

    def attach(self, profile: Document | None) -> None:
        if self.is_cell and profile and profile.sources.get(self.file, "") != self._profiled:
            self.file = _likest_cell(profile, self.text) or self.uri
        before, self._profiled = self._profiled, profile.sources.get(self.file) if profile else None
        self._excerpts = ()
        if self._profiled is not None:
            # The edits that were followed say more than matching the texts again could.
            if self._profiled != before or self._profiled == self.text:
                self.line_map = LineMap(self._profiled.split("\n"), self.lines)
        elif isinstance(profile, Profile) and self.file in profile.excerpts:
            self._excerpts = profile.excerpts[self.file]
            self.line_map = LineMap.from_excerpts(profile.excerpts[self.file], self.lines)
        else:
            self.line_map = None

    def index_of(self, number: int) -> int | None:
        """Where a profiled line is now. None if it was deleted."""
        if self.line_map and (self._profiled is not None or number in self._excerpts):
            return self.line_map.index(number)
        return min(number, len(self.lines)) - 1  # with no text to match against, the profiled number is all there is

    def apply(self, change: types.TextDocumentContentChangeEvent) -> None:
        if isinstance(change, types.TextDocumentContentChangePartial):
            (first, start), (last, end) = self._clamp(change.range.start), self._clamp(change.range.end)
        else:
            first, start, last, end = 0, 0, len(self.lines) - 1, len(self.lines[-1])
        if found := _LINE_END.search(change.text):
            self.line_end = found[0]
        head, tail = self.lines[first][:start], self.lines[last][end:]
        new = _LINE_END.split(head + change.text + tail)
        within_line = first == last and len(new) == 1
        keep_last = end == 0 and new[-1] == self.lines[last]
        self.lines[first : last + 1] = new
        if self.line_map:
            keep_first = within_line or bool(head.strip())
            self.line_map.follow(first, last + 1 - first, len(new), keep_first=keep_first, keep_last=keep_last)

    def code_range(self, index: int) -> types.Range:
        """A line without its indentation, in the client's units."""
        line = self.lines[index]
        indentation = line[: len(line) - len(line.lstrip())]
        return types.Range(types.Position(index, self._units(indentation)), types.Position(index, self._units(line)))

    def end_of(self, index: int) -> types.Position:
        return types.Position(index, self._units(self.lines[index]))

    def replace_lines(self, start: int, stop: int, lines: Sequence[str]) -> types.TextEdit:
        """The edit that does `self.lines[start:stop] = lines`."""
        if stop < len(self.lines):
            where = types.Range(types.Position(start, 0), types.Position(stop, 0))
            return types.TextEdit(where, "".join(line + self.line_end for line in lines))
        end = self.end_of(len(self.lines) - 1)  # the last line has no line end
        if start == 0 or (lines and start < stop):
            return types.TextEdit(types.Range(types.Position(start, 0), end), self.line_end.join(lines))
        return types.TextEdit(types.Range(self.end_of(start - 1), end), "".join(self.line_end + line for line in lines))

    def _units(self, text: str) -> int:
        return len(text.encode(self._codec, "surrogatepass")) // self._unit_bytes

    def _clamp(self, position: types.Position) -> tuple[int, int]:
        """A client's position as indices. LSP allows positions beyond the end of a line or of the text."""
        if position.line >= len(self.lines):
            return len(self.lines) - 1, len(self.lines[-1])
        encoded = self.lines[position.line].encode(self._codec, "surrogatepass")
        return position.line, len(encoded[: position.character * self._unit_bytes].decode(self._codec, "replace"))


def _likest_cell(profile: Document, text: str) -> str | None:
    """A kernel names a cell by the count of its execution, which the editor does not tell, so its text has to."""
    code = code_lines(text)
    shares = {
        name: shared_part(code_lines(profiled), code)
        for name, profiled in profile.sources.items()
        if name.startswith(_CELL_NAME)
    }
    best = max(shares, key=shares.__getitem__, default=None)
    return best if best and shares[best] > LEAST_SHARED_PART else None
