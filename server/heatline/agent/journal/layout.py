"""Numbers and offsets, for code that may import nothing.

`native/journal/generate_python.py` writes this from `format.h`, which explains each name.
"""

JOURNAL_MAGIC = b"HEATJRNL"
JOURNAL_VERSION = 7
MOST_GPUS = 32
BUCKET_PARTS = 256
NAME_BYTES = 120
EARLY_SAMPLES = 16
METRIC_LIVE = 32
METRIC_FOOTPRINT = 35
METRIC_TORCH_ALLOCATED = 38
METRIC_TORCH_RESERVED = 39
TABLE_TEXT = 0
TABLE_FILES = 1
TABLE_FUNCTIONS = 2
TABLE_LINES = 3
TABLE_FRAMES = 4
TABLE_STACKS = 5
TABLE_THREADS = 6
TABLE_HOLDERS = 7
TABLE_CELLS = 8
TABLE_CHILDREN = 10
TABLE_BLOCKS = 11
TABLE_COUNT = 12
METRIC_PYTHON = 0
METRIC_NATIVE = 1
METRIC_SYSTEM = 2
METRIC_WAIT = 3
METRIC_PREEMPTED = 6
SPACE_HOST = 0
SPACE_DEVICE = 1
SPACE_RESIDENT = 2
SPACE_COUNT = 3
CELL_INFERRED = 1
CELL_EXACT = 2
PROBLEM_DISK_FULL = 1
PROBLEM_JOURNAL_FULL = 2
PROBLEM_STACKS_SHORTENED = 4
PROBLEM_PORTABLE = 65536
PROBLEM_NO_THREAD_CLOCK = 131072
PROBLEM_SAMPLER_FAILED = 262144
PROBLEM_SUBINTERPRETERS = 524288
ROLE_MAIN = 0
ROLE_PYTHON = 1
ROLE_MANY = 3

# Each struct's size, and each field's offset and type. An array has the type of its elements.
STRUCTS: "dict[str, tuple[int, dict[str, tuple[int, str]]]]" = {
    "gpu_header": (560, {
        "status": (0, "I"), "detail": (4, "I"), "dropped": (8, "Q"), "untimed": (16, "Q"), "unplaced": (24, "Q"),
        "unreadable": (32, "I"), "trial_ms": (36, "I"), "is_collecting": (40, "I"), "device_count": (44, "I"),
        "uuids": (48, "512s")}),
    "resident_header": (56, {
        "total": (0, "q"), "code": (8, "q"), "shared": (16, "q"), "pools": (24, "q"), "live": (32, "q"),
        "earlier": (40, "q"), "untouched": (48, "q")}),
    "early_sample": (16, {
        "stack": (0, "I"), "ticks": (4, "I"), "cpu_ns": (8, "q")}),
    "usage_header": (32, {
        "cpu_before_ns": (0, "q"), "cpu_at_end_ns": (8, "q"), "resident_peak": (16, "q"), "tick_ns": (24, "I"),
        "successor": (28, "I")}),
    "table_header": (8, {
        "offset": (0, "I"), "count": (4, "I")}),
    "journal_header": (1208, {
        "magic": (0, "8s"), "version": (8, "I"), "finished": (12, "I"), "pid": (16, "i"), "parent_pid": (20, "i"),
        "measured": (24, "I"), "problems": (28, "I"), "started_ns": (32, "q"), "latest_ns": (40, "q"),
        "description": (48, "I"), "outcome": (52, "I"), "generation": (56, "I"), "first_bucket_ns": (60, "I"),
        "peak_numbers": (64, "Q"), "tables": (88, "table_header"), "gpu": (184, "gpu_header"),
        "resident": (744, "resident_header"), "usage": (800, "usage_header"), "early": (832, "early_sample"),
        "name": (1088, "120s")}),
    "gauge": (16, {
        "live": (0, "q"), "peak": (8, "q")}),
    "file_record": (8, {
        "path": (0, "I"), "visit": (4, "I")}),
    "function_record": (72, {
        "name": (0, "I"), "file": (4, "I"), "first_line": (8, "I"), "kind": (12, "I"), "visit": (16, "I"),
        "unused": (20, "I"), "memory": (24, "gauge")}),
    "line_record": (56, {
        "file": (0, "I"), "number": (4, "I"), "memory": (8, "gauge")}),
    "frame_record": (16, {
        "function": (0, "I"), "line": (4, "I"), "instruction": (8, "I"), "address": (12, "I")}),
    "stack_record": (8, {
        "parent": (0, "I"), "frame": (4, "I")}),
    "thread_record": (128, {
        "tid": (0, "i"), "role": (4, "I"), "name": (8, "120s")}),
    "holder_record": (32, {
        "stack": (0, "I"), "space": (4, "I"), "live": (8, "q"), "at_peak": (16, "q"), "peak_number": (24, "Q")}),
    "child_record": (32, {
        "pid": (0, "i"), "stack": (4, "I"), "program": (8, "I"), "peak_kb": (12, "I"), "cpu_ns": (16, "q"),
        "ended_ns": (24, "q")}),
    "block_record": (32, {
        "address": (0, "Q"), "weight": (8, "q"), "stack": (16, "I"), "kind": (20, "I"), "is_native": (24, "I"),
        "retainer": (28, "I")}),
    "cell": (32, {
        "stack": (0, "I"), "thread": (4, "H"), "metric": (6, "B"), "flags": (7, "B"), "bucket": (8, "I"),
        "count": (12, "I"), "lead": (12, "B"), "tail": (13, "B"), "weight": (16, "q"), "most": (24, "q")}),
}  # fmt: skip
