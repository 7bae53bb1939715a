/* The journal's layout on disk: a header, then tables of fixed-size records at fixed offsets of a sparse file.
 *
 * A record is complete before its table's count includes it, and refers only to records that were counted earlier.
 * docs/formats.md explains the rules. After a change, run generate_python.py, which gives Python the same layout. */
#pragma once

#include <stdint.h>

#define JOURNAL_MAGIC "HEATJRNL"
#define JOURNAL_VERSION 7
#define MOST_GPUS 32
#define BUCKET_PARTS 256
#define NAME_BYTES 120
#define EARLY_SAMPLES 16

enum table {
    TABLE_TEXT, /* NUL-terminated UTF-8 strings, named by offset */
    TABLE_FILES,
    TABLE_FUNCTIONS,
    TABLE_LINES,
    TABLE_FRAMES,
    TABLE_STACKS,
    TABLE_THREADS,
    TABLE_HOLDERS,
    TABLE_CELLS, /* two tables: `generation % 2` is current, and the other receives the next merge */
    TABLE_CHILDREN = TABLE_CELLS + 2,
    TABLE_BLOCKS,
    TABLE_COUNT
};

/* What a weight counts: nanoseconds, unless it is noted. Stored profiles hold these numbers, so they never change. */
enum metric {
    METRIC_PYTHON,
    METRIC_NATIVE,
    METRIC_SYSTEM,
    METRIC_WAIT,
    METRIC_GIL_WAIT,
    METRIC_AWAIT,
    METRIC_PREEMPTED,    /* ready to run, but the kernel gave the core to another thread */
    METRIC_GC,           /* part of the CPU time, not an addition to it */
    METRIC_ALLOC_NATIVE, /* bytes */
    METRIC_ALLOC_PYTHON, /* bytes */
    METRIC_COPY,         /* bytes */
    /* Device work is counted in full, in the time bucket of its launch. */
    METRIC_GPU,           /* of kernels, copies and memsets; the stack's last frame names which */
    METRIC_GPU_TRANSFER,  /* the part of that which copied between host and device */
    METRIC_GPU_BUSY,      /* with overlapping work on one device counted once; only on the empty stack */
    METRIC_GPU_LAUNCH,    /* calls that launched a kernel or a graph */
    METRIC_GPU_SYNC,      /* the host, inside calls that wait for the device; part of its CPU time or waiting */
    METRIC_GPU_TO_DEVICE, /* bytes */
    METRIC_GPU_TO_HOST,   /* bytes */
    METRIC_GPU_ALLOC,     /* bytes */
    METRIC_GPU_RESERVE,   /* bytes that PyTorch's caching allocator added to its reserve */
    METRIC_UNSPLIT        /* only in another tool's profile, which does not tell its kind; counted as CPU time */
};

/* Levels, not sums: a cell's `weight` is the bytes alive at the bucket's end, and `most` the highest within it. */
#define METRIC_LIVE 32      /* one for each `enum space` */
#define METRIC_FOOTPRINT 35 /* likewise */
#define METRIC_TORCH_ALLOCATED 38
#define METRIC_TORCH_RESERVED 39

/* The accounts of live memory: what is allocated on the host, and on all devices; and what resident size grew by. */
enum space { SPACE_HOST, SPACE_DEVICE, SPACE_RESIDENT, SPACE_COUNT };

enum cell_flag { CELL_INFERRED = 1, CELL_EXACT = 2 };

