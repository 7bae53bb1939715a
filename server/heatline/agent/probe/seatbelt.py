"""What macOS offers to keep a process from changing anything outside itself: a profile for its sandbox.

The call is deprecated and its language has no manual, though browsers rest on both. So a profile is used only after a
throwaway process has shown what it does.
"""

import contextlib
import ctypes
import os
import signal
import socket
import sys
import time
from collections.abc import Callable

assert sys.platform != "win32"

# The last rule that fits wins. The loader writes to `dtracehelper` for a library that has probes.
_PROFILE = """
(version 1)
(allow default)
(deny ipc-posix* ipc-sysv* lsopen appleevent-send user-preference-write)
(allow ipc-posix-shm-read*)
(deny signal (target others))
(deny file-write* network* process-fork process-exec {on_refusal})
(deny network-outbound (literal "/private/var/run/syslog"))
(allow file-write* (subpath (param "SCRATCH")))
(allow file-write-data (literal "/dev/null") (literal "/dev/dtracehelper"))
"""
_SIGNALLING = "(with send-signal SIGSYS)"
_FAILS, _REFUSES, _SIGNALS = range(10, 13)
_SIGNAL_DELAY_S = 0.1

Enter = Callable[[str, str], bool]  # given a profile and the scratch folder


def _enter(profile: str, scratch: str) -> bool:
    parameters = (ctypes.c_char_p * 3)(b"SCRATCH", os.fsencode(os.path.realpath(scratch)), None)
    start = ctypes.CDLL(None).sandbox_init_with_parameters
    return not start(profile.encode(), ctypes.c_uint64(0), parameters, ctypes.byref(ctypes.c_char_p()))


def forbid_effects(scratch: str, enter: Enter = _enter) -> bool:
    """From now on such calls fail, except for writes in the scratch folder. True if each also raises SIGSYS.

    A process can enter only one sandbox, so it ignores that signal while libraries load.
    """
    for on_refusal in (_SIGNALLING, ""):
        if (found := _try(profile := _PROFILE.format(on_refusal=on_refusal), scratch, enter)) in (_REFUSES, _SIGNALS):
            signal.signal(signal.SIGSYS, signal.SIG_IGN)
            return enter(profile, scratch) and found == _SIGNALS
    return False


def _try(profile: str, scratch: str, enter: Enter) -> int:
    if not (pid := os.fork()):
        try:
            signals: list[int] = []
            signal.signal(signal.SIGSYS, lambda number, _: signals.append(number))
            os._exit(_what_holds(scratch, signals) if enter(profile, scratch) else _FAILS)
        finally:
            os._exit(_FAILS)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def _what_holds(scratch: str, signals: list[int]) -> int:
    """The scratch folder is inside another of Heatline's, so an attempt that succeeds does no harm."""
    os.mkdir(inside := os.path.join(scratch, "trial"))
    os.rmdir(inside)
    if signals:
        return _FAILS
    attempts: tuple[Callable[[], object], ...] = (
        lambda: open(f"{scratch}-trial", "w").close(),
        lambda: os.fork() or os._exit(0),
        lambda: socket.socket().bind(("127.0.0.1", 0)),
    )
    found = _SIGNALS
    for attempt in attempts:
        with contextlib.suppress(PermissionError):
            attempt()
            return _FAILS
        deadline = time.monotonic() + _SIGNAL_DELAY_S
        while found == _SIGNALS and not signals:
            found = _REFUSES if time.monotonic() > deadline else found
        signals.clear()
    return found
