"""Read the project's files as a run begins.

A module is compiled when it is imported, but the journal names it only at its first sample, which may come hours
later. If it has been edited by then, only this copy has the text that runs.
"""

import contextlib
import itertools
import os
import threading
import time
from collections.abc import Iterator, Sequence

from heatline.profiles.paths import real_path
from heatline.record.journal.sources import Original
from heatline.source.paths import project_folders

_MOST_FOLDERS, _MOST_BYTES = 5000, 32 << 20
# A small project is read at once, and a large one so slowly that the program does not notice.
_FREE_CPU_S, _SHARE_OF_A_CORE = 0.01, 0.005


def read_in_background(
    roots: Sequence[str], started_at: float, originals: dict[str, Original], ended: threading.Event
) -> None:
    """On a thread, since listing one folder of data can take seconds."""

    def read() -> None:
        began, size = time.monotonic(), 0
        for file in _python_files(roots):
            if file and file not in originals:
                with contextlib.suppress(OSError, ValueError):
                    if original := Original.read(file, started_at):
                        originals[file] = original
                        size += len(original.text)
            ahead_s = (time.thread_time() - _FREE_CPU_S) / _SHARE_OF_A_CORE - (time.monotonic() - began)
            if ended.wait(max(ahead_s, 0)) or size > _MOST_BYTES:
                return

    threading.Thread(target=read, daemon=True).start()


def _python_files(roots: Sequence[str]) -> Iterator[str | None]:
    """Those beside the script come first. None follows each folder, so that the caller can rest."""
    folders = (os.path.dirname(root) if os.path.isfile(root) else root for root in roots)
    listings = itertools.chain.from_iterable(map(project_folders, dict.fromkeys(folders)))
    for files in itertools.islice(listings, _MOST_FOLDERS):
        yield from (real_path(file) for file in files if file.endswith(".py"))
        yield None
