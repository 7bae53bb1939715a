"""Start a recorder inside the program, and drive the native one. Python 3.8 must be able to run this.

It leaves `sys.modules` as it found it: a module imported here would hide one of that name beside the user's script.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .portable import PortableRecorder

FIELD_SEPARATOR = "\x1e"
SETTINGS_FILE = "settings"
# In the run folder, each after a process's id.
REFUSAL_SUFFIX = ".refused"  # why it is not recorded
FALLBACK_SUFFIX = ".fallback"  # why it chose the portable recorder, and a Python like its own
RANK_SUFFIX = ".rank"
APART_SUFFIX = ".apart"  # it is one of Ray's daemons
UNCAUGHT, CAUGHT, NO_MODULE = "uncaught", "caught", "no-module"  # the first field of an outcome
OLDEST_NATIVE = (3, 10)
ANY_BUILD = "*"  # for the setting `tested_builds`, where no self-test is needed
UNTESTED = "its Python has not passed the native recorder's self-test"
_SEARCH_ONLY_SAFE_FOLDERS = 0x1100  # LOAD_LIBRARY_SEARCH_DEFAULT_DIRS and _DLL_LOAD_DIR

_PURPOSES = {
    "from multiprocessing.spawn import spawn_main": "starting worker",  # until it has its own name
    "from multiprocessing.forkserver import main": "fork server",
    ".resource_tracker import main": "resource tracker",
}

# The fields of `struct heatline_options`, after its size and before `is_child`. One that is not given is 0.
OPTIONS = ("with_memory", "with_gpu", "sandbox_allows_copy", "cpu_interval_ms", "allocation_interval_bytes")


class RecorderError(Exception):
    """The recorder did not start. The message says why."""


class Recorder:
    """It can start and stop any number of times; each recording is a new journal."""

    def __init__(self, library: str) -> None:
        # `_ctypes` alone loads in a tenth of the time that `ctypes` takes.
        ctypes = import_quietly("_ctypes")
        flags = ctypes.FUNCFLAG_CDECL | ctypes.FUNCFLAG_PYTHONAPI
        if sys.platform == "win32":
            handle = ctypes.LoadLibrary(library, _SEARCH_ONLY_SAFE_FOLDERS)
        else:
            handle = ctypes.dlopen(library, os.RTLD_NOW | os.RTLD_LOCAL)
        loaded = type("Library", (), {"_handle": handle})

        def function(name: str, result_format: str = "i") -> "Any":
            result = type("Result", (ctypes._SimpleCData,), {"_type_": result_format})
            kind = type("Function", (ctypes.CFuncPtr,), {"_flags_": flags, "_restype_": result})
            try:
                return kind((name, loaded))
            except AttributeError:
                raise RecorderError(f"its library lacks {name}") from None

        self._start, self._stop = function("heatline_start"), function("heatline_stop")
        self._explain = function("heatline_explain", "z")
        self._fork_callbacks = function("heatline_fork_callbacks", "O") if sys.platform != "win32" else None

    def start(self, folder: str, options: "dict[str, int]") -> None:
        values = [options.get(name, 0) for name in (*OPTIONS, "is_child")]
        fields = [4 * (1 + len(values)), *values]
        packed = b"".join(field.to_bytes(4, sys.byteorder) for field in fields)
        result = self._start(_encode(folder), layout_name().encode(), _encode(describe_process()), packed)
        if result:
            raise RecorderError(self._explain(result).decode())

    def stop(self, outcome: str = "") -> None:
        self._stop(outcome.encode(errors="replace"))

    def follow_forks(self) -> None:
        """Give the child of each `os.fork()` a journal of its own. Call it once, after a start."""
        if sys.platform == "win32" or not self._fork_callbacks:
            return
        pause, resume, follow = self._fork_callbacks()
        os.register_at_fork(before=pause, after_in_parent=resume, after_in_child=follow)
        # native/os/linux/hooks/fork.c says why `resume` must come last, and why no Python function may see to that.
        partial, is_ = import_quietly("_functools").partial, import_quietly("_operator").is_
        for registered in import_quietly("gc").get_referrers(resume):  # the interpreter's list has no public name
            if type(registered) is list:
                os.register_at_fork(before=partial(registered.sort, key=partial(is_, resume)))


def _encode(text: str) -> bytes:
    """On Windows paths are given in UTF-8, even if Python has been told to use the old code page."""
    return text.encode("utf-8", "surrogatepass") if sys.platform == "win32" else os.fsencode(text)


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass") if sys.platform == "win32" else os.fsdecode(data)


def layout_name() -> str:
    """Such as "3.12" or "3.14t". Debug builds have other layouts, so they get a name that no table has."""
    if sys.platform == "win32":  # `winver` is such as "3.14t-arm64"
        flags = "t" * getattr(sys, "winver", "").partition("-")[0].endswith("t") + "d" * hasattr(
            sys, "gettotalrefcount"
        )
    else:
        flags = getattr(sys, "abiflags", "")
    return f"{sys.version_info[0]}.{sys.version_info[1]}{flags}"


def machine() -> str:
    """What this process's code is for, which under emulation is not what the computer is."""
    if sys.platform == "win32":
        return "arm64" if "(ARM64)" in sys.version else "x86_64" if sys.maxsize > 2**32 else "x86"
    return os.uname().machine


