"""Run one profile at a time as cancellable work, and show its result."""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path

from lsprotocol import types

from heatline.errors import HeatlineError
from heatline.lsp.client import Client
from heatline.lsp.history import History
from heatline.lsp.live import show_live
from heatline.lsp.messages import Notification, RunRequest, RunState
from heatline.lsp.presenter import Presenter
from heatline.lsp.programs import root_of
from heatline.lsp.run import Run
from heatline.lsp.wording import SEPARATOR
from heatline.record.runfolder import Status
from heatline.units import format_bytes, format_seconds


class Runner:
    def __init__(self, client: Client, presenter: Presenter, history: History) -> None:
        self._client = client
        self._presenter = presenter
        self._history = history
        self._current: tuple[Run, asyncio.Task[None]] | None = None
        self._announced: RunState | None = None

    def check_idle(self) -> None:
        if self._current:
            raise HeatlineError(f"{self._current[0].title} is still being profiled; stop it first")

    def begin(self, request: RunRequest, *, in_terminal: bool) -> Run:
        """Watch a new run. If it is to be in a terminal, starting its command is left to the client."""
        self.check_idle()
        run = Run(request, root_of(request, self._client.folders))
        self._history.keep(run.profile_path)  # one from `heatline run` is about to be replaced
        if not in_terminal:
            run.start_without_terminal()
        self._current = run, asyncio.create_task(self._watch(run))
        self._announce(run, running=True)
        return run

    async def capture(self, request: RunRequest, check_folder: Path) -> Run:
        """Run the program to its end, for the optimiser. Cancelling this interrupts it, as Ctrl-C does."""
        self.check_idle()
        run = Run(request, root_of(request, self._client.folders), check_folder)
        if self._client.options.terminal:
            self._client.notify(Notification.START, run.prepared)
        else:
            run.start_without_terminal()

        async def watch() -> None:
            try:
                await run.wait(lambda _: None)
            finally:
                self._current = None
                self._announce(run, running=False)

        self._current = run, (watching := asyncio.create_task(watch()))
        self._announce(run, running=True)
        try:
            await asyncio.shield(watching)  # it may take a while to clean up, and no other run starts until then
        except asyncio.CancelledError:
            run.stop()
            raise
        return run

    def note_exit(self, run_id: str) -> None:
        if self._current and self._current[0].id == run_id:
            self._current[0].note_exit()

    def pause(self, paused: bool) -> None:
        if self._current is None:
            raise HeatlineError("no program is being profiled; start one first")
        self._current[0].pause(paused)
        self._announce(self._current[0], running=True)

    def request_stop(self) -> None:
        if self._current:
            self._current[0].stop()

    async def stop(self) -> None:
        """Returns when the profile so far is shown."""
        self.request_stop()
        if self._current:
            await asyncio.wait([self._current[1]])

    async def _watch(self, run: Run) -> None:
        try:
            async with self._client.progress(run.id, f"Profiling {run.title}", run.stop) as report:
                if await self._follow(run, report):
                    await self._show_result(run)
        except HeatlineError as error:
            self._client.tell(str(error), types.MessageType.Error)
        except Exception as error:
            # Nobody awaits this task, so the user would otherwise see the progress end and nothing follow.
            logging.getLogger(__name__).exception("Watching a run failed")
            self._client.tell(f"cannot show the profile of {run.title}: {error!r}", types.MessageType.Error)
        except asyncio.CancelledError:
            run.stop()  # the server is leaving, and nothing else could stop a program that has no terminal
            raise
        finally:
            self._current = None
        if (view := self._presenter.view) and view.recording.live:
            self._presenter.clear()  # no profile came of that run
        self._announce(run, running=False)

    async def _follow(self, run: Run, report: Callable[[str], None]) -> bool:
        """As `Run.wait`."""
        live = asyncio.create_task(show_live(run, self._client, self._presenter))

        def on_status(status: Status) -> None:
            report(_describe(status, run.stopped))
            self._announce(run, running=True)  # `heatline pause` can pause it too
            if status.state == "finishing":
                live.cancel()

        try:
            return await run.wait(on_status)
        finally:
            live.cancel()

    def _announce(self, run: Run, *, running: bool) -> None:
        if (state := RunState(run.id, running, paused=running and run.is_paused)) != self._announced:
            self._announced = state
            self._client.notify(Notification.RUN, state)

    async def _show_result(self, run: Run) -> None:
        try:
            recording = await self._presenter.open(run.profile_path)
        finally:
            await asyncio.to_thread(self._history.keep, run.profile_path, run.request)
        if recording and run.output_path:
            ran = f"{recording.name} ran for {format_seconds(recording.profile.wall_s)}"
            self._client.tell(f"{ran}. Its output is in {run.output_path}")
        if recording and recording.notes:
            kind = types.MessageType.Info if run.stopped else types.MessageType.Warning
            self._client.tell(" ".join(recording.notes), kind)


def _describe(status: Status, stopped: bool) -> str:
    if status.state == "finishing":
        return "saving the profile"
    if stopped:
        return "stopping"
    parts = ["paused"] * status.paused + [f"{status.elapsed_s:.0f} s"]
    if status.cpu_s is not None:
        parts.append(f"{format_seconds(status.cpu_s)} CPU")
    if status.resident_bytes is not None:
        parts.append(f"{format_bytes(status.resident_bytes)} resident")
    return SEPARATOR.join(parts)
