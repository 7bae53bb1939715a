"""What the server can tell or ask the editor, as far as that editor supports it."""

import asyncio
import contextlib
import logging
import os
import re
import threading
import uuid
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import quote

import msgspec
from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcMethodNotFound
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from heatline.errors import HeatlineError
from heatline.lsp import wording
from heatline.lsp.messages import Alert, Button, Message, Notification, Options, Request
from heatline.profiles.paths import real_path
from heatline.rewrite.interface import Cancelled

T = TypeVar("T")

_SEVERITIES: dict[types.MessageType, Literal["error", "warning", "info"]] = {
    types.MessageType.Error: "error",
    types.MessageType.Warning: "warning",
}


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

    def path_of(self, name: str) -> Path:
        return Path(*self.folders[:1], name).absolute()

    def uri_of(self, file: str) -> str:
        """Spell a real path as the editor does, which may have opened the workspace through a link.

        On Windows, editors also differ in how they write the drive.
        """
        workspace = self._server.workspace
        for uri in filter(None, [folder.uri for folder in workspace.folders.values()] or [workspace.root_uri]):
            if (folder := to_fs_path(uri)) and Path(file).is_relative_to(real := real_path(folder)):
                return f"{uri.removesuffix('/')}/{quote(os.fsencode(Path(file).relative_to(real).as_posix()))}"
        return Path(file).absolute().as_uri()

    def tell(self, text: str, kind: types.MessageType = types.MessageType.Info, *buttons: Button) -> None:
        if self.options.buttons:
            alert = Alert(self._worded(text), _SEVERITIES.get(kind, "info"), list(buttons))
            self._server.protocol.notify(Notification.ALERT, msgspec.to_builtins(alert))
        else:
            self._server.window_show_message(types.ShowMessageParams(kind, self._worded(text)))

    def tell_error(self, error: HeatlineError) -> None:
        text, buttons = wording.of_error(error)
        self.tell(text, types.MessageType.Error, *buttons)

    def tell_notes(self, notes: Sequence[wording.Note], kind: types.MessageType = types.MessageType.Warning) -> None:
        """Only the first, if the editor has a list of them all."""
        if notes and self.options.buttons:
            self.tell(notes[0].text, kind, *notes[0].buttons, *([wording.SHOW_NOTES] if notes[1:] else []))
        elif notes:
            self.tell(" ".join(note.text for note in notes), kind)

    async def ask(self, text: str, *choices: str, kind: types.MessageType = types.MessageType.Info) -> str | None:
        """None if the user dismissed the question."""
        actions = [types.MessageActionItem(choice) for choice in choices]
        params = types.ShowMessageRequestParams(kind, self._worded(text), actions)
        try:
            # Shielded, because pygls 2 reports an error if a request that was cancelled gets its answer.
            chosen = await asyncio.shield(self._server.window_show_message_request_async(params))
        except JsonRpcMethodNotFound:
            problem = "this editor cannot show the questions that a rewrite needs, so use `heatline optimize SCRIPT`"
            raise HeatlineError("editor-cannot-ask", problem) from None
        except JsonRpcException:
            return None
        return chosen.title if chosen else None

    def notify(self, method: Notification, message: Message) -> None:
        if self.options.reviews if method is Notification.PROPOSAL else self.options.decorations:
            self._server.protocol.notify(method, msgspec.to_builtins(message))

    async def request(self, method: Request, message: Message) -> object:
        return await asyncio.shield(self._server.protocol.send_request_async(method, msgspec.to_builtins(message)))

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

    def watch_files(self) -> None:
        """Have the editor report changes on disk. A folder that is moved gives one event, under its own name."""
        if self._capability("workspace.did_change_watched_files.dynamic_registration"):
            watchers = [types.FileSystemWatcher("**/*.py"), types.FileSystemWatcher("**/*", types.WatchKind.Delete)]
            options = types.DidChangeWatchedFilesRegistrationOptions(watchers)
            wanted = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
            self._server.client_register_capability(types.RegistrationParams([wanted]))

    def show_document(self, uri: str, selection: types.Range | None = None) -> None:
        if self._capability("window.show_document.support"):
            self._server.window_show_document(types.ShowDocumentParams(uri, take_focus=True, selection=selection))

    @contextlib.asynccontextmanager
    async def progress(
        self, token: str, title: str, on_cancel: Callable[[], None]
    ) -> AsyncIterator[Callable[[str], None]]:
        """Show cancellable work. Yields the function that reports how it is going."""
        progress = self._server.work_done_progress
        if self._capability("window.work_done_progress"):
            # The work goes on without a progress bar if the editor refuses one, or never answers.
            with contextlib.suppress(JsonRpcException, asyncio.TimeoutError):
                await asyncio.wait_for(progress.create_async(token), 5)
        if token not in progress.tokens:
            yield lambda _: None
            return
        progress.tokens[token].add_done_callback(lambda _: on_cancel())
        progress.begin(token, types.WorkDoneProgressBegin(title=_without_links(title), cancellable=True))
        try:
            yield lambda text: progress.report(token, types.WorkDoneProgressReport(message=_without_links(text)))
        finally:
            progress.end(token, types.WorkDoneProgressEnd())

    async def in_thread(
        self, token_prefix: str, title: str, work: Callable[[Callable[[str], None]], T], cancelled: threading.Event
    ) -> T | None:
        """Show work that is given a function to report its steps. None if the user cancelled it."""
        loop = asyncio.get_running_loop()

        def tell(step: str) -> None:
            if cancelled.is_set():
                raise Cancelled
            loop.call_soon_threadsafe(report, step)

        try:
            async with self.progress(f"{token_prefix}{uuid.uuid4()}", title, cancelled.set) as report:
                result = await asyncio.to_thread(work, tell)
                return None if cancelled.is_set() else result
        except Cancelled:
            return None
        finally:
            cancelled.set()  # if the server is leaving, the thread has to end too, and clean up

    @contextlib.contextmanager
    def telling_failure(self, failure: str) -> Iterator[None]:
        """For a task that nobody awaits. The user would otherwise see the progress end and nothing follow."""
        try:
            yield
        except HeatlineError as error:
            self.tell_error(error)
        except Exception as error:
            logging.getLogger(__name__).exception(failure)
            self.tell(f"{failure}: {type(error).__name__}", types.MessageType.Error, wording.SHOW_LOG)

    def _worded(self, text: str) -> str:
        """A notification has room for a few words, so none goes to Heatline's name or to the workspace's path."""
        if not self.options.buttons:
            return _without_links(f"Heatline: {text}")  # not every editor says who speaks
        for folder in self.folders[:1]:
            text = re.sub(rf"(?<!\S){re.escape(real_path(folder))}/(?=\w)", "", text)
        return _without_links(wording.sentence(text))

    def _capability(self, name: str) -> Any:
        """None if the client left out that capability, or one that it belongs to."""
        value: Any = self._server.client_capabilities
        for part in name.split("."):
            value = value and getattr(value, part)
        return value


def visible(text: str) -> str:
    """Spell out the characters with which a command or a model's code could look like something else."""
    return "".join(each if each.isprintable() or each in "\n\t" else ascii(each)[1:-1] for each in text)


def _without_links(text: str) -> str:
    """VS Code turns `[text](command:...)` into a link even in a plain message."""
    return text.replace("](", "]\u200b(")
