"""Change what is shown. The work is done off the event loop, and the latest wish wins."""

import asyncio
import dataclasses
from collections.abc import Awaitable, Sequence
from pathlib import Path

from heatline.analysis.index import Analysis
from heatline.analysis.selection import Selection
from heatline.analysis.view import Recording, View
from heatline.compare.comparison import Comparison
from heatline.compare.wording import verdict
from heatline.errors import HeatlineError
from heatline.lsp.client import Client
from heatline.lsp.display import Display
from heatline.lsp.messages import Workers
from heatline.profiles.summary import Summary


class Presenter:
    def __init__(self, client: Client, display: Display) -> None:
        self._client = client
        self._display = display
        self.view: View | None = None
        """The display catches up with it."""
        self.choices = 0
        """How often a profile was opened or cleared."""
        self._analysing = asyncio.Lock()

    @property
    def shown(self) -> View:
        if self.view is None:
            raise HeatlineError("no-profile", "no profile is shown", "profile a program first")
        return self.view

    @property
    def finished(self) -> Recording:
        if (recording := self.shown.recording).is_trace:
            raise HeatlineError(
                "not-a-profile", f"{recording.name} is a trace, and only profiles are compared", "open a profile"
            )
        if recording.live:
            raise HeatlineError("busy", f"{recording.name} is still being profiled", "stop it first")
        return recording

    async def open(self, path: Path) -> Recording | None:
        return await self.show_when_ready(asyncio.to_thread(Recording.load, path, self._client.folders))

    async def show_when_ready(self, loading: Awaitable[Recording | None]) -> Recording | None:
        """None if another was asked for, or all were cleared, meanwhile."""
        self.choices += 1
        choice = self.choices
        recording = await loading
        if recording and choice == self.choices:
            await self.show(recording)
        return recording if choice == self.choices else None

    async def show(self, recording: Recording) -> None:
        """A later state of the same run keeps the filters."""
        if self.view and self.view.recording.is_same_run(recording):
            view = dataclasses.replace(self.view, recording=recording, comparison=None)
        else:
            view = View(recording)
        await self._present(view, heat_first=not recording.live)

    def clear(self) -> None:
        self.choices += 1
        self.view = None
        self._display.show(None)

    async def select(self, selection: Selection | None, label: str) -> None:
        await self._present(dataclasses.replace(self.shown, selection=selection, selection_label=label))

    async def choose_workers(self, workers: Workers) -> None:
        await self._present(View(self.shown.recording, workers))

    async def clear_filters(self) -> None:
        await self._present(View(self.shown.recording, comparison=self.shown.comparison))

    async def compare(self, recording: Recording, earlier: Sequence[Summary]) -> str:
        """Returns the verdict."""
        comparison = await asyncio.to_thread(lambda: Comparison(earlier, [recording.summary]))
        if self.shown.recording is not recording:
            raise HeatlineError("superseded", "another profile was opened meanwhile", "compare again")
        await self._present(View(recording, comparison=comparison))
        return await asyncio.to_thread(verdict, comparison)

    async def end_comparison(self) -> None:
        await self._present(dataclasses.replace(self.shown, comparison=None))

    async def _present(self, view: View, *, heat_first: bool = False) -> None:
        """Findings and lenses take longer than the heatmap, which need not wait for them."""
        self.view = view
        async with self._analysing:
            if self.view is not view:
                return
            try:
                analysis = await asyncio.to_thread(Analysis, view)
            except HeatlineError:
                if self.view is view:
                    self.view = self._display.heatmap.analysis.view if self._display.heatmap else None
                raise
            if heat_first and self.view is view:
                self._display.show_heat(analysis)
            await asyncio.to_thread(analysis.add_detail)
            if self.view is not None:
                self._display.show(analysis)
