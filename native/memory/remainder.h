/* Resident memory outside the regions, of which only the sum is known: small blocks, code and mapped files, and what an
 * allocator gets behind the hooks' back. Needs the session's lock. */
#pragma once

#include "base/base.h"

enum remainder_kind {
    REMAINDER_HEAP,     /* the hooked allocators' */
    REMAINDER_UNHOOKED, /* private memory that they cannot explain, which so also counts as allocated */
    REMAINDER_FILES,
    REMAINDER_KINDS
};

extern struct remainder_totals {
    int64_t held[REMAINDER_KINDS];
    int64_t live_blocks; /* the bytes of the sampled blocks outside the regions */
} remainder_totals;

void remainder_open(void);

/* A stack's live blocks outside the regions have changed. */
void remainder_note_blocks(uint32_t stack, int64_t bytes);

/* Charge or release as much of a change in private memory as those changes explain. Returns that part. */
int64_t remainder_follow_blocks(int64_t change);

/* The most that the heap can have grown by, of late, without a lasting change in its live blocks. */
int64_t remainder_heap_swing(void);

/* Start afresh with the next swing, once all that resident size did has been charged. */
void remainder_calm(void);

/* Charge those that touched pages since then, as in `struct clue`. */
void remainder_grow(enum remainder_kind kind, int64_t bytes, uint64_t since);

/* Release from the latest holders. Returns how much they had. */
int64_t remainder_shrink(enum remainder_kind kind, int64_t bytes);
