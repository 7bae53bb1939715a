/* What the hooks' events mean for the account of resident memory. */
#pragma once

#include "memory/ledger.h"

/* Each of these needs the session's lock. */

/* Charge what has been touched in a range, before it is given back. */
void resident_settle(struct range range);

/* Before shared memory is added to the regions. */
void resident_expect_shared(void);

/* Settle a range, and follow it no longer. The system may take a while to get its pages back. */
void resident_release(struct range range);

/* For the blocks of memory/heap.h. Each returns whether it is or was a region. */
bool resident_add_block(struct range block, struct touch caller);
bool resident_release_block(struct range block);

/* At a start, unless Python's own allocator has pools that look the same. It takes the lock itself. */
void resident_adopt_pools(void);
