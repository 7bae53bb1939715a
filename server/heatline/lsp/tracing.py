"""Analyse an accelerator trace, as cancellable work on another thread."""

import asyncio
import threading
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from heatline.analysis.view import Recording
from heatline.lsp.client import Client
from heatline.lsp.documents import text_on_disk
from heatline.present.units import format_bytes
from heatline.profiles.model import Profile, Scope
from heatline.viewer.data import trace_data

_TOKEN_PREFIX = "trace-"  # the extension shows this progress as a notification
_REPORT_INTERVAL_S = 0.2


class _Cancelled(Exception):
    pass


async def analyze(path: Path, client: Client) -> Recording | None:
    """None if the user cancelled it."""
    cancelled, loop = threading.Event(), asyncio.get_running_loop()
    roots = tuple(str(folder.resolve()) for folder in client.folders)
    try:
        async with client.progress(f"{_TOKEN_PREFIX}{uuid.uuid4()}", f"Analysing {path.name}", cancelled.set) as report:

            def tell(step: str) -> None:
                if cancelled.is_set():
                    raise _Cancelled
                loop.call_soon_threadsafe(report, step)

            recording = await asyncio.to_thread(_read, path, roots, tell)
            return None if cancelled.is_set() else recording
    except _Cancelled:
        return None
    finally:
        cancelled.set()  # if the server is leaving, the thread has to end too


def _read(path: Path, roots: tuple[str, ...], tell: Callable[[str], None]) -> Recording:
    # These need NumPy, which is slow to import.
    from heatline.traces.analysis import analyze_capture
    from heatline.traces.capture import read
    from heatline.traces.inputs import shown_name

    reported_at = 0.0

    def on_progress(done: int, total: int) -> None:
        nonlocal reported_at
        if (now := time.monotonic()) > reported_at + _REPORT_INTERVAL_S:
            reported_at = now
            tell(f"read {format_bytes(done)} of {format_bytes(total)}")

    capture = read([path], on_progress=on_progress)
    tell("looking for problems")
    trace = analyze_capture(capture, roots=roots)
    tell("laying out the timeline")
    # A trace holds no source, so the files of now have to stand for those that ran.
    texts = {file: text_on_disk(file) for file in {row.place.file for row in trace.sources}}
    sources = {file: text for file, text in texts.items() if text is not None}
    profile = Profile(
        program=str(path), started_at=0, wall_s=0, exit_code=0, scope=Scope(roots=roots), sources=sources, trace=trace
    )
    return Recording(profile, path, trace_data=trace_data(capture, trace, shown_name(path.name)))
