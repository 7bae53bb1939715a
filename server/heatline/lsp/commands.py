"""The server's commands. Each takes at most one argument, and reports a failure to the user itself."""

import asyncio
import inspect
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from lsprotocol import types
from pygls.lsp.server import LanguageServer

from heatline.analysis.history import History, past_runs
from heatline.analysis.selection import Selection
from heatline.analysis.view import Recording
from heatline.errors import HeatlineError
from heatline.lsp import exports, viewer
from heatline.lsp.client import Client
from heatline.lsp.display import Display
from heatline.lsp.messages import (
    Command,
    Cursor,
    ExportFormat,
    ExportRequest,
    OptimizeRequest,
    PastRun,
    Place,
    PreparedRun,
    RunRequest,
    SelectRequest,
    Workers,
)
from heatline.lsp.optimizing import Optimizer
from heatline.lsp.presenter import Presenter
from heatline.lsp.review import Review
from heatline.lsp.runner import Runner
from heatline.lsp.tracing import analyze
from heatline.profiles import storage
from heatline.viewer.page import render_page


class Commands:
    def __init__(self, server: LanguageServer, client: Client) -> None:
        self._server = server
        self._client = client

    def add_running(self, runner: Runner) -> None:
        @self._command(Command.PROFILE)
        async def profile(request: RunRequest | str) -> None:
            runner.begin(RunRequest(script=request) if isinstance(request, str) else request, in_terminal=False)

        @self._command(Command.PREPARE_RUN)
        async def prepare_run(request: RunRequest) -> PreparedRun:
            return runner.begin(request, in_terminal=True).prepared

        @self._command(Command.RUN_EXITED)
        async def run_exited(run_id: str) -> None:
            runner.note_exit(run_id)

        @self._command(Command.STOP)
        async def stop() -> None:
            await runner.stop()

        @self._command(Command.KILL)
        async def kill() -> None:
            await runner.kill()

        @self._command(Command.PAUSE)
        async def pause() -> None:
            runner.pause(True)

        @self._command(Command.RESUME)
        async def resume() -> None:
            runner.pause(False)

    def add_showing(self, presenter: Presenter, history: History) -> None:
        client = self._client

        @self._command(Command.OPEN_PROFILE)
        async def open_profile(path: str) -> bool:
            before = presenter.view
            recording = await presenter.open(self._path(path))
            if recording and recording.notes and not (before and before.recording.is_same_run(recording)):
                client.tell(" ".join(recording.notes), types.MessageType.Warning)
            return recording is not None

        @self._command(Command.ANALYZE_TRACE)
        async def analyze_trace(path: str) -> bool:
            return await presenter.show_when_ready(analyze(self._path(path), client)) is not None

        @self._command(Command.CLEAR)
        async def clear() -> None:
            presenter.clear()

        @self._command(Command.PAST_RUNS)
        async def list_past_runs() -> list[PastRun]:
            shown = [presenter.view.recording.path.parent] if presenter.view else []
            return past_runs([*shown, *(folder / storage.DEFAULT_FOLDER for folder in client.folders)])

        @self._command(Command.COMPARE)
        async def compare(path: str | None) -> bool:
            recording = presenter.finished
            earlier = await asyncio.to_thread(
                lambda: (
                    [Recording.load(self._path(path)).summary] if path else history.before(recording, client.folders)
                )
            )
            client.tell(await presenter.compare(recording, earlier))
            return True

        @self._command(Command.END_COMPARISON)
        async def end_comparison() -> None:
            await presenter.end_comparison()

        @self._command(Command.CHOOSE_WORKERS)
        async def choose_workers(workers: Workers) -> None:
            await presenter.choose_workers(workers)

        @self._command(Command.CLEAR_FILTERS)
        async def clear_filters() -> None:
            await presenter.clear_filters()

        @self._command(Command.EXPORT_FORMATS)
        async def export_formats() -> list[ExportFormat]:
            return exports.formats(presenter.shown)

        @self._command(Command.EXPORT)
        async def export(request: ExportRequest) -> bool:
            await asyncio.to_thread(exports.write, presenter.shown, request.format, self._path(request.path))
            return True

    def add_viewer(self, presenter: Presenter) -> None:
        @self._command(Command.VIEWER_PAGE)
        async def page() -> str:
            return await asyncio.to_thread(render_page)

        @self._command(Command.VIEWER_DATA)
        async def data(path: str | None) -> dict[str, str]:
            file = self._path(path) if path else None
            return await asyncio.to_thread(viewer.message_for_page, presenter.view, file, self._client.folders)

        @self._command(Command.SELECT)
        async def select(request: SelectRequest) -> None:
            if request.selection or presenter.view:
                await presenter.select(msgspec.convert(request.selection, Selection | None), request.label)

    def add_editing(self, display: Display, optimizer: Optimizer, review: Review) -> None:
        @self._command(Command.SHOW_PLACE)
        async def show_place(place: Place) -> types.Location:
            self._client.reveal(location := display.locate(place))
            return location

        @self._command(Command.LOCATE)
        async def locate(place: Place) -> types.Location:
            return display.locate(place)

        @self._command(Command.NEXT_HOT_LINE)
        async def next_hot_line(cursor: Cursor | None) -> types.Location:
            self._client.reveal(location := display.next_hot_line(cursor))
            return location

        @self._command(Command.OPTIMIZE)
        async def optimize(request: OptimizeRequest) -> None:
            optimizer.begin(request)

        @self._command(Command.APPLY_REWRITE)
        async def apply_rewrite(proposal_id: str) -> bool:
            await review.apply(proposal_id)
            return True

    def _path(self, path: str) -> Path:
        return Path(*self._client.folders[:1], path).absolute()

    def _command(self, name: Command) -> Callable[[Callable[..., Any]], None]:
        return lambda action: self._register(name, action)

    def _register(self, name: Command, action: Callable[..., Any]) -> None:
        hints = typing.get_type_hints(action)
        expected = [hints[parameter] for parameter in inspect.signature(action).parameters]

        async def execute(*arguments: Any) -> Any:
            try:
                given = arguments[0] if arguments else None
                result = await action(*(msgspec.convert(given, kind) for kind in expected))
            except msgspec.ValidationError as error:
                self._client.tell(f"{name} got a wrong argument: {error}", types.MessageType.Error)
            except HeatlineError as error:
                self._client.tell(str(error), types.MessageType.Error)
            else:
                return result if isinstance(result, types.Location) else msgspec.to_builtins(result)
            return None

        self._server.command(name)(execute)
