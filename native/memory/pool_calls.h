/* Calls into a library that has a pool of its own. A pool can grow by a huge page in a hundredth of the time between
 * two samples, so samples alone would often miss who did it. But such libraries let go of the GIL for their work, and a
 * call in which there was a page fault is as good as a sample that landed in one. */
#pragma once

#include "core/libraries.h"

/* These need the session's lock. */
void pool_calls_open(void);
void pool_calls_note_mapper(const struct library *mapper);
void pool_calls_allow(int64_t elapsed_ns); /* so many more may be looked at; for the watcher */

/* For the hooks, as the code at `caller` lets go of the GIL, and before it takes it again. */
void pool_calls_begin(uintptr_t caller);
void pool_calls_end(uintptr_t caller);
