"""The self-test's program. It records itself, and writes down what each marked line truly cost."""

import _signal  # type: ignore[import-not-found]
import _thread
import atexit
import faulthandler
import os
import sys
import time

from . import recorder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator

ANSWERS_FILE, REFUSAL_FILE = "answers", "refusal"
_BLOCK_BYTES, _OBJECTS = 24 << 20, 200_000
_BRIEF_THREADS = 8
_EXPONENT = 200_000  # some milliseconds of work, beside which even a slow reading of the clock is nothing
_OPTIONS = {"with_memory": 1, "with_gpu": 1, "allocation_interval_bytes": 1 << 16}


def _next_line(further: int = 0) -> int:
    return sys._getframe(1).f_lineno + 1 + further


def _compute(seconds: float, base: int = 7) -> "tuple[int, float]":
    """The costly line has no call, so a recorder that waits for the GIL would charge the line after it."""
    began = time.thread_time()
    while time.thread_time() < began + seconds:
        line = _next_line()
        power = base**_EXPONENT
        if power & 0xFFFF != pow(base, _EXPONENT, 0x10000):
            os.abort()
    return line, time.thread_time() - began


def _wait(seconds: float) -> "tuple[int, float]":
    began, line = time.perf_counter(), _next_line()
    time.sleep(seconds)
    return line, time.perf_counter() - began


def _allocate_block() -> "tuple[int, float]":
    line = _next_line()
    block = bytearray(b"x") * _BLOCK_BYTES
    return line, block.count(b"x")


def _allocate_objects() -> "tuple[int, float]":
    objects, line = [b""] * _OBJECTS, _next_line(1)
    for index in range(_OBJECTS):
        objects[index] = bytes(79)
    return line, _OBJECTS * sys.getsizeof(objects[0])


def _in_thread(seconds: float) -> "tuple[int, float]":
    answers, done = [], _thread.allocate_lock()

    def work() -> None:
        try:
            answers.append(_compute(seconds))
        finally:
            done.release()

    done.acquire()
    _thread.start_new_thread(work, ())
    done.acquire()
    return answers[0]


def _churn() -> None:
    """What has no known answer, but can break a recorder: late libraries, brief threads and suspended coroutines."""
    for name in ("select", "unicodedata", "_socket"):
        try:  # noqa: SIM105
            __import__(name)
        except ImportError:
            pass

    def work(done: "_thread.LockType") -> None:
        sorted(str(number) * 200 for number in range(2000))
        done.release()

    locks = [_thread.allocate_lock() for _ in range(_BRIEF_THREADS)]
    for lock in locks:
        lock.acquire()
        _thread.start_new_thread(work, (lock,))
    for lock in locks:
        lock.acquire()

    class Pause:
        def __await__(self) -> "Generator[None, None, None]":
            yield

    async def task() -> None:
        await Pause()

    (suspended := task()).send(None)
    time.sleep(0.03)
    suspended.close()


def _start_children() -> None:
    import subprocess

    subprocess.run([sys.executable, "-S", "-c", "pass"], check=True)
    if sys.platform != "win32":
        if not (child := os.fork()):
            _compute(0.02)
            os._exit(0)
        if os.waitpid(child, 0)[1]:
            os.abort()


def _keep_crashes_quiet() -> None:
    """No dialog, and no core file."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.SetErrorMode(msvcrt.SEM_FAILCRITICALERRORS | msvcrt.SEM_NOGPFAULTERRORBOX)
    else:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        _signal.pthread_sigmask(_signal.SIG_SETMASK, ())  # the owner may have blocked them all


def _write(path: str, text: str) -> None:
    with open(path, "wb") as file:
        file.write(text.encode(errors="replace"))


def main(library: str, folder: str, *seconds: str) -> None:
    work_s, wait_s, patience_s = map(float, seconds)
    _keep_crashes_quiet()
    faulthandler.dump_traceback_later(patience_s, exit=True)  # in case the owner is gone by then
    try:
        native = recorder.Recorder(library)
        native.start(folder, _OPTIONS)
    except (recorder.RecorderError, ImportError, OSError) as error:
        _write(os.path.join(folder, REFUSAL_FILE), str(error))
        return
    native.follow_forks()
    atexit.register(_allocate_objects)  # once the hooks are out again
    atexit.register(native.stop)
    answers = {
        "time": _compute(work_s),
        "wait": _wait(wait_s),
        "thread": _in_thread(work_s),
        "block": _allocate_block(),
        "objects": _allocate_objects(),
    }
    native.stop()
    os.mkdir(second := os.path.join(folder, "second"))
    native.start(second, _OPTIONS)  # as a second block would
    _churn()
    _start_children()
    _write(os.path.join(folder, ANSWERS_FILE), "\n".join(f"{name} {a} {b}" for name, (a, b) in answers.items()))
