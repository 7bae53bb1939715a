/* Hooks for the allocator of ISO C. Each has a fast path that ends in a jump to the real function. */
#include "os/hooks/malloc.h"

#include <stdlib.h>

static size_t unknown_size(void *block) {
    (void)block;
    return 0;
}

size_t (*malloc_size_of)(void *block) = unknown_size;

SLOW_PATH void *allocator_record(void *block, size_t size, uintptr_t caller) {
    int64_t weight = allocation_weight(size);
    if (!local.in_allocator) heap_allocated(block, size, weight, local.for_python ? FOR_PYTHON : caller);
    return block;
}

static SLOW_PATH void *record_malloc(size_t size, uintptr_t caller) {
    return allocator_record(malloc(size), size, caller);
}

static void *hook_malloc(size_t size) {
    return LIKELY(!allocation_is_picked(size)) ? malloc(size) : record_malloc(size, CALLER);
}

static SLOW_PATH void *record_calloc(size_t count, size_t size, uintptr_t caller) {
    return WHILE_FILLING(count * size, allocator_record(calloc(count, size), count * size, caller));
}

static void *hook_calloc(size_t count, size_t size) {
    /* If the product overflows, calloc fails and nothing is recorded. */
    return LIKELY(!allocation_is_picked(count * size)) ? calloc(count, size) : record_calloc(count, size, CALLER);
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

static inline void *resize_block(void *block, size_t size, uintptr_t caller) {
    if (!block) return allocator_tally(realloc(NULL, size), size, caller);
    if (!size) {
        heap_freed(block);
        return realloc(block, 0);
    }
    struct resizing resizing = allocator_begin_resize(block, malloc_size_of(block), size, caller);
    void *resized = realloc(block, size);
    /* Usable sizes, so that the allocator's rounding does not hide many small steps. */
    if (resized && resizing.is_minor) resizing.resize.new_size = malloc_size_of(resized);
    return allocator_end_resize(&resizing, resized);
}

static void *hook_realloc(void *block, size_t size) {
    return local.in_allocator ? realloc(block, size) : WHILE_FILLING(size, resize_block(block, size, CALLER));
}

const struct hook malloc_hooks[] = {HOOK(malloc), HOOK(calloc), HOOK(realloc), {0}};
const struct hook free_hooks[] = {HOOK(free), {0}};
