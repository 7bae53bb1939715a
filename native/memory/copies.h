/* Copy volume, as the hooks for memcpy and its kin report it. */
#pragma once

#include "core/session.h"

#define SHORTEST_COPY_INTERVAL (256 * 1024)

void copies_open(void);

static inline bool copy_is_large(size_t size) {
    return UNLIKELY(size >= SHORTEST_COPY_INTERVAL) && size >= local.copies.interval;
}

/* Count `size` bytes. If this returns true, `copy_record` must follow. */
static inline bool copy_is_picked(size_t size) { return copy_is_large(size) || sampler_hit(&local.copies, size); }

/* It takes the session's lock itself. It returns `target`, so that a hook need not keep that. */
void *copy_record(void *target, size_t size);
