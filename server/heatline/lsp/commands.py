"""The server's commands. Each takes at most one argument, and reports a failure to the user itself."""

import asyncio
import inspect
import os
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from lsprotocol import types
from pygls.lsp.server import LanguageServer

from heatline import extras
from heatline.analysis.document import open_in_workspace
from heatline.analysis.history import History, past_runs
from heatline.errors import HeatlineError
from heatline.exchange.export import FORMATS, export
from heatline.lsp import wording
from heatline.lsp.client import Client
from heatline.lsp.display import Display
from heatline.lsp.messages import Command, ExportFormat, ExportRequest, PastRun, PreparedRun, RunRequest, Workers
from heatline.lsp.optimizing import Optimizer
from heatline.lsp.presenter import Presenter
from heatline.lsp.programs import EditorRun
from heatline.lsp.review import Review
from heatline.lsp.runner import Runner
from heatline.lsp.shown import Shown, ShownProfile
from heatline.present import changes
from heatline.profiles import storage
from heatline.profiles.summary import Summary
from heatline.rewrite.llm.endpoint import take_endpoint
from heatline.viewer.page import render_page, write_page

_PAGE = ExportFormat("html", "Interactive report, as one page", ".html")
_WORKBOOK = ExportFormat("xlsx", "Workbook of the trace's analysis", ".xlsx")


class Commands:
    def __init__(self, client: Client, display: Display) -> None:
        self.client, self.display = client, display
        endpoint = take_endpoint(os.environ)
        self.presenter = Presenter(client, display, has_model=endpoint is not None)
        self.history = History[RunRequest]()
        self.runner = Runner(client, self.presenter, self.history)
        self.review = Review(client, display, self.runner)
        self.optimizer = Optimizer(client, display, self.runner, self.history, self.review, endpoint)

    def register(self, server: LanguageServer) -> None:
        presenter, runner = self.presenter, self.runner
        actions: dict[Command, Callable[..., Any]] = {
            Command.PROFILE: self._profile,
            Command.PREPARE_RUN: self._prepare_run,
            Command.RUN_EXITED: runner.note_exit,
            Command.STOP: lambda: runner.end(EditorRun.stop),
            Command.KILL: lambda: runner.end(EditorRun.kill),
            Command.PAUSE: lambda: runner.pause(True),
            Command.RESUME: lambda: runner.pause(False),
            Command.OPEN_PROFILE: self._open_profile,
            Command.ANALYZE_TRACE: presenter.open_trace,
            Command.PAST_RUNS: self._past_runs,
            Command.COMPARE: self._compare,
            Command.END_COMPARISON: lambda: presenter.change(comparison=None),
            Command.SELECT: presenter.select,
            Command.CHOOSE_WORKERS: presenter.choose_workers,
            Command.CLEAR_FILTERS: lambda: presenter.change(workers=Workers(), selection=None),
            Command.EXPORT_FORMATS: lambda: _export_formats(presenter.require_shown()),
            Command.EXPORT: self._export,
            Command.VIEWER_PAGE: lambda: asyncio.to_thread(render_page),
            Command.VIEWER_DATA: self._viewer_data,
            Command.CLEAR: presenter.clear,
            Command.SHOW_PLACE: self.display.show_place,
            Command.LOCATE: self.display.locate,
            Command.NEXT_HOT_LINE: self.display.next_hot_line,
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
        loaded = await self.presenter.open(self.client.path_of(path))
        if loaded and not (before and before.is_same_run(loaded)):
            self.client.tell_notes(loaded.notes)
        return loaded is not None

    async def _past_runs(self) -> list[PastRun]:
        folders = [folder / storage.DEFAULT_FOLDER for folder in self.client.folders]
        folders += [self.presenter.shown.path.parent] if self.presenter.shown else []
        return [self.runner.describe(run) for run in await asyncio.to_thread(past_runs, folders)]

    async def _compare(self, path: str | None) -> bool:
        loaded = self.presenter.require_finished()
        if path:
            earlier = await asyncio.to_thread(lambda: [Summary(open_in_workspace(self.client.path_of(path)))])
        else:
            earlier = await asyncio.to_thread(self.history.before, loaded.path, loaded.profile, self.client.folders)
        comparison = await self.presenter.compare(loaded, earlier)
        verdict = await asyncio.to_thread(changes.verdict, comparison)
        # A run that ended early looks faster, so that is said first.
        doubts = [
            each.message for each in changes.notices(comparison) if each.code in ("program-failed", "partial-run")
        ]
        self.client.tell(" ".join([*doubts, verdict]), types.MessageType.Warning if doubts else types.MessageType.Info)
        return True

    async def _export(self, request: ExportRequest) -> bool:
        shown = self.presenter.require_shown()
        await asyncio.to_thread(_write_export, shown, request.format, self.client.path_of(request.path))
        return True

    async def _viewer_data(self, path: str | None) -> dict[str, str]:
        """The message for the page, with the data of that file or, without one, of whatever is shown."""
        shown = self.presenter.shown
        try:
            if path and (file := self.client.path_of(path)) != (shown and shown.path):
                shown = ShownProfile(await self.presenter.load(file))
            shown = shown or self.presenter.require_shown()
            return {"type": "data", "data": await asyncio.to_thread(shown.page_data)}
        except HeatlineError as error:
            return {"type": "error", "message": wording.of_error(error).text}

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
                self.client.tell_error(error)
            else:
                return result if isinstance(result, types.Location) else msgspec.to_builtins(result)
            return None

        execute.__annotations__ = {}  # pygls 2 takes them for classes, which `Any` is not on Python 3.10
        return execute


def _export_formats(shown: Shown) -> list[ExportFormat]:
    others = FORMATS.values() if isinstance(shown, ShownProfile) else ()
    of_trace = [_WORKBOOK] if shown.document.trace else []
    return [_PAGE, *(ExportFormat(each.id, each.title, each.suffix) for each in others), *of_trace]


def _write_export(shown: Shown, format_id: str, path: Path) -> None:
    if format_id not in (known := [each.id for each in _export_formats(shown)]):
        raise HeatlineError("usage", f"this cannot be exported as {format_id!r}", f"choose from: {', '.join(known)}")
    if format_id == _WORKBOOK.id and shown.document.trace:
        extras.require("traces", "a workbook")
        from heatline.report.trace_workbook import write as write_workbook  # slow to import

        write_workbook(shown.document.trace, path)
    elif not isinstance(shown, ShownProfile):
        write_page(shown.page_data(), path)
    elif format_id == _PAGE.id:
        compared = shown.comparison.runs if shown.comparison else []
        write_page(shown.page_data(), path, [shown.loaded.profile, *(run.profile for run in compared)])
    else:
        export(shown.chosen_profile(), format_id, path)
