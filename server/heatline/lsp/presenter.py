"""Change what is shown. The work is done off the event loop, and the latest wish wins."""

import asyncio
import dataclasses
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from heatline.analysis.document import open_trace, open_with_renames
from heatline.analysis.renames import find_renames, find_returns, renamed
from heatline.analysis.selection import Selection
from heatline.compare.comparison import Comparison
from heatline.errors import HeatlineError
from heatline.lsp.client import Client
from heatline.lsp.display import Display, nothing_shown
from heatline.lsp.messages import SelectRequest, Workers
from heatline.lsp.shown import LoadedProfile, Shown, ShownProfile, ShownTrace
from heatline.profiles.summary import Summary

_TOKEN_PREFIX = "trace-"  # the extension shows this progress as a notification
_FOLLOWING_PAUSE_S = 0.3


class Presenter:
    def __init__(self, client: Client, display: Display, *, has_model: bool) -> None:
        self._client = client
        self._display = display
        self._has_model = has_model
        self.shown: Shown | None = None
        """The display catches up with it."""
        self.choices = 0
        """How often a profile was opened or cleared."""
        self._indexing = asyncio.Lock()
        self._following: asyncio.Task[None] | None = None
        self._must_follow = False

    @property
    def loaded(self) -> LoadedProfile | None:
        return self.shown.loaded if isinstance(self.shown, ShownProfile) else None

    def require_shown(self) -> Shown:
        if self.shown is None:
            raise nothing_shown()
        return self.shown

    def require_finished(self) -> LoadedProfile:
        name = self.require_shown().path.name
        if (loaded := self.loaded) is None:
            raise HeatlineError("not-a-profile", f"{name} is a trace, and only profiles are compared", "open a profile")
        if loaded.live:
            raise HeatlineError("busy", f"{loaded.name} is still being profiled", "stop it first")
        return loaded

    async def load(self, path: Path) -> LoadedProfile:
        profile, renames = await asyncio.to_thread(open_with_renames, path, self._client.folders)
        former_names = {new: old for old, new in renames.items()}
        return LoadedProfile(profile, path, has_model=self._has_model, former_names=former_names)

    async def open(self, path: Path) -> LoadedProfile | None:
        """None if another was asked for, or all were cleared, meanwhile."""
        self.choices = choice = self.choices + 1
        loaded = await self.load(path)
        if choice == self.choices:
            await self.show(loaded)
        return loaded if choice == self.choices else None

    async def open_trace(self, name: str) -> bool:
        """False in the same cases, and if the user cancelled it."""
        self.choices = choice = self.choices + 1
        path = self._client.path_of(name)

        def read(tell: Callable[[str], None]) -> ShownTrace:
            trace = open_trace(path, self._client.folders, tell)
            tell("laying out the timeline")
            return ShownTrace(path, trace)

        shown = await self._client.in_thread(_TOKEN_PREFIX, f"Analysing {path.name}", read, threading.Event())
        if shown and choice == self.choices:
            await self._present(shown)
        return shown is not None and choice == self.choices

    async def show(self, loaded: LoadedProfile) -> None:
        """A later state of the same run keeps the filters."""
        shown = ShownProfile(loaded)
        if isinstance(self.shown, ShownProfile) and loaded.is_same_run(self.shown.loaded):
            shown = dataclasses.replace(self.shown, loaded=loaded, comparison=None)
        await self._present(shown, heat_first=not loaded.live)

    def follow_files(self) -> None:
        """After a change on disk, or whatever hints at one. Changes come in bursts, which are followed together."""
        self._must_follow = True
        if self._following is None or self._following.done():
            self._following = asyncio.create_task(self._follow_files())

    def clear(self) -> None:
        self.choices += 1
        self.shown = None
        self._display.show(None)

    async def select(self, request: SelectRequest) -> None:
        if request.selection or self.shown:
            selection = msgspec.convert(request.selection, Selection | None)
            await self.change(selection=selection, selection_label=request.label)

    async def choose_workers(self, workers: Workers) -> None:
        await self.change(workers=workers, selection=None, comparison=None)

    async def compare(self, loaded: LoadedProfile, earlier: Sequence[Summary]) -> Comparison:
        comparison = await asyncio.to_thread(lambda: Comparison(earlier, [loaded.summary]))
        if self.loaded is not loaded:
            raise HeatlineError("superseded", "another profile was opened meanwhile", "compare again")
        await self._present(ShownProfile(loaded, comparison=comparison))
        return comparison

    async def change(self, **changes: Any) -> None:
        """A trace has no filters and no comparison."""
        if isinstance(shown := self.require_shown(), ShownProfile):
            await self._present(dataclasses.replace(shown, **changes))

    async def _follow_files(self) -> None:
        while self._must_follow:
            self._must_follow, shown = False, self.shown
            with self._client.telling_failure("following a renamed file failed"):
                if isinstance(shown, ShownProfile) and not shown.loaded.live:
                    moved = await asyncio.to_thread(_with_renames, shown, self._client.folders)
                    if moved and self.shown is shown:
                        await self._present(moved)
                self._display.follow_disk()
            await asyncio.sleep(_FOLLOWING_PAUSE_S)

    async def _present(self, shown: Shown, *, heat_first: bool = False) -> None:
        """Findings and lenses take longer than the heatmap, which need not wait for them."""
        self.shown = shown
        async with self._indexing:
            if self.shown is not shown:
                return
            try:
                await asyncio.to_thread(shown.index)
            except HeatlineError:
                if self.shown is shown:
                    self.shown = self._display.shown
                raise
            if heat_first and self.shown is shown:
                self._display.show_heat(shown)
            await asyncio.to_thread(shown.add_detail)
            if self.shown is not None:
                self._display.show(shown)


def _with_renames(shown: ShownProfile, folders: Sequence[Path]) -> ShownProfile | None:
    profile, known = shown.loaded.profile, shown.loaded.former_names
    if not (renames := find_returns(profile, known) or find_renames(profile, folders)):
        return None
    names = {renames.get(file, file): known.get(file, file) for file in (*known, *renames)}
    former_names = {now: former for now, former in names.items() if now != former}
    loaded = dataclasses.replace(shown.loaded, profile=renamed(profile, renames), former_names=former_names)
    earlier = (
        [Summary(renamed(run.profile, renames)) for run in shown.comparison.before_runs] if shown.comparison else []
    )
    # A frame is selected by the names of its files.
    selection = None if shown.selection and shown.selection.frame else shown.selection
    comparison = Comparison(earlier, [loaded.summary]) if earlier else None
    return dataclasses.replace(shown, loaded=loaded, selection=selection, comparison=comparison)