/* Ways in which the recorder did less than it should. */
enum problem {
    PROBLEM_DISK_FULL = 1 << 0,
    PROBLEM_JOURNAL_FULL = 1 << 1,
    PROBLEM_STACKS_SHORTENED = 1 << 2,
    PROBLEM_NO_WATCHER = 1 << 3,
    PROBLEM_NO_SIGNALS = 1 << 4,
    PROBLEM_OTHER_ALLOCATOR = 1 << 5,
    PROBLEM_UNHOOKED_LIBRARY = 1 << 6,
    PROBLEM_NO_MEMORY = 1 << 7,
    PROBLEM_NO_FAST_READS = 1 << 8,
    PROBLEM_SANDBOXED = 1 << 9,
    PROBLEM_NO_REGISTERS = 1 << 12,
    PROBLEM_NO_HOOKS = 1 << 13,
    PROBLEM_NO_RESIDENT_SIZE = 1 << 14,
    PROBLEM_NO_RESIDENT_PAGES = 1 << 15,
    PROBLEM_PORTABLE = 1 << 16, /* the portable recorder wrote this journal, and the next three bits are its own */
    PROBLEM_NO_THREAD_CLOCK = 1 << 17,
    PROBLEM_SAMPLER_FAILED = 1 << 18,
    PROBLEM_SUBINTERPRETERS = 1 << 19,
    PROBLEM_COARSE_WAITS = 1 << 24,
    PROBLEM_SHORT_OF_CORES = 1 << 25,
    PROBLEM_JIT_LINES = 1 << 26,
    PROBLEM_UNKNOWN_MAIN_LOOP = 1 << 27,
    PROBLEM_SHARED_LIBRARY_THREADS = 1 << 28,
    PROBLEM_LOST_FORKS = 1 << 29,
    PROBLEM_DISCARDED_CHILDREN = 1 << 30
};

/* What became of timing the device's work, and what `detail` then holds. */
enum gpu_status {
    GPU_UNUSED,
    GPU_TRACED,
    GPU_NO_LIBRARY,      /* the major version of CUDA to get CUPTI for */
    GPU_MISSING_SYMBOL,  /* its name, as text */
    GPU_UNKNOWN_VERSION, /* CUPTI's version */
    GPU_REFUSED,         /* CUPTI's error */
    GPU_YIELDED,         /* to the program's own profiler: the milliseconds since the journal's start */
    GPU_UNSEEN,          /* a context was made out of the recorder's sight */
    GPU_NO_THREAD,
    GPU_NO_DRIVER,  /* PyTorch drives a device that is not CUDA's */
    GPU_UNLOADABLE, /* the loader's message, as text */
    GPU_TRIAL_NOT_RUN,
    GPU_TRIAL_UNFINISHED,
    GPU_TRIAL_CUDA_FAILED, /* the driver's error */
    GPU_TRIAL_CRASHED,     /* the signal, or 0 */
    GPU_TRIAL_HUNG,        /* the seconds that it had */
    GPU_TRIAL_WRONG        /* records were missing, or made no sense */
};

struct gpu_header {
    uint32_t status;
    uint32_t detail;
    uint64_t dropped;       /* records that CUPTI had no room for */
    uint64_t untimed;       /* records without times, as of work that had not ended */
    uint64_t unplaced;      /* records whose launch was not seen, and which are charged to the empty stack */
    uint32_t unreadable;    /* the fewest records that can have followed invalid ones in their buffers */
    uint32_t trial_ms;      /* how long the process waited for CUPTI's trial */
    uint32_t is_collecting; /* records may still be on their way */
    uint32_t device_count;
    uint8_t uuids[MOST_GPUS][16]; /* of the devices that the process used */
};

/* Resident size when the watcher saw it highest, in bytes. */
struct resident_header {
    int64_t total;
    int64_t code;
    int64_t shared;    /* shared memory and mapped files */
    int64_t pools;     /* private maps that libraries hand out themselves */
    int64_t live;      /* blocks of the hooked allocators */
    int64_t earlier;   /* private memory that was there when the recording began */
    int64_t untouched; /* of live blocks; it is no part of the total */
};

/* One of the main thread's first samples, which pass over none of the kernel's ticks. */
struct early_sample {
    uint32_t stack;
    uint32_t ticks; /* since the one before; 0 if it has not been taken */
    int64_t cpu_ns; /* likewise */
};

/* What the system counted for the process. Its CPU clock runs on across an exec. What is not known is 0 or less. */
struct usage_header {
    int64_t cpu_before_ns; /* when the journal was opened */
    int64_t cpu_at_end_ns;
    int64_t resident_peak; /* in bytes, at that end */
    uint32_t tick_ns;      /* 0 if no early samples are taken */
    uint32_t successor;    /* the name of the program that the process went on to run */
};

