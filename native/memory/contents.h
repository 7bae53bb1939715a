/* What the sampled blocks that are alive are, so that a leak can be named. Needs the session's lock.
 *
 * The journal lists them at all times, since a process may end with no chance to write them down. */
#pragma once

#include "base/base.h"

void contents_open(void);
void contents_close(void);

/* `maker` is an address in the native code that asked for the block, or 0 if it is from Python's allocator. */
void contents_add(void *address, size_t size, uint32_t holder, int64_t weight, uintptr_t maker);
void contents_remove(void *address);