def build_name() -> str:
    """One word that tells this interpreter from any other. Its virtual environments have the same."""
    home = os.path.normcase(os.path.realpath(os.path.dirname(os.__file__)))
    return _encode(FIELD_SEPARATOR.join([sys.version, layout_name(), machine(), home])).hex()


def plain_python() -> str:
    """A command that runs this interpreter, or "". `sys.executable` may be an application that has Python inside."""
    beside = "python.exe" if sys.platform == "win32" else f"bin/python{layout_name()}"
    # The base comes first, because a tool may delete its virtual environment at any time.
    for path in (getattr(sys, "_base_executable", ""), sys.executable, os.path.join(sys.base_prefix, beside)):
        if path and os.path.basename(path).lower().startswith("python") and os.path.isfile(path):
            return "" if getattr(sys, "frozen", False) else path
    return ""


def native_refusal(settings: "dict[str, str]") -> "str | None":
    """Why this process must not even load the native recorder's library; None if it may."""
    if settings["recorder"] == "portable":
        return "the portable recorder was chosen"
    if sys.implementation.name != "cpython" or sys.version_info[:2] < OLDEST_NATIVE:
        return "the native recorder does not know this Python"
    tested = settings["tested_builds"].split()
    return None if ANY_BUILD in tested or build_name() in tested else UNTESTED


def seccomp_state() -> str:
    """The mode and, since Linux 5.9, the number of filters."""
    return b" ".join(_status_lines(b"Seccomp")).decode()


def resident_sizes() -> "tuple[int, int]":
    """The size now and the kernel's high-water mark, in bytes. Both are 0 if it does not tell."""
    sizes = {line[:5]: int(line.split()[1]) << 10 for line in _status_lines(b"Vm")}
    return sizes.get(b"VmRSS", 0), sizes.get(b"VmHWM", 0)


def _status_lines(prefix: bytes) -> "list[bytes]":
    if sys.platform != "linux":
        return []
    try:
        with open("/proc/self/status", "rb") as file:
            return [line.strip() for line in file if line.startswith(prefix)]
    except OSError:
        return []


def is_subinterpreter(run_folder: str) -> bool:
    """Each one runs `sitecustomize` again, but the process's one recorder sees it already."""
    if sys.implementation.name != "cpython":
        return False
    if "_signal" not in sys.modules:  # then it is one, or an application has embedded Python
        return _has_journal(run_folder, f"{os.getpid()}-")
    try:
        sys.modules["_signal"].signal(2, None)  # nobody may set that handler, but only the main one gets so far
    except (TypeError, ValueError) as error:
        return isinstance(error, ValueError)
    return False


def encode_settings(settings: "dict[str, str]") -> bytes:
    """As a process's environment is kept, which any Python can read without an import."""
    return _encode("\0".join(f"{name}={value}" for name, value in settings.items()))


def read_settings(boot_folder: str) -> "dict[str, str]":
    with open(os.path.join(boot_folder, SETTINGS_FILE), "rb") as file:
        settings = dict(entry.split("=", 1) for entry in _decode(file.read()).split("\0"))
    return {**settings, "boot_folder": boot_folder, "run_folder": os.path.dirname(boot_folder)}


def options_in(settings: "dict[str, str]") -> "dict[str, int]":
    return {name: int(settings[name]) for name in OPTIONS}


def record_until_exit(settings: "dict[str, str]") -> None:
    run_folder, options = settings["run_folder"], options_in(settings)
    if sys.platform == "win32":  # a virtual environment's launcher may be its parent, and asking for that is slow
        options["is_child"] = _has_journal(run_folder)
    else:
        options["is_child"] = str(os.getppid()) != settings.get("owner_pid")
    try:
        if seccomp_state() not in (settings["seccomp"], ""):
            # A filter cannot be read once it applies. One that the program gave its child may kill for any call.
            if _has_journal(run_folder):
                return
            options["sandbox_allows_copy"] = 0
        atexit = import_quietly("atexit")
        recorder = _start(settings, options)
    except (RecorderError, ImportError, OSError) as error:
        _leave_note(run_folder, REFUSAL_SUFFIX, _program_name(), str(error))
        return
    recorder.follow_forks()
    # The first to be registered runs last, so the program's own exit handlers are recorded.
    atexit.register(lambda: recorder.stop(describe_outcome()))
    if "RANK" in os.environ and "WORLD_SIZE" in os.environ:  # torchrun sets them
        _leave_note(run_folder, RANK_SUFFIX, os.environ["RANK"])


def _leave_note(run_folder: str, suffix: str, *fields: str) -> None:
    with open(os.path.join(run_folder, f"{os.getpid()}{suffix}"), "wb") as note:
        note.write(_encode(FIELD_SEPARATOR.join(fields)))


