"""Show the figures of a program that is still running."""

import asyncio
import logging
import time

from heatline.errors import HeatlineError
from heatline.lsp.client import Client
from heatline.lsp.presenter import Presenter
from heatline.lsp.programs import EditorRun
from heatline.lsp.shown import LoadedProfile

_INTERVAL_S = 1.0
_MOST_OF_A_CORE = 0.2


async def show_live(run: EditorRun, client: Client, presenter: Presenter) -> None:
    """Until it is cancelled, or the user opens or clears a profile."""
    choices, was_paused = presenter.choices, False
    began, cpu_before = time.monotonic(), time.process_time()
    while True:
        await asyncio.sleep(_INTERVAL_S - (time.monotonic() - began))
        # All that the server did counts, so an open panel slows the updates of a large profile too.
        await asyncio.sleep((time.process_time() - cpu_before) / _MOST_OF_A_CORE - (time.monotonic() - began))
        began, cpu_before = time.monotonic(), time.process_time()
        is_unchanged, was_paused = was_paused and run.is_paused, run.is_paused
        if is_unchanged or not client.options.live:
            continue
        try:
            profile = await asyncio.to_thread(run.snapshot)
            if presenter.choices != choices:
                return
            if profile and profile.processes:
                await presenter.show(LoadedProfile(profile, run.profile_path, live=True))
        except (HeatlineError, OSError) as error:
            # The run's files change while they are read. The next turn may do better.
            logging.getLogger(__name__).info("No live figures this time: %s", error)
