"""Keep a replay from leaving any trace, and notice when the code under test tries to.

The system is what holds, where it can. An audit hook names what Python code was about to do. Where the hook is all
that there is, no native code is loaded that could go round it.
"""

import contextlib
import ctypes
import functools
import importlib
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from . import Stopped

if sys.platform == "win32":
    from . import windows
else:
    import fcntl
    import resource
if sys.platform == "linux":
    from . import kernel
elif sys.platform == "darwin":
    from . import seatbelt

TRAPPED_STATUS = int(getattr(signal, "SIGSYS", 31))
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | getattr(os, "O_TEMPORARY", 0)  # that deletes the file
_NULL_DEVICE = (os.devnull, r"\\.\nul") if sys.platform == "win32" else (os.devnull,)
_FILE_EVENTS = (
    "os.remove", "os.rename", "os.mkdir", "os.rmdir", "os.link", "os.symlink", "os.truncate", "os.chmod",
    "os.chown", "os.chflags", "os.utime", "os.setxattr", "os.removexattr", "shutil.", "tempfile.",
)  # fmt: skip
_OTHER_EVENTS = (
    "socket.__new__", "socket.getaddrinfo", "socket.gethostby", "socket.getnameinfo", "subprocess.", "sqlite3.",
    "urllib.", "webbrowser.", "pty.", "builtins.input", "syslog.", "fcntl.flock", "fcntl.lockf", "os.lockf",
    "os.system", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "os.kill", "os.startfile", "_winapi.",
    "winreg.Create", "winreg.Delete", "winreg.Set", "winreg.Save", "winreg.Load",
    "winreg.Disable", "winreg.Enable", "msvcrt.locking",
)  # fmt: skip
# They change this process alone, and would carry over from one run to the next.
_PROCESS_EVENTS = ("os.chdir", "os.putenv", "os.unsetenv")
_AUDITED_LIBRARIES = ("numpy", "pandas")  # their native code opens files through Python
_COMPILER = ("numba", "llvmlite", "numpy", "scipy")
_UNAUDITED_MODULES = ("_dbm", "_gdbm", "_tkinter", "_posixshmem", "_multiprocessing", "readline", "_msi", "winsound")


class ReachedOutside(Stopped):
    """The message names what it tried to do."""

    def __init__(self, what: str, arguments: tuple[Any, ...] = ()) -> None:
        super().__init__(what)
        self.arguments = [each for each in arguments if type(each) in (str, bytes, int)]


class _Hook:
    def __init__(self) -> None:
        self.scratch = ""
        self.is_alone = False
        self.is_running = self.compiles = False
        self.exit_on_effects: Callable[[], object] | None = None
        self.unconfinable: str | None = None

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            what = self._opening(arguments[0], arguments[2])
        elif event.startswith(_FILE_EVENTS):
            is_own = all(map(self._is_scratch, arguments[: 2 if event.endswith(("rename", "link")) else 1]))
            what = f"calls {event}" if self.is_running or not is_own else None
        elif event.startswith(_OTHER_EVENTS) or (self.is_running and event.startswith(_PROCESS_EVENTS)):
            what = f"calls {event}"
        elif event == "winreg.ConnectRegistry":
            what = "reaches another computer's registry" if arguments[0] else None
        else:
            what = self._native_code(event, arguments) if self.is_alone else None
        if what and event == "import" and self.compiles and not self.is_running:
            raise ImportError(f"a replay never {what}")  # Numba tries for cffi and PyYAML, and does without them.
        if what:
            # A library that is being imported may only be looking for a place for its cache.
            raise ReachedOutside(what, arguments) if self.is_running else PermissionError(f"a replay never {what}")

    def _opening(self, path: Any, flags: int) -> str | None:
        if flags & _WRITING:
            is_own = not self.is_running and (_spelling(path) in _NULL_DEVICE or self._is_scratch(path))
            return None if is_own else "writes a file"
        # A library may load more of itself on first use.
        places = map(os.path.normcase, (sys.prefix, sys.base_prefix, "/proc/", "/sys/", "/usr/", "<"))
        is_code = (name := _spelling(path)).startswith(tuple(places)) or name.endswith((".py", ".pyc"))
        return "reads a file" if self.is_running and not is_code else None

    def _is_scratch(self, path: Any) -> bool:
        return isinstance(path, int) or _spelling(os.path.realpath(os.fsdecode(path))).startswith(self.scratch + os.sep)

    def _native_code(self, event: str, arguments: tuple[Any, ...]) -> str | None:
        if event == "import":
            library = arguments[0].partition(".")[0]
            is_native = arguments[1] is not None and library not in (*sys.stdlib_module_names, *_AUDITED_LIBRARIES)
            if not (is_native or library in _UNAUDITED_MODULES):
                return None
        elif event in ("ctypes.dlopen", "ctypes.dlsym", "ctypes.dlsym/handle"):
            library = "ctypes"
        else:
            return None
        if self.compiles and _is_of_compiler(library):
            return None
        self.unconfinable = library
        return f"uses {library}"


