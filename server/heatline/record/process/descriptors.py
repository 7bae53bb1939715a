"""The open files that the program inherits. A pipe's other end sees no EOF while any process still holds this one."""

import contextlib
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

_STDERR = 2


def inherited() -> Iterator[int]:
    try:
        numbers = [int(name) for name in os.listdir("/dev/fd")]
    except OSError:
        numbers = [0, 1, _STDERR]
    for number in numbers:
        with contextlib.suppress(OSError):  # the one that read the list is closed by now
            if os.get_inheritable(number):
                yield number


def leave_to_program(but: Iterable[Path]) -> None:
    """Let go of all but stderr, terminals, and the files to be written by these names, such as /dev/stdout or -."""
    kept = []
    for path in but:
        with contextlib.suppress(OSError):
            kept.append(os.fstat(1) if path == Path("-") else path.stat())
    with contextlib.suppress(OSError), open(os.devnull, "r+b") as nothing:
        for number in inherited():
            facts = os.fstat(number)
            is_kept = number == _STDERR or any(os.path.samestat(facts, each) for each in kept)
            if not (is_kept or stat.S_ISCHR(facts.st_mode)):
                os.dup2(nothing.fileno(), number, inheritable=number < _STDERR)


if sys.platform != "win32":

    def only(descriptor: int) -> list[Any]:
        """The actions for `posix_spawn` that give a helper this one as its standard streams, and no other."""
        closing = [(os.POSIX_SPAWN_CLOSE, number) for number in inherited() if number > _STDERR]
        return [*((os.POSIX_SPAWN_DUP2, descriptor, number) for number in (0, 1, _STDERR)), *closing]
