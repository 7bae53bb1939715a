/* What the hook of any allocator does around the real call. */
#pragma once

#include "memory/heap.h"
#include "memory/ledger.h"
#include "os/hooks/hook.h"

/* A resize by less than this is taken to stay in place, which keeps `text += letter` off the slow path. */
#define MINOR_RESIZE 4096

/* The usable size of one of malloc's blocks, or 0 if the allocator does not tell. The back end sets it. */
extern size_t (*malloc_size_of)(void *block);

void *allocator_record(void *block, size_t size, uintptr_t caller);

/* After an allocation. Returns the block. */
static inline void *allocator_tally(void *block, size_t size, uintptr_t caller) {
    return allocation_is_picked(size) ? allocator_record(block, size, caller) : block;
}

/* Before a release. */
static inline void allocator_forget(void *block) {
    if (UNLIKELY(may_be_sampled(block))) heap_freed(block);
}

struct resizing {
    struct resize resize;
    uintptr_t old_address; /* only a key once the real call has been made */
    bool is_minor;
};

/* Before a block is resized. `old_size` is 0 if it is not known. */
static inline struct resizing allocator_begin_resize(void *block, size_t old_size, size_t size, uintptr_t caller) {
    struct resize resize = {.old_size = old_size, .new_size = size, .maker = local.for_python ? FOR_PYTHON : caller};
    bool is_minor = old_size && size < old_size + MINOR_RESIZE && old_size < size + MINOR_RESIZE;
    if (!is_minor) resize.block = heap_detach(block);
    return (struct resizing){resize, (uintptr_t)block, is_minor};
}

/* After it, with the real call's result, which it returns. */
static inline void *allocator_end_resize(struct resizing *resizing, void *resized) {
    struct resize *resize = &resizing->resize;
    void *old_address = (void *)resizing->old_address;
    resize->address = resized ?: old_address;
    if (!resized) {
        resize->new_size = resize->old_size = resize->old_size ?: (size_t)resize->block.weight;
        if (resize->block.session) heap_resized(*resize);
        return NULL;
    }
    size_t growth = resize->new_size - MIN(resize->old_size, resize->new_size);
    if (allocation_is_picked(growth)) resize->growth_weight = allocation_weight(growth);
    if (resizing->is_minor) {
        if (!resize->growth_weight && (resized == old_address || !may_be_sampled(old_address))) return resized;
        resize->block = heap_detach(old_address);
    }
    heap_resized(*resize);
    return resized;
}