def _spelling(path: Any) -> str:
    return os.path.normcase(str(path))


def _is_of_compiler(library: str) -> bool:
    """Whether it is a part of Numba, or Numba is what uses `ctypes`. A rule's kernel only computes."""
    callers = (
        frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in traceback.walk_stack(sys._getframe(3))
    )
    return (next((name for name in callers if name != "ctypes"), "") if library == "ctypes" else library) in _COMPILER


_hook = _Hook()


def end_with_heatline(lifeline: int | None) -> None:
    """Only Heatline can stop a replay that is stuck in native code, so none may outlive it.

    `lifeline` is a pipe whose other end Heatline holds. On Windows its job does the same.
    """
    if sys.platform != "win32" and lifeline is not None:
        _exit_on(signal.SIGIO)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
        with contextlib.suppress(BlockingIOError):
            os.read(lifeline, 1)
            os._exit(1)  # it was closed already


def _exit_on(number: int) -> object:
    """With that number as the status. A handler in Python would wait for the GIL."""
    system = ctypes.CDLL(None)
    return system.signal(number, system._exit)


def _forbid_effects(scratch: str, library_file: str | None) -> Callable[[], object] | None:
    """If the system can also notice each attempt, it returns what makes that end the process with TRAPPED_STATUS."""
    if sys.platform == "win32":
        windows.restrict(scratch)
        exit_on_effects = windows.forbid_effects(scratch, library_file) if library_file else None
        return exit_on_effects and functools.partial(exit_on_effects, TRAPPED_STATUS)
    else:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if sys.platform == "linux" and kernel.forbid_effects(scratch):
            return lambda: (_exit_on(TRAPPED_STATUS), kernel.signal_effects())
        if sys.platform == "darwin" and seatbelt.forbid_effects(scratch):
            return lambda: _exit_on(TRAPPED_STATUS)
        return None


def confine(scratch: str, loaded: list[str], library_file: str | None, *, compiles: bool) -> None:
    """Call it before anything of the user's environment is imported. `loaded` are the program's libraries."""
    _hook.scratch, _hook.compiles = _spelling(os.path.realpath(scratch)), compiles
    _hook.exit_on_effects = _forbid_effects(scratch, library_file)
    sys.addaudithook(_hook)
    import site

    site.main()
    if sys.platform == "win32":  # the first call would try a process or a pipe, in whatever library asks
        import platform

        platform.uname()
    if not _hook.exit_on_effects:
        for name in set(loaded) & set(_AUDITED_LIBRARIES):
            with contextlib.suppress(Exception):
                importlib.import_module(name)  # they use ctypes as they start
        for module in (os, sys.modules[os.name]):
            for name in ("mkfifo", "mknod"):  # these have no audit event
                vars(module).pop(name, None)
        _hook.is_alone = True


def unconfinable_need() -> str | None:
    """Why the code cannot be checked, if a library was refused."""
    library = _hook.unconfinable
    return library and f"it needs {library}, which this system cannot keep from writing in a replay"


def end_loading() -> None:
    """The libraries are loaded, so any further try to write is one of the code under test."""
    torch = sys.modules.get("torch")
    if _hook.exit_on_effects and not (torch and torch.cuda.is_initialized()):  # CUDA keeps opening its devices
        _hook.exit_on_effects()  # C code may pass over a failure in silence


@contextlib.contextmanager
def running() -> Iterator[None]:
    _hook.is_running = True
    try:
        yield
    finally:
        _hook.is_running = False