struct table_header {
    uint32_t offset;
    uint32_t count;
};

struct journal_header {
    char magic[8];
    uint32_t version;
    uint32_t finished;
    int32_t pid;
    int32_t parent_pid;
    uint32_t measured; /* a bit for each metric */
    uint32_t problems;
    int64_t started_ns; /* CLOCK_MONOTONIC */
    int64_t latest_ns;
    uint32_t description;
    uint32_t outcome;
    uint32_t generation; /* buckets are `first_bucket_ns << generation` wide */
    uint32_t first_bucket_ns;
    uint64_t peak_numbers[SPACE_COUNT]; /* how many times the footprint has set a record */
    struct table_header tables[TABLE_COUNT];
    struct gpu_header gpu;
    struct resident_header resident;
    struct usage_header usage;
    struct early_sample early[EARLY_SAMPLES];
    char name[NAME_BYTES]; /* of the process, as `multiprocessing` has it; see `struct thread_record` */
};

/* Bytes alive now, and the most so far. */
struct gauge {
    int64_t live;
    int64_t peak;
};

struct file_record {
    uint32_t path;
    uint32_t visit; /* the recorder's scratch */
};

/* A label is the outermost frame of the stacks that it covers, so that whatever is kept by stack is kept by label. */
enum function_kind { FUNCTION_PYTHON, FUNCTION_LIBRARY, FUNCTION_KERNEL, FUNCTION_LABEL };

struct function_record {
    uint32_t name;
    uint32_t file;
    uint32_t first_line; /* of a Python function, else 0 */
    uint32_t kind;
    uint32_t visit;
    uint32_t unused;
    struct gauge memory[SPACE_COUNT]; /* of stacks that have this function */
};

struct line_record {
    uint32_t file;
    uint32_t number;
    struct gauge memory[SPACE_COUNT]; /* of stacks whose innermost frame in this file is at this line */
};

struct frame_record {
    uint32_t function;
    uint32_t line;
    uint32_t instruction; /* in a Python function: the bytecode offset plus 1, or 0 if it was not kept */
    uint32_t address;     /* in a library: the distance from its load address, or 0 if it was not kept */
};

/* Record 0 is the empty stack. */
struct stack_record {
    uint32_t parent;
    uint32_t frame;
};

enum thread_role { ROLE_MAIN, ROLE_PYTHON, ROLE_LIBRARY, ROLE_MANY };

struct thread_record {
    int32_t tid;
    uint32_t role;
    /* UTF-8, padded with NUL. A new name overwrites the old one, so that renaming can never fill the journal. */
    char name[NAME_BYTES];
};

/* The live memory of one stack. If it has not changed since the footprint's peak, `peak_number` is behind the
 * header's and it held `live` at the peak; else it held `at_peak`. */
struct holder_record {
    uint32_t stack;
    uint32_t space;
    int64_t live;
    int64_t at_peak;
    uint64_t peak_number;
};

/* A child whose end the process waited for. */
struct child_record {
    int32_t pid;      /* 0 if it is not known */
    uint32_t stack;   /* that waited */
    uint32_t program; /* the name of the one that it ran, if it was seen to run one */
    uint32_t peak_kb; /* of it or a child of its own; after an exec it may be that of this process instead */
    int64_t cpu_ns;   /* with the children that it waited for in turn */
    int64_t ended_ns;
};

/* A sampled block that is alive. Unlike other records, one with no weight is unused, and may be used again. */
struct block_record {
    uint64_t address; /* of the object in it, if it is one */
    int64_t weight;
    uint32_t stack;
    uint32_t kind; /* text, empty if it is not known: a type's name or, if `is_native`, the library that allocated it */
    uint32_t is_native;
    uint32_t retainer; /* counted from 1; `agent/retainers.py` writes it after the recording has ended */
};

struct cell {
    uint32_t stack;
    uint16_t thread;
    uint8_t metric;
    uint8_t flags;
    uint32_t bucket;
    union {
        uint32_t count;
        struct {
            uint8_t lead, tail; /* of a level: the parts of the bucket before its first change and after its last */
        };
    };
    int64_t weight;
    int64_t most;
};
