/* A pool hands freed pages to the next caller without a word to the system. But that caller writes them. So a few bytes
 * of each piece are compared after a call into the library, and a piece that has changed passes to the calling line.
 * Needs the session's lock. */
#pragma once

#include "memory/touches.h"

void reuse_open(void);

/* After a call of `took_ns` into the libraries of `folder`. `caller` is asked only if a piece has changed. */
void reuse_look(uint64_t folder, int64_t took_ns, struct touch (*caller)(void));

/* After one that there is no time to look at. */
void reuse_skip(int64_t took_ns);
