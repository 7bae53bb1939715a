"""The server's commands. Each takes at most one argument, and reports a failure to the user itself."""

import asyncio
import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from lsprotocol import types
from pygls.lsp.server import LanguageServer

from heatline.analysis.document import open_in_workspace
from heatline.analysis.history import History, past_runs
from heatline.errors import HeatlineError
from heatline.lsp import exports
from heatline.lsp.client import Client
from heatline.lsp.display import Display
from heatline.lsp.messages import Command, Cursor, ExportRequest, PastRun, Place, PreparedRun, RunRequest
from heatline.lsp.optimizing import Optimizer
from heatline.lsp.presenter import Presenter
from heatline.lsp.review import Review
from heatline.lsp.runner import Runner
from heatline.lsp.shown import LoadedProfile, ShownProfile
from heatline.profiles import storage
from heatline.profiles.summary import Summary
from heatline.viewer.page import render_page


@dataclass
class Commands:
    client: Client
    display: Display
    presenter: Presenter
    history: History[RunRequest]
    runner: Runner
    optimizer: Optimizer
    review: Review

    def register(self, server: LanguageServer) -> None:
        presenter, runner = self.presenter, self.runner
        actions: dict[Command, Callable[..., Any]] = {
            Command.PROFILE: self._profile,
            Command.PREPARE_RUN: self._prepare_run,
            Command.RUN_EXITED: runner.note_exit,
            Command.STOP: runner.stop,
            Command.KILL: runner.kill,
            Command.PAUSE: lambda: runner.pause(True),
            Command.RESUME: lambda: runner.pause(False),
            Command.OPEN_PROFILE: self._open_profile,
            Command.ANALYZE_TRACE: self._analyze_trace,
            Command.PAST_RUNS: self._past_runs,
            Command.COMPARE: self._compare,
            Command.END_COMPARISON: presenter.end_comparison,
            Command.SELECT: presenter.select,
            Command.CHOOSE_WORKERS: presenter.choose_workers,
            Command.CLEAR_FILTERS: presenter.clear_filters,
            Command.EXPORT_FORMATS: lambda: exports.formats(presenter.require_shown()),
            Command.EXPORT: self._export,
            Command.VIEWER_PAGE: lambda: asyncio.to_thread(render_page),
            Command.VIEWER_DATA: self._viewer_data,
            Command.CLEAR: presenter.clear,
            Command.SHOW_PLACE: self._show_place,
            Command.LOCATE: self.display.locate,
            Command.NEXT_HOT_LINE: self._next_hot_line,
            Command.OPTIMIZE: self.optimizer.begin,
            Command.APPLY_REWRITE: self.review.apply,
        }
        for name in Command:
            server.command(name)(self._handler(name, actions[name]))

    def _profile(self, request: RunRequest | str) -> None:
        self.runner.begin(RunRequest(script=request) if isinstance(request, str) else request, in_terminal=False)

    def _prepare_run(self, request: RunRequest) -> PreparedRun:
        return self.runner.begin(request, in_terminal=True).prepared

    async def _open_profile(self, path: str) -> bool:
        before = self.presenter.loaded
        loaded = await self.presenter.open(self._path(path))
        if loaded and loaded.notes and not (before and before.is_same_run(loaded)):
            self.client.tell(" ".join(loaded.notes), types.MessageType.Warning)
        return loaded is not None

    async def _analyze_trace(self, path: str) -> bool:
        return await self.presenter.open_trace(self._path(path))

    def _past_runs(self) -> list[PastRun]:
        folders = [folder / storage.DEFAULT_FOLDER for folder in self.client.folders]
        folders += [self.presenter.shown.path.parent] if self.presenter.shown else []
        return [PastRun(str(path), name, saved_at) for path, name, saved_at in past_runs(folders)]

    async def _compare(self, path: str | None) -> bool:
        loaded = self.presenter.require_finished()
        if path:
            earlier = await asyncio.to_thread(lambda: [Summary(open_in_workspace(self._path(path)))])
        else:
            earlier = await asyncio.to_thread(self.history.before, loaded.path, loaded.profile, self.client.folders)
        self.client.tell(await self.presenter.compare(loaded, earlier))
        return True

    async def _export(self, request: ExportRequest) -> bool:
        await asyncio.to_thread(exports.write, self.presenter.require_shown(), request.format, self._path(request.path))
        return True

    async def _viewer_data(self, path: str | None) -> dict[str, str]:
        """The message for the page, with the data of that file or, without one, of whatever is shown."""
        shown = self.presenter.shown
        try:
            if path and (file := self._path(path)) != (shown and shown.path):
                profile = await asyncio.to_thread(open_in_workspace, file, self.client.folders)
                shown = ShownProfile(LoadedProfile(profile, file))
            return {
                "type": "data",
                "data": await asyncio.to_thread((shown or self.presenter.require_shown()).page_data),
            }
        except HeatlineError as error:
            return {"type": "error", "message": str(error)}

    def _show_place(self, place: Place) -> types.Location:
        return self.client.reveal(self.display.locate(place))

    def _next_hot_line(self, cursor: Cursor | None) -> types.Location:
        return self.client.reveal(self.display.next_hot_line(cursor))

    def _path(self, path: str) -> Path:
        return Path(*self.client.folders[:1], path).absolute()

    def _handler(self, name: Command, action: Callable[..., Any]) -> Callable[..., Any]:
        hints = typing.get_type_hints(action)
        expected = [hints[parameter] for parameter in inspect.signature(action).parameters]

        async def execute(*arguments: Any) -> Any:
            try:
                result = action(*(msgspec.convert(arguments[0] if arguments else None, kind) for kind in expected))
                result = await result if inspect.isawaitable(result) else result
            except msgspec.ValidationError as error:
                self.client.tell(f"{name} got a wrong argument: {error}", types.MessageType.Error)
            except HeatlineError as error:
                self.client.tell(str(error), types.MessageType.Error)
            else:
                return result if isinstance(result, types.Location) else msgspec.to_builtins(result)
            return None

        return execute
