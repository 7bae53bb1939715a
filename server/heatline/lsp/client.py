"""What the server can tell or ask the editor, as far as that editor supports it."""

import asyncio
import contextlib
import functools
import os
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

import msgspec
from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcMethodNotFound
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from heatline.errors import HeatlineError
from heatline.lsp.messages import Message, Notification, Options, Request
from heatline.lsp.wording import without_links

_CANNOT_ASK = "this editor cannot show the questions that a rewrite needs; run `heatline optimize SCRIPT` in a terminal"


class Client:
    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        self.options = Options()

    @property
    def position_encoding(self) -> str:
        return types.PositionEncodingKind(self._server.workspace.position_encoding).value

    @property
    def reads_markdown(self) -> bool:
        return types.MarkupKind.Markdown in (self._capability("text_document.hover.content_format") or ())

    @property
    def folders(self) -> list[Path]:
        workspace = self._server.workspace
        paths = [to_fs_path(folder.uri) for folder in workspace.folders.values()] or [workspace.root_path]
        return [Path(path) for path in paths if path]

    def uri_of(self, file: str) -> str:
        """Spell a real path as the editor does, which may have opened the workspace through a link."""
        for folder in self.folders:
            if Path(file).is_relative_to(real := os.path.realpath(folder)):
                return (folder / Path(file).relative_to(real)).as_uri()
        return Path(file).absolute().as_uri()

    def tell(self, text: str, kind: types.MessageType = types.MessageType.Info) -> None:
        self._server.window_show_message(types.ShowMessageParams(kind, without_links(f"Heatline: {text}")))

    async def ask(self, text: str, *choices: str, kind: types.MessageType = types.MessageType.Info) -> str | None:
        """None if the user dismissed the question."""
        actions = [types.MessageActionItem(choice) for choice in choices]
        params = types.ShowMessageRequestParams(kind, without_links(f"Heatline: {text}"), actions)
        try:
            chosen = await self._server.window_show_message_request_async(params)
        except JsonRpcMethodNotFound:
            raise HeatlineError("editor-cannot-ask", _CANNOT_ASK) from None
        except JsonRpcException:
            return None
        return chosen.title if chosen else None

    def notify(self, method: Notification, message: Message) -> None:
        if self.options.reviews if method is Notification.PROPOSAL else self.options.decorations:
            self._server.protocol.notify(method, msgspec.to_builtins(message))

    async def request(self, method: Request, message: Message) -> object:
        return await self._server.protocol.send_request_async(method, msgspec.to_builtins(message))

    async def apply_edits(self, label: str, uri: str, version: int | None, edits: list[types.TextEdit]) -> bool:
        """As one undo step. The version lets the editor refuse if a keystroke came in between."""
        if self._capability("workspace.workspace_edit.document_changes"):
            document = types.OptionalVersionedTextDocumentIdentifier(uri=uri, version=version)
            edit = types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(document, edits)])
        else:
            edit = types.WorkspaceEdit(changes={uri: edits})
        try:
            result = await self._server.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit, label))
        except JsonRpcException:
            return False
        return result.applied

    def publish_diagnostics(self, uri: str, diagnostics: list[types.Diagnostic], version: int | None = None) -> None:
        self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics, version))

    def refresh(self) -> None:
        """Have the editor ask for lenses and inlay hints again."""
        if self._capability("workspace.code_lens.refresh_support"):
            self._server.workspace_code_lens_refresh(None)
        if self._capability("workspace.inlay_hint.refresh_support") and not self.options.decorations:
            self._server.workspace_inlay_hint_refresh(None)

    def reveal(self, location: types.Location) -> None:
        if self._capability("window.show_document.support"):
            cursor = types.Range(location.range.start, location.range.start)
            self._server.window_show_document(types.ShowDocumentParams(location.uri, take_focus=True, selection=cursor))

    def show_file(self, path: Path) -> None:
        if self._capability("window.show_document.support"):
            self._server.window_show_document(types.ShowDocumentParams(path.as_uri(), take_focus=True))

    @contextlib.asynccontextmanager
    async def progress(
        self, token: str, title: str, on_cancel: Callable[[], None]
    ) -> AsyncIterator[Callable[[str], None]]:
        """Show cancellable work. Yields the function that reports how it is going."""
        progress = self._server.work_done_progress
        if self._capability("window.work_done_progress"):
            # The work goes on without a progress bar if the editor refuses one, or never answers.
            with contextlib.suppress(JsonRpcException, TimeoutError):
                await asyncio.wait_for(progress.create_async(token), 5)
        if token not in progress.tokens:
            yield lambda _: None
            return
        progress.tokens[token].add_done_callback(lambda _: on_cancel())
        progress.begin(token, types.WorkDoneProgressBegin(title=without_links(title), cancellable=True))
        try:
            yield lambda text: progress.report(token, types.WorkDoneProgressReport(message=without_links(text)))
        finally:
            progress.end(token, types.WorkDoneProgressEnd())

    def _capability(self, name: str) -> Any:
        """None if the client left out that capability, or one that it belongs to."""
        parts = name.split(".")
        return functools.reduce(
            lambda value, part: value and getattr(value, part), parts, self._server.client_capabilities
        )
