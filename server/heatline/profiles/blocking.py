"""Tell what a blocked line is waiting for, by the library function that it called or by its text."""

import re

from heatline.profiles.model import Function

_SUBPROCESS_FILE = "/subprocess.py"
# Library code in which a blocked thread is waiting for other threads or processes to do the work.
_WORKER_FILES = (
    "/multiprocessing/",
    "/concurrent/futures/",
    _SUBPROCESS_FILE,
    "/joblib/",
    "/data/dataloader.py",
    "/ray/_private/",
    "/torch/distributed/",
)
_WORKER_FUNCTIONS = ("Thread.join", "join")
_EVENT_LOOP_FILES = ("/asyncio/", "/uvloop/")
_TASK_FILES = tuple(f"/asyncio/{name}.py" for name in ("tasks", "taskgroups", "threads", "futures"))
_SIGNAL_FILES = ("/asyncio/queues.py", "/asyncio/locks.py")
_LOCK_METHODS = ("acquire", "__enter__", "__aenter__")
_WAITS_FOR_CHILD = re.compile(r"\bos\.(wait(pid|id|3|4)?|system)\(")  # written in C, so they leave no frame


def has_workers(function: Function) -> bool:
    joins = function.name in _WORKER_FUNCTIONS and function.file.endswith("/threading.py")
    return joins or manages_workers(function)


def manages_workers(function: Function) -> bool:
    """Such code waits for workers of its own, while `join` or a queue may wait for any thread."""
    return any(part in function.file for part in _WORKER_FILES)


def waits_for_thread(function: Function) -> bool:
    return function.file.endswith(("/threading.py", "/queue.py"))


def is_event_loop(function: Function) -> bool:
    return any(part in function.file for part in _EVENT_LOOP_FILES)


def awaits_task(function: Function) -> bool:
    return function.file.endswith(_TASK_FILES) and function.name != "sleep"


def awaits_signal(function: Function) -> bool:
    return function.file.endswith(_SIGNAL_FILES)


def takes_lock(function: Function) -> bool:
    return function.name.rpartition(".")[2] in _LOCK_METHODS


def runs_command(function: Function) -> bool:
    return function.file.endswith(_SUBPROCESS_FILE)


def waits_for_child(text: str | None) -> bool:
    return bool(_WAITS_FOR_CHILD.search(text or ""))
