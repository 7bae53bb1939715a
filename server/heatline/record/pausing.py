"""A run's pause switch, a file that every recorder maps (`native/core/session.h`).

Its first byte is 1 while recording is paused. The times of all changes follow, on `record.clock`.
"""

import struct
import sys
from pathlib import Path

from heatline.record import clock

_TIME = struct.Struct("<q")


class PauseSwitch:
    def __init__(self, path: Path) -> None:
        self.path = path

    def create(self) -> None:
        # Appending keeps a pause that a front end asked for before the run began.
        with self.path.open("ab") as file:
            if not file.tell():
                file.write(b"\0")

    @property
    def is_paused(self) -> bool:
        return self._read()[:1] == b"\1"

    def set(self, paused: bool) -> None:
        self.create()
        with self.path.open("r+b") as file:  # in place, or the recorders' maps would not see it
            if sys.platform != "win32":  # there a lock would keep readers out too
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX)
            if file.read()[0] != paused:
                file.write(_TIME.pack(clock.now_ns()))
                file.seek(0)
                file.write(bytes([paused]))

    def paused_s(self, started_ns: int, wall_s: float) -> float:
        """How much of a run's time it was paused for."""
        changes = [min(max((ns - started_ns) / 1e9, 0), wall_s) for (ns,) in _TIME.iter_unpack(self._read()[1:])]
        return sum(end - start for start, end in zip(changes[::2], [*changes[1::2], wall_s], strict=False))

    def _read(self) -> bytes:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""
