/* Keep the account of resident memory equal to the system's figure, and note its parts at the peak.
 *
 * Growth is looked for in the regions first, where it has an address. What is left over is the remainder. */
#pragma once

#include "cpu/tick.h"
#include "memory/regions.h"

/* Each of these needs the session's lock. */
void resident_open(void);
void resident_finish(void); /* a last look, before the recording ends */

/* Whether the system tells which pages are resident. Without that there are no regions. */
bool resident_has_regions(void);

/* Charge what has been touched in a range, before it is given back. */
void resident_settle(struct range range, bool may_have_shrunk);

/* Before shared memory is added to the regions. */
void resident_expect_shared(void);

/* Settle a range, and follow it no longer. The system may take a while to get its pages back. */
void resident_release(struct range range);

/* For the blocks of memory/heap.h. Each returns whether it is or was a region. */
bool resident_add_block(struct range block, struct touch caller);
bool resident_release_block(struct range block);

/* These take the lock themselves. */
void resident_adopt_pools(void);       /* at a start, unless Python's own allocator has pools that look the same */
void resident_look(struct tick *tick); /* for the watcher */
void resident_settle_latest(void);     /* at the end of a line's work in a library */
void resident_before_exit(void);       /* for a process that is about to end without stopping the recording */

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