def _start(settings: "dict[str, str]", options: "dict[str, int]") -> "Recorder | PortableRecorder":
    """Each process chooses for itself, since a child may run in another interpreter."""
    folder, choice, owner_epoch_ns = settings["run_folder"], settings["recorder"], int(settings["owner_epoch_ns"])
    why_not = ""
    if choice != "portable":
        try:
            if refusal := native_refusal(settings):
                raise RecorderError(refusal)
            native = Recorder(settings["library"])
            native.start(folder, options)
            return native
        except (RecorderError, ImportError, OSError) as error:
            if choice == "native":
                raise
            why_not = str(error)
    portable: PortableRecorder = import_quietly(f"{__package__}.portable").PortableRecorder(owner_epoch_ns)
    portable.start(folder, options)
    if why_not:
        try:  # noqa: SIM105
            _leave_note(folder, FALLBACK_SUFFIX, why_not, plain_python())
        except OSError:
            pass  # it is recorded all the same
    return portable


def _has_journal(run_folder: str, prefix: str = "") -> bool:
    return any(name.startswith(prefix) and name.endswith(".journal") for name in os.listdir(run_folder))


def import_quietly(name: str) -> "Any":
    before = set(sys.modules)
    module = __import__(name, fromlist=["__name__"])
    for added in sys.modules.keys() - before:
        del sys.modules[added]
    return module


def _program_name() -> str:
    """Without its arguments, which may hold secrets."""
    first = sys.argv[0] if sys.argv else ""
    if first == "-m" and getattr(sys, "orig_argv", None):
        return f"-m {sys.orig_argv[-len(sys.argv)]}"
    return os.path.basename(first) or "python"


def _purpose() -> str:
    """What `multiprocessing` started this process for, if it did. The command itself is not kept."""
    arguments = getattr(sys, "orig_argv", [])
    if sys.argv[:1] != ["-c"] or len(arguments) <= len(sys.argv):
        return ""
    command = arguments[-len(sys.argv)]
    return next((purpose for text, purpose in _PURPOSES.items() if text in command), "")


def describe_process() -> str:
    try:
        folder = os.getcwd()
    except OSError:
        folder = "/"
    standard_library = os.path.dirname(os.__file__)
    fields = [str(os.getpid()), _program_name(), _purpose(), layout_name(), folder, standard_library]
    fields += [sys.prefix, sys.base_prefix]
    return FIELD_SEPARATOR.join(fields + [entry for entry in sys.path if entry.endswith("-packages")])


def _lacks_main_module() -> bool:
    """`sys.argv` gets the module's path just before that runs, which a package may also prevent by its own exit."""
    if getattr(sys, "argv", [])[:1] != ["-m"] or not (package := _program_name()[3:].partition(".")[0]):
        return False
    return package not in sys.modules and not sys.modules["_frozen_importlib"]._find_spec(package, None)


def _runs_only_test(frame: "Any") -> bool:
    """pytest leaves the error of the last test, even if that was expected and another test failed."""
    item = frame.f_locals.get("item") if frame.f_code.co_name == "pytest_runtest_call" else None
    return getattr(getattr(item, "session", None), "testscollected", 0) == 1


def _unwrap(error: BaseException) -> "tuple[BaseException, list[Any]]":
    """The error or, of a group, its first one, with the entries of the traceback from the outermost."""
    entries, entry = [], error.__traceback__
    while entry:
        entries.append(entry)
        entry = entry.tb_next
    if sys.version_info >= (3, 11) and isinstance(error, BaseExceptionGroup):  # noqa: F821
        error, inner = _unwrap(error.exceptions[0])
        entries += inner
    return error, entries


def describe_outcome() -> str:
    """The last error's kind, its type, and each of its files with a line. Not its message, which may hold secrets."""
    error = getattr(sys, "last_value", None)
    if not isinstance(error, BaseException):
        return NO_MODULE if _lacks_main_module() else ""
    error, entries = _unwrap(error)
    # Others set `last_value` too. Only an error that nothing caught has the whole stack.
    is_uncaught = not entries or entries[0].tb_frame.f_code.co_name in ("<module>", "_run_module_as_main")
    if not (is_uncaught or any(_runs_only_test(entry.tb_frame) for entry in entries)):
        return ""
    places = [(entry.tb_frame.f_code.co_filename, entry.tb_lineno) for entry in entries]
    if isinstance(error, SyntaxError) and isinstance(error.filename, str):
        places.append((error.filename, error.lineno or 0))
    innermost = list(dict.fromkeys(file for file, _ in reversed(places)))
    lines = dict(places)
    name = type(error).__name__
    if type(error) is OSError and isinstance(error.errno, int) and 0 < error.errno < 1 << 16:
        name += f" ({os.strerror(error.errno)})"
    elif type(error) is ModuleNotFoundError and str(error.name or "").replace(".", "").isidentifier():
        name += f" ({error.name})"
    fields = [field for file in reversed(innermost) for field in (file, str(int(lines[file] or 0)))]
    return FIELD_SEPARATOR.join([UNCAUGHT if is_uncaught else CAUGHT, name, *fields])
