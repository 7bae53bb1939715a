"""An editor, as far as the tests need one, connected to a real server process."""

import asyncio
import sys
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
import pytest_lsp
from lsprotocol import types

from heatline.lsp import messages
from heatline.lsp.messages import Command, Entry, Notification, Request

SERVER = [sys.executable, "-m", "heatline", "lsp"]
PATIENCE_S = 60

FULL_SUPPORT = types.ClientCapabilities(
    workspace=types.WorkspaceClientCapabilities(
        code_lens=types.CodeLensWorkspaceClientCapabilities(refresh_support=True),
        inlay_hint=types.InlayHintWorkspaceClientCapabilities(refresh_support=True),
        apply_edit=True,
        workspace_edit=types.WorkspaceEditClientCapabilities(document_changes=True),
    ),
    text_document=types.TextDocumentClientCapabilities(
        hover=types.HoverClientCapabilities(content_format=[types.MarkupKind.Markdown])
    ),
    window=types.WindowClientCapabilities(
        work_done_progress=True, show_document=types.ShowDocumentClientCapabilities(support=True)
    ),
)


async def until(condition: Callable):
    """Wait for a condition to hold, and return its value."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.01)
    return value


class Editor:
    def __init__(self) -> None:
        self.client = pytest_lsp.make_test_lsp_client()
        # lsprotocol takes a code action that has a command for a bare command.
        converter = self.client.protocol._converter
        converter.register_structure_hook(
            types.Command | types.CodeAction, lambda action, _: converter.structure(action, types.CodeAction)
        )
        self.heat: dict[str, messages.Heat] = {}
        self.overview: messages.Overview | None = None
        self.runs: list[messages.RunState] = []
        self.refreshed: list[str] = []
        self.questions: list[str] = []
        self.answers: list[str | None] = []
        """The choices to make, in order. Without one, a question stays open."""
        self.edits: list[types.WorkspaceEdit] = []
        self.proposals: list[messages.Proposal] = []
        self.alerts: list[messages.Alert] = []
        self._versions: dict[str, int] = {}
        self._closed = False

        @self.client.feature(Notification.HEAT)
        def heat(params):
            self.heat[params.uri] = _read(params, messages.Heat)

        @self.client.feature(Notification.PROFILE)
        def profile(params):
            self.overview = _read(params, messages.ProfileState).overview

        @self.client.feature(Notification.RUN)
        def run(params):
            self.runs.append(_read(params, messages.RunState))

        @self.client.feature(Notification.PROPOSAL)
        def proposal(params):
            self.proposals.append(_read(params, messages.Proposal))

        @self.client.feature(Notification.ALERT)
        def alert(params):
            self.alerts.append(_read(params, messages.Alert))

        @self.client.feature(Request.CONSENT)
        async def consent(params):
            question = _read(params, messages.Question)
            return await self._answer(f"{question.message}\n{question.detail}") == question.allow

        @self.client.feature(types.WINDOW_SHOW_MESSAGE_REQUEST)
        async def ask(params):
            answer = await self._answer(params.message)
            return next((action for action in params.actions if action.title == answer), None)

        @self.client.feature(types.WORKSPACE_APPLY_EDIT)
        def apply_edit(params):
            self.edits.append(params.edit)
            return types.ApplyWorkspaceEditResult(applied=True)

        for method in (types.WORKSPACE_CODE_LENS_REFRESH, types.WORKSPACE_INLAY_HINT_REFRESH):
            self.client.feature(method)(lambda _, method=method: self.refreshed.append(method))

    async def _answer(self, question: str) -> str | None:
        self.questions.append(question)
        await until(lambda: self.answers)
        return self.answers.pop(0)

    async def start(self, folder: Path, capabilities: types.ClientCapabilities, options: dict) -> None:
        await self.client.start_io(*SERVER)
        folders = [types.WorkspaceFolder(folder.as_uri(), folder.name)]
        await self.client.initialize_session(
            types.InitializeParams(capabilities, workspace_folders=folders, initialization_options=options)
        )

    async def close(self) -> None:
        if not self._closed:
            self._closed = True
            await asyncio.wait_for(self.client.shutdown_session(), PATIENCE_S)
            await self.client.stop()

    @property
    def messages(self) -> list[str]:
        return [message.message for message in self.client.messages]

    async def execute(self, command: Command, *arguments):
        return await self.client.workspace_execute_command_async(types.ExecuteCommandParams(command, list(arguments)))

    async def show(self, profile: Path) -> None:
        await self.execute(Command.OPEN_PROFILE, str(profile))

    async def profile(self, request: dict | str) -> None:
        """Have the server run a program, and wait for the end of that run."""
        await self.execute(Command.PROFILE, request)
        await self.run_end()

    async def run_end(self) -> None:
        await until(lambda: self.runs and not self.runs[-1].running)

    def configure(self, **options) -> None:
        self.client.workspace_did_change_configuration(types.DidChangeConfigurationParams({"heatline": options}))

    def open(self, file: Path, text: str | None = None) -> None:
        self._versions[file.as_uri()] = 1
        item = types.TextDocumentItem(file.as_uri(), "python", 1, file.read_text() if text is None else text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def edit(self, file: Path, start: tuple[int, int], end: tuple[int, int], text: str) -> None:
        self._versions[file.as_uri()] += 1
        document = types.VersionedTextDocumentIdentifier(self._versions[file.as_uri()], file.as_uri())
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change(start, end, text)]))

    async def lenses(self, file: Path, command: Command = Command.SHOW_PLACE) -> dict[int, types.Command]:
        """Those with figures or, if `command` says so, the Optimise lenses."""
        params = types.CodeLensParams(types.TextDocumentIdentifier(file.as_uri()))
        lenses = await self.client.text_document_code_lens_async(params)
        return {lens.range.start.line: lens.command for lens in lenses if lens.command.command == command}

    async def actions(self, file: Path, line: int) -> dict[str, types.CodeAction]:
        here = types.Range(types.Position(line, 0), types.Position(line, 0))
        context = types.CodeActionContext([d for d in await self.diagnostics(file) if d.range.start.line == line])
        params = types.CodeActionParams(types.TextDocumentIdentifier(file.as_uri()), here, context)
        return {action.title: action for action in await self.client.text_document_code_action_async(params)}

    async def labels(self, file: Path) -> dict[int, str]:
        await self.lenses(file)  # the answer comes after all that earlier messages set off
        return {line.line: line.label for line in self.heat[file.as_uri()].lines if line.label}

    async def trends(self, file: Path) -> dict[int, str]:
        await self.lenses(file)
        return {line.line: line.trend.text for line in self.heat[file.as_uri()].lines if line.trend}

    async def diagnostics(self, file: Path) -> list[types.Diagnostic]:
        await self.lenses(file)
        return list(self.client.diagnostics.get(file.as_uri(), ()))

    async def hover(self, file: Path, line: int) -> types.MarkupContent | None:
        params = types.HoverParams(types.TextDocumentIdentifier(file.as_uri()), types.Position(line, 0))
        hover = await self.client.text_document_hover_async(params)
        return hover and hover.contents

    async def inlay_hints(self, file: Path, first: int, last: int) -> list[types.InlayHint]:
        within = types.Range(types.Position(first, 0), types.Position(last, 0))
        params = types.InlayHintParams(types.TextDocumentIdentifier(file.as_uri()), within)
        return list(await self.client.text_document_inlay_hint_async(params))

    def entries(self, section: str) -> list[Entry]:
        return [entry for each in self.overview.sections if each.id == section for entry in each.entries]


def change(start: tuple[int, int], end: tuple[int, int], text: str) -> types.TextDocumentContentChangePartial:
    return types.TextDocumentContentChangePartial(types.Range(types.Position(*start), types.Position(*end)), text)


def _read(params, kind):
    return msgspec.convert(_plain(params), kind)


def _plain(value):
    """pygls hands over the parameters of a custom message as nested named tuples."""
    if hasattr(value, "_asdict"):
        return {name: _plain(each) for name, each in value._asdict().items()}
    return [_plain(each) for each in value] if isinstance(value, list) else value
