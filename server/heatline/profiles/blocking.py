"""Tell what a blocked line is waiting for, by the library function that it called or by its text."""

import re
from collections.abc import Sequence

from heatline.profiles.model import Function

_SUBPROCESS_FILE = "/subprocess.py"
# Library code in which a blocked thread is waiting for other threads or processes to do the work.
_WORKER_FILES = (
    "/multiprocessing/",
    "/concurrent/futures/",
    _SUBPROCESS_FILE,
    "/joblib/",
    "/loky/",
    "/data/dataloader.py",
    "/ray/_private/",
    "/torch/distributed/",
)
_PROCESS_FILES = tuple(
    f"/multiprocessing/{name}.py"
    for name in ("process", "context", "spawn", "forkserver", "popen_fork", "popen_spawn_win32")
)
_WORKER_FUNCTIONS = ("Thread.join", "join", "_shutdown")
_EVENT_LOOP_FILES = ("/asyncio/", "/uvloop/", "/trio/_core/", "/anyio/_core/_eventloop.py", "/gevent/")
_TASK_FILES = (
    *(f"/asyncio/{name}.py" for name in ("tasks", "taskgroups", "threads", "futures")),
    *("/trio/_core/_run.py", "/trio/_threads.py", "/anyio/to_thread.py"),
    *(f"/gevent/{name}.py" for name in ("greenlet", "pool", "threadpool")),
)
_SIGNAL_FILES = (
    *("/asyncio/queues.py", "/asyncio/locks.py", "/trio/_channel.py", "/trio/_sync.py"),
    *("/anyio/streams/memory.py", "/anyio/_core/_synchronization.py", "/gevent/queue.py", "/gevent/event.py"),
)
_LOCK_METHODS = ("acquire", "__enter__", "__aenter__")
_SERVING = ("serve_forever", "serve_listeners", "serve_tcp", "run_app")
_SERVER_FILES = ("/uvicorn/", "/hypercorn/", "/gunicorn/", "/waitress/", "/tornado/platform/")
_POLLING = ("select", "poll", "wait", "wait_for_signals", "sleep")

# These are written in C or compiled, so they leave no frame.
_WAITS_FOR_CHILD = re.compile(r"\bos\.(wait(pid|id|3|4)?|system)\(")
_GETS_FROM_QUEUE = re.compile(r"\.get\((\)|block|timeout|True)")
_RECEIVES = re.compile(r"\.(get_nowait|pop\w*|recv\w*|receive|accept)\(|\bnext\(")
_HANDS_ON = re.compile(r"\.(put(_nowait)?|send_nowait|notify(_all)?|set_result)\(|\.set\(\)|\byield\b")


def has_workers(function: Function) -> bool:
    joins = function.name in _WORKER_FUNCTIONS and function.file.endswith("/threading.py")
    return joins or manages_workers(function)


def manages_workers(function: Function) -> bool:
    """Such code waits for workers of its own, while `join` or a queue may wait for any thread."""
    return any(part in function.file for part in _WORKER_FILES)


def runs_pool(function: Function) -> bool:
    return manages_workers(function) and not function.file.endswith(_PROCESS_FILES)


def waits_for_thread(function: Function) -> bool:
    return function.file.endswith(("/threading.py", "/queue.py"))


def is_event_loop(function: Function) -> bool:
    return any(part in function.file for part in _EVENT_LOOP_FILES)


def awaits_task(function: Function) -> bool:
    if "/anyio/_backends/" in function.file:
        return own_name(function) == "__aexit__"  # a task group's
    return function.file.endswith(_TASK_FILES) and function.name != "sleep"


def awaits_signal(function: Function) -> bool:
    return function.file.endswith(_SIGNAL_FILES) or function.name == "Event.wait"


def takes_lock(function: Function) -> bool:
    return own_name(function) in _LOCK_METHODS


def runs_command(function: Function) -> bool:
    return function.file.endswith(_SUBPROCESS_FILE)


def is_idle_server(called: Sequence[Function]) -> bool:
    """Whether these calls, the outermost first, never return and are waiting for clients or for nothing at all."""
    if called and own_name(called[0]) == "sleep_forever":  # every sleep of trio's calls it too
        return True
    serves = (own_name(each) in _SERVING or any(part in each.file for part in _SERVER_FILES) for each in called)
    return any(serves) and (polls(called[-1]) or is_event_loop(called[-1]))


def answers_request(function: Function) -> bool:
    """A client is waiting for as long as this runs, so a wait under it, as for a database, is never idle."""
    return own_name(function) == "wsgi_app" or function.file.endswith("/django/core/handlers/base.py")


def accepts(function: Function) -> bool:
    return own_name(function) in ("accept", "sock_accept")


def polls(function: Function) -> bool:
    """Where a server's own loop waits, this is the innermost function."""
    return (
        own_name(function) in _POLLING
        or own_name(function) in _SERVING
        or accepts(function)
        or waits_for_thread(function)
    )


def own_name(function: Function) -> str:
    """Without its class, which CPython 3.10 does not give."""
    return function.name.rpartition(".")[2]


def waits_for_child(text: str | None) -> bool:
    return bool(_WAITS_FOR_CHILD.search(text or ""))


def gets_from_queue(text: str | None) -> bool:
    return bool(_GETS_FROM_QUEUE.search(text or ""))


def hands_on_result(text: str) -> bool:
    """To another part of the program, which may be waiting for it."""
    return bool(_HANDS_ON.search(text))


def takes_job(text: str) -> bool:
    return gets_from_queue(text) or bool(_RECEIVES.search(text))
