"""Run one profile at a time as cancellable work, and show its figures as it runs and when it has ended."""

import asyncio
import contextlib
import logging
import shlex
import time
from collections.abc import Callable
from pathlib import Path

from lsprotocol import types

from heatline.analysis.history import History, KeptRun
from heatline.errors import HeatlineError
from heatline.lsp import wording
from heatline.lsp.client import Client
from heatline.lsp.messages import Notification, PastRun, RunRequest, RunState
from heatline.lsp.presenter import Presenter
from heatline.lsp.programs import EditorRun, root_of
from heatline.lsp.shown import LoadedProfile
from heatline.present.units import format_bytes, format_seconds
from heatline.present.words import SEPARATOR, joined
from heatline.profiles import storage
from heatline.profiles.outcome import describe_exit
from heatline.record import destination, identity
from heatline.record.runfolder import Status

_LIVE_INTERVAL_S = 1.0
_MOST_OF_A_CORE = 0.2
_STOP_PATIENCE_S = 4
_WAIT, _KILL = "Keep Waiting", "Kill It"


class Runner:
    def __init__(self, client: Client, presenter: Presenter, history: History[RunRequest]) -> None:
        self._client = client
        self._presenter = presenter
        self._history = history
        self._current: tuple[EditorRun, asyncio.Task[None]] | None = None
        self._announced: RunState | None = None
        self._arguments = {identity.NO_ARGUMENTS: ""}  # by their id

    def check_idle(self) -> None:
        if self._current:
            raise HeatlineError("busy", f"{self._current[0].title} is still being profiled", "stop it first")

    def begin(self, request: RunRequest, *, in_terminal: bool) -> EditorRun:
        """Watch a new run. If it is to be in a terminal, starting its command is left to the client."""
        self.check_idle()
        run = EditorRun(request, root_of(request, self._client.folders))
        self._history.keep(run.profile_path)  # one from `heatline run` is about to be replaced
        self._arguments[run.arguments_id] = shlex.join([*request.python_args, *request.args])
        if not in_terminal:
            run.start_without_terminal()
        self._current = run, asyncio.create_task(self._watch(run))
        self._announce(run, running=True)
        return run

    async def capture(self, request: RunRequest, check_folder: Path) -> EditorRun:
        """Run the program to its end, for the optimiser. Cancelling this interrupts it, as Ctrl-C does."""
        self.check_idle()
        run = EditorRun(request, root_of(request, self._client.folders), check_folder)
        if self._client.options.terminal:
            self._client.notify(Notification.START, run.prepared)
        else:
            run.start_without_terminal()

        async def watch() -> None:
            try:
                await self._wait(run)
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

    def describe(self, run: KeptRun) -> PastRun:
        heading, key = run.heading, run.heading.arguments_id if run.heading else None
        arguments = "" if key is None else self._arguments.get(key, f"(arguments {key[:4]})")
        outcome = "damaged"
        if heading:
            ending = "finished" if heading.exit_code == 0 else wording.short_error(heading) or describe_exit(heading)
            outcome = format_seconds(heading.wall_s) + SEPARATOR + ending
        loaded = self._presenter.loaded
        is_shown = bool(heading and loaded and heading.started_at == loaded.profile.started_at)
        return PastRun(str(run.path), run.name, run.saved_at, key, arguments, outcome, is_shown)

    def note_exit(self, run_id: str) -> None:
        if self._current and self._current[0].id == run_id:
            self._current[0].note_exit()

    def pause(self, paused: bool) -> None:
        if self._current is None:
            raise HeatlineError("not-recording", "no program is being profiled", "start one first")
        self._current[0].pause(paused)
        self._announce(self._current[0], running=True)

    def request_stop(self) -> None:
        if self._current:
            self._current[0].stop()

    async def end(self, how: Callable[[EditorRun], None]) -> None:
        """Stop or kill the run. Returns when the profile so far is shown."""
        if self._current:
            how(self._current[0])
            await asyncio.wait([self._current[1]])

    async def _wait(self, run: EditorRun, report: Callable[[str], None] | None = None) -> bool:
        """As `run.wait`. With `report`, its progress and its figures so far are shown meanwhile."""
        tasks = {"live": asyncio.create_task(self._show_live(run))} if report else {}

        def follow(status: Status) -> None:
            self._announce(run, running=True)  # `heatline pause` can pause it too
            if run.stopped and "offer" not in tasks:
                tasks["offer"] = asyncio.create_task(self._offer_to_kill(run))
            if report:
                report(_describe(status, run.stopped))
            for task in tasks.values() if status.state == "finishing" else ():
                task.cancel()

        try:
            return await run.wait(follow)
        finally:
            for task in tasks.values():
                task.cancel()

    async def _offer_to_kill(self, run: EditorRun) -> None:
        """A program that goes on after Stop may be saving its work, so only the user kills it."""
        await asyncio.sleep(_STOP_PATIENCE_S)
        question = f"{run.title} did not end within {_STOP_PATIENCE_S} s of Stop. It may be saving its work."
        with contextlib.suppress(HeatlineError):  # this editor asks no questions, but has the command
            asking = self._client.ask(question, _WAIT, _KILL, kind=types.MessageType.Warning)
            if await asyncio.shield(asking) == _KILL:  # a question cannot be taken back, so its answer will come
                run.kill()

    async def _watch(self, run: EditorRun) -> None:
        try:
            with self._client.telling_failure(f"cannot show the profile of {run.title}"):
                async with self._client.progress(run.id, f"Profiling {run.title}", run.stop) as report:
                    if await self._wait(run, report):
                        await self._show_result(run)
        except asyncio.CancelledError:
            run.stop()  # the server is leaving, and nothing else could stop a program that has no terminal
            raise
        finally:
            self._current = None
        if (loaded := self._presenter.loaded) and loaded.live:
            self._presenter.clear()  # no profile came of that run
        self._announce(run, running=False)

    async def _show_live(self, run: EditorRun) -> None:
        """Show the figures so far, until this is cancelled or the user opens or clears a profile."""
        choices, was_paused = self._presenter.choices, False
        began, cpu_before = time.monotonic(), time.process_time()
        while True:
            await asyncio.sleep(_LIVE_INTERVAL_S - (time.monotonic() - began))
            # All that the server did counts, so an open panel slows the updates of a large profile too.
            await asyncio.sleep((time.process_time() - cpu_before) / _MOST_OF_A_CORE - (time.monotonic() - began))
            began, cpu_before = time.monotonic(), time.process_time()
            is_unchanged, was_paused = was_paused and run.is_paused, run.is_paused
            if is_unchanged or not self._client.options.live:
                continue
            try:
                profile = await asyncio.to_thread(run.snapshot)
                if self._presenter.choices != choices:
                    return
                if profile and profile.processes:
                    await self._presenter.show(LoadedProfile(profile, run.profile_path, live=True))
            except (HeatlineError, OSError) as error:
                # The run's files change while they are read. The next turn may do better.
                logging.getLogger(__name__).info("No live figures this time: %s", error)

    def _announce(self, run: EditorRun, *, running: bool) -> None:
        state = RunState(run.id, running, paused=running and run.is_paused, stopping=running and run.stopped)
        if state != self._announced:
            self._announced = state
            self._client.notify(Notification.RUN, state)

    async def _show_result(self, run: EditorRun) -> None:
        if destination.is_set_aside(run.profile_path):
            return await self._keep_earlier(run)
        try:
            loaded = await self._presenter.open(run.profile_path)
        finally:
            await asyncio.to_thread(self._history.keep, run.profile_path, run.request)
        if loaded and run.output_path:
            ran = f"{loaded.name} ran for {format_seconds(loaded.profile.wall_s)}"
            self._client.tell(f"{ran}. Its output is in {run.output_path}")
        if loaded:
            self._client.tell_notes(loaded.notes, types.MessageType.Info if run.stopped else types.MessageType.Warning)

    async def _keep_earlier(self, run: EditorRun) -> None:
        failed = await asyncio.to_thread(storage.load, run.profile_path)
        cause, buttons = wording.of_run(failed, failed.notices, is_shown=False)[0]
        output = f" Its output is in {run.output_path}" if run.output_path else ""
        kept = "It failed before it did any work, so its earlier profile is kept."
        self._client.tell(f"{cause} {kept}{output}", types.MessageType.Warning, *buttons)
        if not self._presenter.shown or ((loaded := self._presenter.loaded) and loaded.live):
            await self._presenter.open(run.profile_path.parent.with_name(run.profile_path.name))


def _describe(status: Status, stopped: bool) -> str:
    if status.state == "finishing":
        return "saving the profile"
    if stopped:
        return "stopping"
    parts = ["paused" if status.paused else "", f"{status.elapsed_s:.0f} s"]
    if status.cpu_s is not None:
        parts.append(f"{format_seconds(status.cpu_s)} CPU")
    if status.resident_bytes is not None:
        parts.append(f"{format_bytes(status.resident_bytes)} resident")
    return joined(parts, SEPARATOR)
