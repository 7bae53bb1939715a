/* The account of resident memory: what the regions and the remainder hold, beside the system's own figure.
 * Unless it says otherwise, everything here needs the session's lock. */
#pragma once

#include "memory/regions.h"

#define LEAST_CHANGE (1 << 20) /* of resident size, to be worth a look */

/* The system counts private memory and files apart, and so does the account. */
struct side {
    int64_t seen;                        /* by `ledger_read_size` */
    int64_t earlier;                     /* from before the recording, and not yet given back */
    int64_t released, released_until_ns; /* pages that may still be on their way back to the system */
    const struct per_thread *releaser;
    uint64_t since; /* as in `struct clue` */
};

extern struct ledger {
    bool is_measured, has_regions;
    struct side private, files;
    int64_t mapped_files; /* the part of the remainder's files that is no code */
    long page_faults;
    int64_t shared_ceiling; /* a process is the first to touch a shared page only through a fault of its own */
    int64_t kept;           /* the large blocks that were freed lately, which malloc may not have given back */
} ledger;

void ledger_open(void);

/* Whether the system tells which pages are resident. Without that there are no regions. */
bool ledger_has_regions(void);

int64_t ledger_private(void);
int64_t ledger_files(void);
int64_t ledger_untouched(void); /* of the blocks that are regions */

/* If the account is at its highest, write its parts into the journal. */
void ledger_note_peak(void);

bool ledger_read_size(void); /* it opens a file, so it is not for a hook */
void ledger_count_faults(long page_faults);

allowance ledger_allows_by_size, ledger_allows_without_size;

/* The threads that are giving pages back, between a settling before and one after. It needs no lock. */
extern int threads_discarding;

/* Evaluate a call in which an allocator may clear or copy a block, before the hook can tell of it. */
#define WHILE_FILLING(size, call)                                                                                      \
    ({                                                                                                                 \
        bool is_large = (size) >= 1 << 20;                                                                             \
        if (is_large) __atomic_add_fetch(&threads_filling, 1, __ATOMIC_RELAXED);                                       \
        void *filled = (call);                                                                                         \
        if (is_large) __atomic_sub_fetch(&threads_filling, 1, __ATOMIC_RELAXED);                                       \
        filled;                                                                                                        \
    })

extern int threads_filling;
