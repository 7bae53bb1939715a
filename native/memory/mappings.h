/* Anonymous memory maps. They are few and can be released in parts, so all are recorded, as address ranges. */
#pragma once

#include "base/base.h"

/* Needs the session's lock. The rest are for the hooks, and take it themselves. */
void mappings_reset(void);

void mappings_add(void *address, size_t size);
void mappings_remove(void *address, size_t size); /* before the real release, as with `heap_freed` */
void mappings_move(void *address, size_t old_size, void *moved, size_t new_size);
