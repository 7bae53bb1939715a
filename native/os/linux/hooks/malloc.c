/* Hooks for malloc and its family. Each has a fast path that ends in a jump to the real function. */
#include <malloc.h>
#include <stdlib.h>

#include "core/libraries.h"
#include "journal/journal.h"
#include "memory/heap.h"
#include "memory/ledger.h"
#include "os/linux/hooks/hooks.h"

/* A resize by less than this is taken to stay in place, which keeps `text += letter` off the slow path. */
#define MINOR_RESIZE 4096

static bool knows_block_sizes;

static SLOW_PATH void *record(void *block, size_t size, uintptr_t caller) {
    int64_t weight = allocation_weight(size);
    if (!local.in_allocator) heap_allocated(block, size, weight, local.for_python ? FOR_PYTHON : caller);
    return block;
}

static SLOW_PATH void *record_malloc(size_t size, uintptr_t caller) { return record(malloc(size), size, caller); }

static void *hook_malloc(size_t size) {
    return LIKELY(!allocation_is_picked(size)) ? malloc(size) : record_malloc(size, CALLER);
}

static SLOW_PATH void *record_calloc(size_t count, size_t size, uintptr_t caller) {
    return WHILE_FILLING(count * size, record(calloc(count, size), count * size, caller));
}

static void *hook_calloc(size_t count, size_t size) {
    /* If the product overflows, calloc fails and nothing is recorded. */
    return LIKELY(!allocation_is_picked(count * size)) ? calloc(count, size) : record_calloc(count, size, CALLER);
}

static void *tally(void *block, size_t size, uintptr_t caller) {
    return allocation_is_picked(size) ? record(block, size, caller) : block;
}

static void *hook_aligned_alloc(size_t alignment, size_t size) {
    return tally(aligned_alloc(alignment, size), size, CALLER);
}

static void *hook_memalign(size_t alignment, size_t size) { return tally(memalign(alignment, size), size, CALLER); }

static void *hook_valloc(size_t size) { return tally(valloc(size), size, CALLER); }

static void *hook_pvalloc(size_t size) { return tally(pvalloc(size), size, CALLER); }

static int hook_posix_memalign(void **block, size_t alignment, size_t size) {
    int error = posix_memalign(block, alignment, size);
    if (!error) tally(*block, size, CALLER);
    return error;
}

static SLOW_PATH void forget_then_free(void *block) {
    heap_freed(block);
    free(block);
}

static void hook_free(void *block) {
    if (LIKELY(!may_be_sampled(block)))
        free(block);
    else
        forget_then_free(block);
}

static size_t size_of(void *block) { return knows_block_sizes ? malloc_usable_size(block) : 0; }

static inline void *resize_block(void *block, size_t size, uintptr_t caller) {
    if (!block) return tally(realloc(NULL, size), size, caller);
    if (!size) {
        heap_freed(block);
        return realloc(block, 0);
    }
    struct resize resize = {.old_size = size_of(block), .maker = local.for_python ? FOR_PYTHON : caller};
    bool is_minor = knows_block_sizes && size < resize.old_size + MINOR_RESIZE && resize.old_size < size + MINOR_RESIZE;
    void *volatile old_address = block; /* only a key from here on */
    if (!is_minor) resize.block = heap_detach(block);
    resize.address = realloc(block, size);
    if (!resize.address) {
        resize.address = old_address;
        resize.new_size = resize.old_size = resize.old_size ? resize.old_size : (size_t)resize.block.weight;
        if (resize.block.session) heap_resized(resize);
        return NULL;
    }
    /* Usable sizes, so that the allocator's rounding does not hide many small steps. */
    resize.new_size = is_minor ? size_of(resize.address) : size;
    size_t growth = resize.new_size - MIN(resize.old_size, resize.new_size);
    if (allocation_is_picked(growth)) resize.growth_weight = allocation_weight(growth);
    if (is_minor) {
        if (!resize.growth_weight && (resize.address == old_address || !may_be_sampled(old_address)))
            return resize.address;
        resize.block = heap_detach(old_address);
    }
    heap_resized(resize);
    return resize.address;
}

static void *hook_realloc(void *block, size_t size) {
    return local.in_allocator ? realloc(block, size) : WHILE_FILLING(size, resize_block(block, size, CALLER));
}

const struct hook malloc_hooks[] = {HOOK(malloc),        HOOK(calloc),   HOOK(realloc),
                                    HOOK(aligned_alloc), HOOK(memalign), HOOK(posix_memalign),
                                    HOOK(valloc),        HOOK(pvalloc),  {0}};

const struct hook free_hooks[] = {HOOK(free), {0}};

void malloc_identify(void) {
    const struct library *allocator = libraries_find(got_real("realloc"));
    knows_block_sizes = allocator && allocator == libraries_find(got_real("malloc_usable_size"));
    if (allocator != libraries_find(got_real("getpid"))) journal_lock_and_note(PROBLEM_OTHER_ALLOCATOR);
}
