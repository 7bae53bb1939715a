"""The enumerations that readers use.

`native/journal/generate_python.py` writes this from `format.h`, which explains each name.
"""

import enum


class Metric(enum.IntEnum):
    PYTHON = 0
    NATIVE = 1
    SYSTEM = 2
    WAIT = 3
    GIL_WAIT = 4
    AWAIT = 5
    PREEMPTED = 6
    GC = 7
    ALLOC_NATIVE = 8
    ALLOC_PYTHON = 9
    COPY = 10
    GPU = 11
    GPU_TRANSFER = 12
    GPU_BUSY = 13
    GPU_LAUNCH = 14
    GPU_SYNC = 15
    GPU_TO_DEVICE = 16
    GPU_TO_HOST = 17
    GPU_ALLOC = 18
    GPU_RESERVE = 19
    UNSPLIT = 20


class ThreadRole(enum.IntEnum):
    MAIN = 0
    PYTHON = 1
    LIBRARY = 2
    MANY = 3


class FunctionKind(enum.IntEnum):
    PYTHON = 0
    LIBRARY = 1
    KERNEL = 2
    LABEL = 3


class GpuStatus(enum.IntEnum):
    UNUSED = 0
    TRACED = 1
    NO_LIBRARY = 2
    MISSING_SYMBOL = 3
    UNKNOWN_VERSION = 4
    REFUSED = 5
    YIELDED = 6
    UNSEEN = 7
    NO_THREAD = 8
    NO_DRIVER = 9
    UNLOADABLE = 10
    TRIAL_NOT_RUN = 11
    TRIAL_UNFINISHED = 12
    TRIAL_CUDA_FAILED = 13
    TRIAL_CRASHED = 14
    TRIAL_HUNG = 15
    TRIAL_WRONG = 16


class Problem(enum.IntFlag):
    DISK_FULL = 1
    JOURNAL_FULL = 2
    STACKS_SHORTENED = 4
    NO_WATCHER = 8
    NO_SIGNALS = 16
    OTHER_ALLOCATOR = 32
    UNHOOKED_LIBRARY = 64
    NO_MEMORY = 128
    NO_FAST_READS = 256
    SANDBOXED = 512
    NO_REGISTERS = 4096
    NO_HOOKS = 8192
    NO_RESIDENT_SIZE = 16384
    NO_RESIDENT_PAGES = 32768
    PORTABLE = 65536
    NO_THREAD_CLOCK = 131072
    SAMPLER_FAILED = 262144
    SUBINTERPRETERS = 524288
    COARSE_WAITS = 16777216
    SHORT_OF_CORES = 33554432
    JIT_LINES = 67108864
    UNKNOWN_MAIN_LOOP = 134217728
    SHARED_LIBRARY_THREADS = 268435456
    LOST_FORKS = 536870912
    DISCARDED_CHILDREN = 1073741824
