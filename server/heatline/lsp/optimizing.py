"""Look for one rewrite at a time, with the user's consent, as cancellable work on another thread."""

import asyncio
import concurrent.futures
import json
import os
import threading
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from lsprotocol import types

from heatline.analysis.history import History
from heatline.analysis.prospects import hottest_line
from heatline.errors import HeatlineError
from heatline.lsp.client import Client, visible
from heatline.lsp.display import Display
from heatline.lsp.messages import OptimizeRequest, Place, Question, Request, RunRequest
from heatline.lsp.programs import launch_of, request_without_arguments, root_of
from heatline.lsp.review import Review
from heatline.lsp.runner import Runner
from heatline.lsp.shown import ShownProfile
from heatline.rewrite.interface import Cancelled, Consent, Launch, Outcome, Ran, Spot, Supervisor
from heatline.rewrite.llm.endpoint import Endpoint
from heatline.rewrite.spots import run_seconds

_TOKEN_PREFIX = "optimize-"  # the extension shows this progress as a notification
_POLL_S = 0.1

T = TypeVar("T")


@dataclass
class Optimizer:
    _client: Client
    _display: Display
    _runner: Runner
    _history: History[RunRequest]
    _review: Review
    _endpoint: Endpoint | None
    _cancelled: threading.Event | None = None  # set while a search runs
    _tasks: set[asyncio.Task[None]] = field(default_factory=set)
    _always: set[str] = field(default_factory=set)  # consents; a client that reviews keeps its own, across restarts

    def begin(self, request: OptimizeRequest) -> None:
        if self._cancelled:
            raise HeatlineError("still-searching", "a rewrite is still being looked for", "wait for it, or cancel it")
        self._runner.check_idle()
        shown = self._display.require_heatmap().shown
        if request.ask_model and self._endpoint is None:
            where = "the setting heatline.model" if self._client.options.reviews else "HEATLINE_MODEL for the server"
            raise HeatlineError("no-model", "no model is named", f"set {where}")
        spot = self._spot(shown, request.place)
        profiled = self._history.request_of(shown.path)
        run = request.run or profiled or request_without_arguments(shown.loaded.profile)
        launch = launch_of(run, root_of(run, self._client.folders))
        self._cancelled = cancelled = threading.Event()

        async def work() -> None:
            with self._client.telling_failure("looking for a rewrite failed"):
                outcomes = await self._search(spot, run, launch, cancelled, request)
                if outcomes is None:
                    return
                if (found := next((each for each in outcomes if each.rewrite), None)) and found.rewrite:
                    await self._review.present(found, found.rewrite, launch, profiled or run)
                elif await self._review.explain(outcomes, launch, has_model=self._endpoint is not None):
                    self.begin(msgspec.structs.replace(request, try_numba=True))

        self._tasks.add(task := asyncio.create_task(work()))
        task.add_done_callback(self._tasks.discard)

    def cancel(self) -> None:
        if self._cancelled:
            self._cancelled.set()

    def _spot(self, shown: ShownProfile, place: Place) -> Spot:
        """The optimiser reads the file from disk, so it needs the lines' numbers of now."""
        document = self._display.document_of(place.file)
        if not self._display.is_saved(document):
            raise HeatlineError("unsaved-changes", f"{Path(place.file).name} has unsaved changes", "save it first")
        if (line_map := document.line_map) is None:
            raise HeatlineError(
                "no-samples", f"the profile has no figures for {place.file}", "profile a program that runs it"
            )
        rows = {row.line: row for row in shown.loaded.summary.lines if row.file == place.file}
        # The viewer names a finding by its first line.
        if finding := next((each for each in shown.loaded.findings if Place(each.file, each.line) == place), None):
            place = Place(place.file, hottest_line(rows, finding.line, finding.last_line))
        indices = ((line_map.index(line), row) for line, row in rows.items())
        figures = {at + 1: msgspec.structs.replace(row, line=at + 1) for at, row in indices if at is not None}
        line = self._display.locate(place).range.start.line + 1
        return Spot(document.file, line, figures, run_seconds(shown.loaded.summary))

    async def _search(
        self, spot: Spot, run: RunRequest, launch: Launch, cancelled: threading.Event, request: OptimizeRequest
    ) -> list[Outcome] | None:
        loop = asyncio.get_running_loop()

        def on_loop(work: Coroutine[Any, Any, T]) -> T:
            future = asyncio.run_coroutine_threadsafe(work, loop)
            while not cancelled.is_set():
                if concurrent.futures.wait([future], _POLL_S).done:
                    return future.result()
            future.cancel()
            raise Cancelled

        def run_program(check_folder: Path) -> Ran:
            ended = on_loop(self._runner.capture(run, check_folder))
            return Ran(f"exit status {ended.exit_code}" if ended.exit_code else None)

        def search(tell: Callable[[str], None]) -> list[Outcome]:
            from heatline.rewrite.optimizer import optimize  # slow to import, and most sessions never need it

            supervisor = Supervisor(tell, lambda *asked: on_loop(self._allows(launch, *asked)), cancelled)
            return optimize(
                [spot],
                launch,
                run_program,
                supervisor,
                endpoint=self._endpoint,
                use_rules=not request.ask_model,
                wants_short=True,
                tries_numba=request.try_numba,
            )

        try:
            title = f"Optimising {Path(spot.file).name}:{spot.line}"
            return await self._client.in_thread(_TOKEN_PREFIX, title, search, cancelled)
        finally:
            self._cancelled = None

    async def _allows(self, launch: Launch, consent: Consent, detail: str) -> bool:
        """Ask the user before the optimiser runs anything, or sends source away."""
        question = _question(consent, visible(detail), launch)
        if self._client.options.reviews:
            return await self._client.request(Request.CONSENT, question) is True
        if question.key in self._always:
            return True
        text = f"{question.message}\n{question.detail}"
        answer = await self._client.ask(text, question.allow, question.always, "Cancel", kind=types.MessageType.Warning)
        if answer == question.always:
            self._always.add(question.key)
        return answer in (question.allow, question.always)


def _question(consent: Consent, detail: str, launch: Launch) -> Question:
    if consent is Consent.SEND_SOURCE:
        return Question(
            key=json.dumps([consent.name, detail]),
            message=f"Send this code to {detail}?",
            detail="The model gets the code around this line, its figures, and the types and shapes of its data. "
            "It gets no data values.",
            allow="Send",
            always="Always for This Host",
        )
    # `-m pytest` is another program in each folder.
    first, *rest = launch.arguments
    program = [launch.cwd, rest[0]] if first == "-m" else os.path.realpath(first)
    if consent is Consent.RUN_PROGRAM:
        message = "Run your program again, to capture this code's inputs?"
        detail += f"\n\nIt runs in {visible(launch.cwd)}, once and to its end, and does all that a plain run does."
    else:
        message = "Run the model's code, to check it? It is kept from writing and from the network, but can read."
    return Question(json.dumps([consent.name, program]), message, detail, "Run", "Always for This Script")
