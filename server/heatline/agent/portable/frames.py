"""Every thread's frames, as they are at one moment."""

from __future__ import annotations

import sys
from sys import _current_frames

from .thread_hiding import CALLS_C_API, ctypes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from types import FrameType
    from typing import Any

_IS_PYPY = sys.implementation.name == "pypy"
_itertools: Any = __import__("itertools")

_frames: Iterator[dict[int, FrameType] | None] = iter(_current_frames, None)
if CALLS_C_API:
    # Since 3.12 a sub-interpreter has its own allocator and GIL, and `_current_frames` corrupts memory if one exists.
    # Builtins alone look and then call, so that the GIL cannot change hands in between.
    _function, _call = ctypes.PYFUNCTYPE(ctypes.c_void_p), __import__("_operator").call
    _newest, _main = (_function((f"PyInterpreterState_{name}", ctypes.pythonapi)) for name in ("Head", "Main"))
    # A tuple makes the choice: 3.13t can let go of the GIL inside `dict.get`, and a fork then inherits that lock.
    _is_alone = map(_main().__eq__, iter(_newest, None))
    _frames = map(_call, map((type(None), _current_frames).__getitem__, _is_alone))


def current_frames() -> tuple[dict[int, FrameType] | None, dict[FrameType, FrameType | None] | None]:
    """Each thread's innermost frame, if that can be seen; and each frame's caller, where `f_back` is not safe later.

    PyPy prints an internal traceback for `f_back` of a compiled frame that has returned since `_current_frames`. So
    builtins alone follow all the stacks, in one call: while no bytecode runs, the GIL cannot change hands.
    """
    if not _IS_PYPY:
        return next(_frames), None
    innermost: dict[int, FrameType] = {}
    found: list[FrameType | None] = []
    caller_of = vars(type(sys._getframe()))["f_back"].__get__
    fill_innermost: Iterable[None] = filter(None, map(innermost.update, _itertools.starmap(_current_frames, [()])))
    # The list grows while it is read, until every stack has ended in None.
    found.extend(_itertools.chain(fill_innermost, innermost.values(), map(caller_of, filter(None, found))))
    return innermost, dict(zip(filter(None, found), found[len(innermost) :]))
