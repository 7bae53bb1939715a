/* What glibc adds to the allocator of ISO C. */
#include "os/hooks/malloc.h"

#include <malloc.h>
#include <stdlib.h>

#include "core/libraries.h"
#include "journal/journal.h"
#include "os/linux/hooks/hooks.h"

static void *hook_aligned_alloc(size_t alignment, size_t size) {
    return allocator_tally(aligned_alloc(alignment, size), size, CALLER);
}

static void *hook_memalign(size_t alignment, size_t size) {
    return allocator_tally(memalign(alignment, size), size, CALLER);
}

static void *hook_valloc(size_t size) { return allocator_tally(valloc(size), size, CALLER); }

static void *hook_pvalloc(size_t size) { return allocator_tally(pvalloc(size), size, CALLER); }

static int hook_posix_memalign(void **block, size_t alignment, size_t size) {
    int error = posix_memalign(block, alignment, size);
    if (!error) allocator_tally(*block, size, CALLER);
    return error;
}

const struct hook aligned_hooks[] = {HOOK(aligned_alloc), HOOK(memalign), HOOK(posix_memalign),
                                     HOOK(valloc),        HOOK(pvalloc),  {0}};

static size_t usable_size(void *block) { return malloc_usable_size(block); }

void malloc_identify(void) {
    const struct library *allocator = libraries_find(got_real("realloc"));
    if (allocator && allocator == libraries_find(got_real("malloc_usable_size"))) STORE(malloc_size_of, usable_size);
    if (allocator != libraries_find(got_real("getpid"))) journal_lock_and_note(PROBLEM_OTHER_ALLOCATOR);
}
