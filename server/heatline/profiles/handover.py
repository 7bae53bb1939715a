"""Work that a line handed to another thread or process.

Where the worker has no frame of the user's, its stack is stored on top of the line's, with `HANDOVER` between the two,
and its samples are marked as inferred.
"""

from collections.abc import Iterable

from heatline.profiles.blocking import own_name
from heatline.profiles.model import Function

HANDOVER = Function("<in a worker>", "<handover>", 0)

# The functions through which a worker calls its task, by the end of their file's name.
_TASK_CALLERS = {
    "/concurrent/futures/thread.py": ("run",),
    "/concurrent/futures/process.py": ("_process_worker", "_process_chunk", "<listcomp>"),
    "/multiprocessing/pool.py": ("worker", "mapstar", "starmapstar"),
    "/loky/process_executor.py": ("_process_worker", "_process_chunk", "__call__", "<listcomp>"),
    "/joblib/_utils.py": ("__call__",),
    "/joblib/parallel.py": ("__call__", "<listcomp>"),
    "/anyio/_backends/_asyncio.py": ("run", "_run_job"),
    "/anyio/_backends/_trio.py": ("wrapper",),
    "/trio/_core/_thread_cache.py": ("_handle_job",),
    "/trio/_threads.py": ("worker_fn",),
    "/outcome/_impl.py": ("capture",),
}
# Those that lead up to them, or to a thread's target.
_STARTERS = {
    "/threading.py": ("_bootstrap", "_bootstrap_inner", "run"),
    "/concurrent/futures/thread.py": ("_worker",),
    "/trio/_core/_thread_cache.py": ("_work",),
    "/multiprocessing/process.py": ("_bootstrap", "run"),
}
_TRANSPORT_FILES = ("/queues.py", "/connection.py", "/synchronize.py", "/queue.py")


def _is_among(functions: dict[str, tuple[str, ...]], function: Function) -> bool:
    return any(function.file.endswith(end) and own_name(function) in names for end, names in functions.items())


def calls_task(function: Function) -> bool:
    return _is_among(_TASK_CALLERS, function)


def leads_to_task(function: Function) -> bool:
    """It is on a worker's stack whatever the task is."""
    return function == HANDOVER or calls_task(function) or _is_among(_STARTERS, function)


def is_transport(function: Function) -> bool:
    """Called by a pool's own code, it waits for the next task or result."""
    return function.file.endswith(_TRANSPORT_FILES)


def task_of(functions: Iterable[Function]) -> Function | None:
    """Given a worker's functions, the outermost first, the one that was handed over. One in C has no frame."""
    task = None
    for function in functions:
        task = None if leads_to_task(function) else task or function
    return task
