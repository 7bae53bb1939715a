"""Put the server together, and answer the standard LSP messages."""

import asyncio
import gc
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method

from heatline import __version__
from heatline.errors import HeatlineError
from heatline.lsp import wording
from heatline.lsp.actions import code_actions, optimize_lenses
from heatline.lsp.client import Client
from heatline.lsp.commands import Commands
from heatline.lsp.display import Display
from heatline.lsp.hover import breakdowns_at
from heatline.lsp.lenses import profile_lenses, trace_lenses
from heatline.lsp.messages import Options
from heatline.lsp.presenter import Presenter
from heatline.profiles.files import DEFAULT_FOLDER


class _Protocol(LanguageServerProtocol):
    """Keeps pygls from applying edits to its own copy of a document; `heatline.lsp.documents` says why."""

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: types.DidChangeTextDocumentParams) -> Iterator[Any]:
        yield self.fm.features[types.TEXT_DOCUMENT_DID_CHANGE], (params,), None


def create_server() -> LanguageServer:
    server = LanguageServer("heatline", __version__, protocol_cls=_Protocol)
    client = Client(server)
    display = Display(client)
    commands = Commands(client, display)
    _register_lifecycle(server, client, display, commands)
    _register_documents(server, client, display, commands.presenter)
    commands.register(server)
    return server


def _register_lifecycle(server: LanguageServer, client: Client, display: Display, commands: Commands) -> None:
    def configure(changes: object) -> None:
        if isinstance(changes, dict):
            try:
                client.options = msgspec.convert(msgspec.to_builtins(client.options) | changes, Options)
            except msgspec.ValidationError as error:
                client.tell(f"the settings were ignored: {error}", types.MessageType.Error)

    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        configure(params.initialization_options)

    @server.feature(types.INITIALIZED)
    async def restore(_: types.InitializedParams) -> None:
        client.watch_files()
        if not (wanted := client.options.restore):
            return
        try:
            if not (path := await asyncio.to_thread(_profile_to_restore, wanted, client.folders)):
                return
            if os.path.exists(path) and not commands.presenter.choices:
                await commands.presenter.open(path)
        except HeatlineError as error:
            client.tell(f"{wording.of_error(error).text}. The last profile is not shown.", types.MessageType.Warning)
        if display.shown is None:
            display.publish_overview(always=True)  # so that the client forgets that profile

    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def change_configuration(params: types.DidChangeConfigurationParams) -> None:
        if isinstance(params.settings, dict):
            configure(params.settings.get("heatline"))
            display.apply_options()

    @server.feature(types.SHUTDOWN)
    def shutdown(_: None) -> None:
        commands.runner.request_stop()
        commands.optimizer.cancel()


def _register_documents(server: LanguageServer, client: Client, display: Display, presenter: Presenter) -> None:
    # pygls sets attributes on a handler, which a bound method does not allow.
    server.feature(types.TEXT_DOCUMENT_DID_CHANGE)(lambda params: display.change(params))
    server.feature(types.TEXT_DOCUMENT_DID_CLOSE)(lambda params: display.close(params.text_document.uri))

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def open_document(params: types.DidOpenTextDocumentParams) -> None:
        display.open(params.text_document)
        # Not every editor watches files, and this may be a profiled one under a new name.
        if not display.documents[params.text_document.uri].line_map:
            presenter.follow_files()

    server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(lambda _: presenter.follow_files())

    @server.feature(types.TEXT_DOCUMENT_CODE_LENS)
    def code_lens(params: types.CodeLensParams) -> list[types.CodeLens]:
        shown, document = display.shown, display.documents.get(params.text_document.uri)
        if not (shown and document and client.options.code_lens):
            return []
        of_profile = profile_lenses(display.heatmap, document) if display.heatmap else ()
        return [*of_profile, *trace_lenses(shown, document), *optimize_lenses(shown, document, client.options)]

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
    def code_action(params: types.CodeActionParams) -> list[types.CodeAction]:
        shown, document = display.shown, display.documents.get(params.text_document.uri)
        return code_actions(shown, document, params, client.options) if shown and document else []

    @server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
    def inlay_hint(params: types.InlayHintParams) -> list[types.InlayHint]:
        if client.options.decorations or not (document := display.documents.get(params.text_document.uri)):
            return []
        return [
            types.InlayHint(document.code_range(heat.line).end, text, padding_left=True)
            for heat in display.line_heat(document)
            for text in (heat.label, heat.trend.text if heat.trend else None)
            if text and params.range.start.line <= heat.line <= params.range.end.line
        ]

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def hover(params: types.HoverParams) -> types.Hover | None:
        shown, document = display.shown, display.documents.get(params.text_document.uri)
        if not (shown and document and (found := list(breakdowns_at(shown, document, params.position.line)))):
            return None
        # Summing a line's library calls can take a while if many stacks pass through it.
        breakdowns = [await asyncio.to_thread(make) for make in found]
        kind = types.MarkupKind.Markdown if client.reads_markdown else types.MarkupKind.PlainText
        texts = (each.as_markdown() if client.reads_markdown else each.as_text() for each in breakdowns)
        return types.Hover(types.MarkupContent(kind, "\n\n".join(texts)))


def _profile_to_restore(wanted: bool | str, folders: list[Path]) -> Path | None:
    from heatline.record import destination, recovery  # they load the recorder's parts, which a start does not need

    if isinstance(wanted, bool):
        recovery.recover(*(defaults := [folder / DEFAULT_FOLDER for folder in folders]))
        return destination.newest_in(defaults)
    recovery.recover(Path(wanted))
    return Path(wanted)


def _take_input() -> BinaryIO:
    """Move the editor's pipe away from standard input.

    A thread always waits on it, and on Windows every other use of a pipe waits for that read to end. So loading NumPy,
    whose Fortran runtime looks at standard input, would hang, and so would a child that inherits it.
    """
    pipe = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())
    return pipe


def main() -> None:
    """Serve on standard input and output until the client leaves."""
    # A profile is many small objects with no cycles, and looking for those took half the time of loading one.
    gc.freeze()
    gc.set_threshold(200_000)
    # A keystroke needs the GIL a dozen times, and would wait 5 ms for it each time while another thread analyses.
    sys.setswitchinterval(0.0003)
    # pygls closes the stream that it is given, and the command line still flushes `sys.stdout`.
    create_server().start_io(_take_input(), os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
