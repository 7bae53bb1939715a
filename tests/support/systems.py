"""What a system lacks, for tests that are marked `everywhere`."""

import sys

import pytest

from support.running import HOOKS_C, IS_WINDOWS

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it uses what only Linux has")
windows_only = pytest.mark.skipif(not IS_WINDOWS, reason="it uses what only Windows has")
needs_posix = pytest.mark.skipif(IS_WINDOWS, reason="Windows has neither fork nor signals")
needs_fine_clocks = pytest.mark.skipif(IS_WINDOWS, reason="there, a thread's clock is too coarse to give the truth")
needs_c_hooks = pytest.mark.skipif(not HOOKS_C, reason="this recorder does not hook the C library")

START_METHODS = [
    "spawn",
    *(pytest.param(method, marks=needs_posix) for method in ("fork", "forkserver")),
]
# The cheapest one.
START_METHOD = "spawn" if IS_WINDOWS else "fork"

# Source for the tests' programs.
LIBC = 'ctypes.CDLL("ucrtbase", use_errno=True)' if IS_WINDOWS else "ctypes.CDLL(None, use_errno=True)"
KILL_SELF = f"os.kill(os.getpid(), {137 if IS_WINDOWS else 9})"  # on Windows, the number becomes the exit status
