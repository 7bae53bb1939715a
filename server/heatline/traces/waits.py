"""Tell a device's waits and markers from its work, in any format.

Profilers put them on the same tracks as kernels. They are known by a name that says nothing else, so `EVENT_WAIT` and
`Stream Wait Event` are waits, while `wait_and_reduce` and `SyncBatchNorm` are work.
"""

import functools
import re

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_LONGEST_NAME = 80
_WAITS = {"wait", "sync", "synchronize", "synchronization", "barrier", "fence", "marker"}
# Each of these is a marker only beside one of the next: `event_record` is one, and `record` may be anything.
_SIGNALS = {"record", "reset", "signal", "send", "recv", "write"}
_SIGNALLED = {"event", "events", "notify", "stream", "semaphore", "capture", "sqe"}
_FILLERS = {
    "on", "for", "op", "ops", "value", "mem", "complete", "context", "device", "queue", "model", "cores",
    "cu", "cuda", "hip", "amd", "rocclr", "ze", "command", "list", "append", "aclrt", "david",  # the runtimes' own
}  # fmt: skip
_KNOWN = _WAITS | _SIGNALS | _SIGNALLED | _FILLERS


@functools.lru_cache(maxsize=4096)
def is_wait(name: str) -> bool:
    name = name.rpartition("/")[2]
    words = {word.lower() for word in _WORD.findall(name)} if len(name) <= _LONGEST_NAME else set()
    return words <= _KNOWN and bool(words & _WAITS or (words & _SIGNALS and words & _SIGNALLED))
