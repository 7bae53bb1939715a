"""Look for one rewrite at a time, as cancellable work on another thread."""

import asyncio
import concurrent.futures
import logging
import threading
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec
from lsprotocol import types

from heatline.analysis.history import History
from heatline.analysis.index import Analysis
from heatline.errors import HeatlineError
from heatline.lsp.client import Client
from heatline.lsp.consent import Permissions
from heatline.lsp.display import Display
from heatline.lsp.messages import OptimizeRequest, Place, RunRequest
from heatline.lsp.programs import launch_of, request_without_arguments, root_of
from heatline.lsp.review import Review
from heatline.lsp.runner import Runner
from heatline.rewrite.interface import Cancelled, Consent, Launch, Outcome, Ran, Spot, Supervisor
from heatline.rewrite.llm.endpoint import Endpoint

_TOKEN_PREFIX = "optimize-"  # the extension shows this progress as a notification
_POLL_S = 0.1

T = TypeVar("T")


class Optimizer:
    def __init__(
        self,
        client: Client,
        display: Display,
        runner: Runner,
        history: History,
        review: Review,
        endpoint: Endpoint | None,
    ) -> None:
        self._client = client
        self._display = display
        self._runner = runner
        self._history = history
        self._review = review
        self._endpoint = endpoint
        self._permissions = Permissions(client)
        self._cancelled: threading.Event | None = None  # set while a search runs
        self._tasks: set[asyncio.Task[None]] = set()

    def begin(self, request: OptimizeRequest) -> None:
        if self._cancelled:
            raise HeatlineError("busy", "a rewrite is still being looked for", "wait for it, or cancel it")
        self._runner.check_idle()
        if self._display.heatmap is None:
            raise HeatlineError("no-profile", "no profile is shown", "profile a program first")
        if request.ask_model and self._endpoint is None:
            where = "the setting heatline.model" if self._client.options.reviews else "HEATLINE_MODEL for the server"
            raise HeatlineError("no-model", "no model is named", f"set {where}")
        analysis = self._display.heatmap.analysis
        spot = self._spot(analysis, request.place)
        profiled = self._history.request_of(analysis.view.recording.path)
        run = request.run or profiled or request_without_arguments(analysis.profile)
        launch = launch_of(run, root_of(run, self._client.folders))
        self._cancelled = cancelled = threading.Event()

        async def work() -> None:
            try:
                outcomes = await self._search(spot, run, launch, cancelled, use_rules=not request.ask_model)
                await self._review.present(outcomes, profiled or run, has_model=self._endpoint is not None)
            except Cancelled:
                pass
            except HeatlineError as error:
                self._client.tell(str(error), types.MessageType.Error)
            except Exception as error:
                # Nobody awaits this task, so the user would otherwise see the progress end and nothing follow.
                logging.getLogger(__name__).exception("Looking for a rewrite failed")
                self._client.tell(f"looking for a rewrite failed: {type(error).__name__}", types.MessageType.Error)

        self._tasks.add(task := asyncio.create_task(work()))
        task.add_done_callback(self._tasks.discard)

    def cancel(self) -> None:
        if self._cancelled:
            self._cancelled.set()

    def _spot(self, analysis: Analysis, place: Place) -> Spot:
        """The optimiser reads the file from disk, so it needs the lines' numbers of now."""
        document = self._display.document_of(place.file)
        if not self._display.is_saved(document):
            raise HeatlineError("unsaved-changes", f"{Path(place.file).name} has unsaved changes", "save it first")
        if (line_map := document.line_map) is None:
            raise HeatlineError(
                "no-samples", f"the profile has no figures for {place.file}", "profile a program that runs it"
            )
        indices = ((line_map.index(line), row) for line, row in analysis.lines.get(place.file, {}).items())
        figures = {at + 1: msgspec.structs.replace(row, line=at + 1) for at, row in indices if at is not None}
        return Spot(document.file, self._display.locate(place).range.start.line + 1, figures)

    async def _search(
        self, spot: Spot, run: RunRequest, launch: Launch, cancelled: threading.Event, *, use_rules: bool
    ) -> list[Outcome]:
        loop = asyncio.get_running_loop()

        def run_program(check_folder: Path) -> Ran:
            ended = _result(asyncio.run_coroutine_threadsafe(self._runner.capture(run, check_folder), loop), cancelled)
            return Ran(f"exit status {ended.exit_code}" if ended.exit_code else None)

        def search(supervisor: Supervisor) -> list[Outcome]:
            from heatline.rewrite.optimizer import optimize  # slow to import, and most sessions never need it

            return optimize([spot], launch, run_program, supervisor, endpoint=self._endpoint, use_rules=use_rules)

        title = f"Optimising {Path(spot.file).name}:{spot.line}"
        try:
            async with self._client.progress(f"{_TOKEN_PREFIX}{uuid.uuid4()}", title, cancelled.set) as report:
                outcomes = await asyncio.to_thread(search, self._supervisor(launch, report, cancelled))
                if cancelled.is_set():
                    raise Cancelled
                return outcomes
        finally:
            cancelled.set()  # if the server is leaving, the thread has to stop its processes and delete the inputs
            self._cancelled = None

    def _supervisor(self, launch: Launch, report: Callable[[str], None], cancelled: threading.Event) -> Supervisor:
        loop = asyncio.get_running_loop()

        def tell(step: str) -> None:
            if not cancelled.is_set():
                loop.call_soon_threadsafe(report, step)

        def allows(consent: Consent, detail: str) -> bool:
            answer = asyncio.run_coroutine_threadsafe(self._permissions.allows(consent, detail, launch), loop)
            return _result(answer, cancelled)

        return Supervisor(tell, allows, cancelled)


def _result(future: concurrent.futures.Future[T], cancelled: threading.Event) -> T:
    while not cancelled.is_set():
        if concurrent.futures.wait([future], _POLL_S).done:
            return future.result()
    future.cancel()
    raise Cancelled
