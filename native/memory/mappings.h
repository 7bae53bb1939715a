/* What the hooks tell of the program's memory maps. Each call takes the session's lock itself. */
#pragma once

#include "memory/pieces.h"

/* Smaller maps are not worth a region, and their growth is found with the remainder's. */
#define SMALLEST_MAPPING (256 << 10)

/* `caller` is an address in the code that asked for it. */
void mappings_add(struct range range, enum region_kind kind, uintptr_t caller);

/* Call it before the real release, as with `heap_freed`. Returns the kind that it had, or REGION_KINDS. */
enum region_kind mappings_remove(struct range range);

/* Python has mapped an arena there. */
void mappings_note_arena(struct range range);

/* The range has been made writable. */
void mappings_commit(struct range range, uintptr_t caller);

/* Around a call that gives pages back and keeps their addresses. The second is due if the first returns true. */
bool mappings_before_discarding(struct range range);
void mappings_after_discarding(struct range range);
