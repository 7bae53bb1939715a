"""The shown profile and the open documents, and keeping the editor up to date with both."""

import contextlib
import os
from pathlib import Path

from lsprotocol import types

from heatline.errors import HeatlineError
from heatline.lsp import diagnostics
from heatline.lsp.client import Client
from heatline.lsp.documents import TextDocument
from heatline.lsp.heatmap import Heatmap, header_heat
from heatline.lsp.messages import Cursor, Heat, LineHeat, Notification, Overview, Place, ProfileState
from heatline.lsp.overview import absence, build_overview
from heatline.lsp.shown import Shown, ShownProfile
from heatline.source.text import text_on_disk

_Stamp = tuple[int, int] | None


def nothing_shown() -> HeatlineError:
    return HeatlineError("no-profile", "no profile is shown", "profile a program first")


class Display:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.documents: dict[str, TextDocument] = {}
        self.shown: Shown | None = None
        self.heatmap: Heatmap | None = None  # only a profile has one
        self._revision = 0
        self._overview: Overview | None = None
        self._closed: dict[str, tuple[_Stamp, TextDocument | None]] = {}  # by file; None if it cannot be read
        self._diagnosed_while_closed: dict[str, str] = {}  # URI by file

    def show(self, shown: Shown | None) -> None:
        self._adopt(shown)
        self._publish_all()

    def show_heat(self, shown: Shown) -> None:
        """Ahead of `show`, for what has no detail yet."""
        self._adopt(shown)
        for document in self.documents.values():
            self._publish_heat(document)

    def apply_options(self) -> None:
        if self.heatmap:
            self.heatmap = Heatmap(self.heatmap.shown, self._client.options.metric)
        if self.shown:
            self._publish_all()

    def require_heatmap(self) -> Heatmap:
        if self.heatmap is None:
            raise nothing_shown()
        return self.heatmap

    def line_heat(self, document: TextDocument) -> list[LineHeat]:
        if self.heatmap:
            return self.heatmap.line_heat(document)
        return list(header_heat(self.shown, document)) if self.shown else []

    def open(self, item: types.TextDocumentItem) -> None:
        document = TextDocument(item.uri, item.text, item.version, self._client.position_encoding)
        # One that was edited and closed knows more of where its lines went than matching the texts again could.
        _, closed = self._closed.pop(document.file, (None, None))
        if closed and closed.lines == document.lines:
            closed.uri, closed.version, document = item.uri, item.version, closed
        self.documents[item.uri] = document
        document.attach(self.shown.document if self.shown else None)
        if uri := self._diagnosed_while_closed.pop(document.file, None):
            self._client.publish_diagnostics(uri, [])
        self._publish_change(document)

    def change(self, params: types.DidChangeTextDocumentParams) -> None:
        document = self.documents[params.text_document.uri]
        document.version = params.text_document.version
        for change in params.content_changes:
            document.apply(change)
        self._publish_change(document)

    def close(self, uri: str) -> None:
        document = self.documents.pop(uri, None)
        if document and document.line_map:
            self._client.publish_diagnostics(uri, [])
            if self.is_saved(document):
                self._closed[document.file] = _stamp(document.file), document
            self.follow_disk()

    def follow_disk(self) -> None:
        if self.shown:
            self._publish_closed_findings()
            self.publish_overview()

    def document_of(self, file: str) -> TextDocument:
        """As the editor has it or, if it is closed, as it is on disk."""
        if (document := self._current(file)) is None:
            what = "cannot be read" if os.path.exists(file) else "was deleted, or was profiled on another machine"
            raise HeatlineError("file-gone", f"{Path(file).name} {what}", f"it was at {file}")
        return document

    def is_saved(self, document: TextDocument) -> bool:
        return text_on_disk(document.file) == document.text

    def locate(self, place: Place) -> types.Location:
        document = self.document_of(place.file)
        if (index := document.index_of(place.line)) is None:
            raise HeatlineError(
                "source-changed", "that line was deleted or rewritten after the profile", "profile again"
            )
        return types.Location(document.uri, document.code_range(max(index, 0)))

    def show_place(self, place: Place) -> types.Location:
        location = self.locate(place)
        self._client.show_document(location.uri, types.Range(location.range.start, location.range.start))
        return location

    def next_hot_line(self, cursor: Cursor | None) -> types.Location:
        """Show the next cooler line after the one at the cursor, else the hottest."""
        heatmap = self.require_heatmap()
        places = [Place(mark.row.file, mark.row.line) for mark in heatmap.hot]
        document = self.documents.get(cursor.uri) if cursor else None
        if cursor and document and document.line_map:
            here = Place(document.file, document.line_map.origin(cursor.line) or 0)
            start = places.index(here) + 1 if here in places else 0
            places = places[start:] + places[:start]
        for place in places:
            with contextlib.suppress(HeatlineError):
                return self.show_place(place)
        raise HeatlineError(
            "no-hot-spots", f"no line stands out by {heatmap.metric.title.lower()}", "try another metric"
        )

    def _adopt(self, shown: Shown | None) -> None:
        heatmap = Heatmap(shown, self._client.options.metric) if isinstance(shown, ShownProfile) else None
        if not (heatmap and self.heatmap and heatmap.shown.has_same_page(self.heatmap.shown)):
            self._revision += 1
        if not (shown and self.shown and shown.document is self.shown.document):
            self._closed.clear()
        self.shown, self.heatmap = shown, heatmap
        for document in self.documents.values():
            document.attach(shown.document if shown else None)

    def _publish_all(self) -> None:
        for document in self.documents.values():
            self._publish_document(document)
        self._publish_closed_findings()
        self.publish_overview(always=True)
        self._client.refresh()

    def _publish_change(self, document: TextDocument) -> None:
        if document.line_map:
            self._publish_document(document)
            self.publish_overview()

    def _publish_heat(self, document: TextDocument) -> None:
        self._client.notify(Notification.HEAT, Heat(document.uri, document.version, self.line_heat(document)))

    def _publish_document(self, document: TextDocument) -> None:
        self._publish_heat(document)
        found = self._diagnose(document)
        if self.heatmap and self._client.options.hot_spot_hints:
            found += diagnostics.of_hot_spots(self.heatmap, document)
        self._client.publish_diagnostics(document.uri, found, document.version)

    def _diagnose(self, document: TextDocument) -> list[types.Diagnostic]:
        ignored = self._client.options.ignored_findings
        return list(diagnostics.of_findings(self.shown, document, ignored)) if self.shown else []

    def _publish_closed_findings(self) -> None:
        """A finding belongs in the list of problems even if its file is not open."""
        while self._diagnosed_while_closed:
            self._client.publish_diagnostics(self._diagnosed_while_closed.popitem()[1], [])
        for file in {finding.file for finding in self.shown.findings} if self.shown else ():
            if not self._open_document(file) and (document := self._read(file)):
                self._diagnosed_while_closed[file] = document.uri
                self._client.publish_diagnostics(document.uri, self._diagnose(document))

    def publish_overview(self, *, always: bool = False) -> None:
        if not (options := self._client.options).decorations:
            return
        overview = None
        if shown := self.shown:
            documents = filter(None, map(self._current, {finding.file for finding in shown.findings}))
            findings = diagnostics.listed_findings(shown, list(documents), options.ignored_findings)
            overview = build_overview(shown, self.heatmap, self._where, findings, self._revision)
        if always or overview != self._overview:
            self._overview = overview
            self._client.notify(Notification.PROFILE, ProfileState(overview))

    def _where(self, place: Place) -> str:
        number, state = place.line, ""
        if why := absence(place.file):
            state = f" ({why})"
        elif (document := self._current(place.file)) and document.line_map:
            if (index := document.line_map.index(place.line)) is None:
                state = " (deleted)"
            else:
                number, state = index + 1, " (edited)" if document.line_map.is_edited(place.line) else ""
        return f"{Path(place.file).name}:{number}{state}"

    def _open_document(self, file: str) -> TextDocument | None:
        return next((document for document in self.documents.values() if document.file == file), None)

    def _current(self, file: str) -> TextDocument | None:
        return self._open_document(file) or self._read(file)

    def _read(self, file: str) -> TextDocument | None:
        """Every keystroke comes here for each file in the list of hot spots, so it is read only if it has changed."""
        stamp = _stamp(file)
        if file not in self._closed or self._closed[file][0] != stamp:
            document = None
            if (text := text_on_disk(file)) is not None:
                document = TextDocument(self._client.uri_of(file), text, encoding=self._client.position_encoding)
                document.attach(self.shown.document if self.shown else None)
            self._closed[file] = stamp, document
        return self._closed[file][1]


def _stamp(file: str) -> _Stamp:
    try:
        facts = os.stat(file)
    except (OSError, ValueError):
        return None
    return facts.st_mtime_ns, facts.st_size
