/* What a thread was last seen to be doing. Whoever holds the session's lock may read either part. */
#pragma once

#include "core/threads.h"

/* What a sample without registers found. */
struct sighting {
    uint32_t stack;
    uint8_t metric;
    bool is_collecting;
    bool may_be_in_kernel;
};

/* Only attribution.c writes this, under the lock. What it writes with STORE, the watcher reads without. */
struct sampling {
    int timer; /* -1 if it has none */
    int64_t interval_ns;
    bool armed; /* its timer runs or, without timers, the sweeps take it in */
    bool blocks_samples;
    struct cpu_times charged;          /* how far its CPU time is in the journal */
    double system_share, ticked_share; /* of its latest stopped sample, and by the latest of the kernel's ticks */
    int64_t rest_until;                /* CPU time before which ticks are skipped, after a costly sample */
    int64_t taken_ns;
    int64_t preempted_ns; /* in all, of the time between samples in which it never blocked */
    long page_faults, voluntary_switches;
    uint32_t count, coarse_count;
    uint32_t stack;
    uint8_t metric;
    bool in_library;
    uint32_t library_stack; /* of its latest sample in a library */
    uintptr_t library;      /* where the code of that one starts */
    int64_t library_ns;
    struct cpu_times seen; /* at its latest sample */

    /* The clock of a running thread may lag. These samples wait for it, and then share what it has gained. */
    struct sighting held[8];
    uint32_t held_count;
    int64_t held_since_ns;
};

/* Only polling.c writes this, on the watcher and under the lock. So the watcher may read it without. */
struct wait_state {
    bool blocked, on_lock, in_library;
    uint8_t metric;
    bool is_undecided; /* whether it waits for the GIL, so its time is held back */
    int64_t undecided_ns;
    uint32_t stack;
    uintptr_t library; /* where the code starts of the one that it waits in or, being a library's thread, idles in */
    int64_t since_ns;
    int64_t withheld_ns;         /* of the tick that found it, the part before this wait can have begun */
    int64_t still_ns, still_cpu; /* when a later look last found it not to have moved; else 0 */
};
