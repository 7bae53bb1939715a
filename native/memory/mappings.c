#include "memory/mappings.h"

#include <stdarg.h>

#include "base/session.h"
#include "memory/holders.h"
#include "memory/origin.h"

#define MOST_MAPPINGS 65536 /* the kernel's default limit for a process */

static struct mapping {
    uintptr_t start, end;
    uint32_t holder;
} mappings[MOST_MAPPINGS];
static size_t mapping_count;

void mappings_reset(void) { STORE(mapping_count, 0); }

static void add(struct mapping mapping) {
    if (mapping.start >= mapping.end || mapping.holder == NO_RECORD || mapping_count == MOST_MAPPINGS) return;
    mappings[mapping_count] = mapping;
    STORE(mapping_count, mapping_count + 1);
    holder_change(mapping.holder, (int64_t)(mapping.end - mapping.start));
}

/* Returns the holder of a mapping that overlapped, or NO_RECORD. */
static uint32_t release(uintptr_t start, size_t size) {
    size_t page = (size_t)getpagesize();
    uintptr_t end = start + (size + page - 1) / page * page;
    uint32_t holder = NO_RECORD;
    for (size_t index = mapping_count; index--;) {
        struct mapping cut = mappings[index];
        if (cut.end <= start || cut.start >= end) continue;
        mappings[index] = mappings[mapping_count - 1];
        STORE(mapping_count, mapping_count - 1);
        holder_change(holder = cut.holder, -(int64_t)(cut.end - cut.start));
        add((struct mapping){cut.start, start, holder});
        add((struct mapping){end, cut.end, holder});
        if (cut.start <= start && cut.end >= end) break;
    }
    return holder;
}

static uint32_t charge(size_t size) {
    struct cost cost = origin_of_call(true);
    cost.metric = METRIC_ALLOC_NATIVE;
    cost.weight = (int64_t)size;
    timeline_add(cost);
    return holder_in(SPACE_HOST, cost.stack);
}

static bool enter(void) {
    if (local.in_allocator || !PEEK(session.with_memory) || !session_enter()) return false;
    timeline_advance();
    return true;
}

static void *hook_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
    void *mapped = mmap(address, size, protection, flags, file, offset);
    /* Without any access, a mapping only reserves addresses. */
    bool is_memory = flags & MAP_ANONYMOUS && !(flags & MAP_STACK) && protection != PROT_NONE;
    if (mapped == MAP_FAILED || !(is_memory || flags & MAP_FIXED) || !enter()) return mapped;
    if (flags & MAP_FIXED) release((uintptr_t)mapped, size);
    if (is_memory) add((struct mapping){(uintptr_t)mapped, (uintptr_t)mapped + size, charge(size)});
    session_leave();
    return mapped;
}

static int hook_munmap(void *address, size_t size) {
    if (LOAD(mapping_count) && enter()) {
        release((uintptr_t)address, size);
        session_leave();
    }
    return munmap(address, size);
}

static void *hook_mremap(void *address, size_t old_size, size_t new_size, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    void *target = flags & MREMAP_FIXED ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    void *moved = mremap(address, old_size, new_size, flags, target);
    if (moved == MAP_FAILED || !enter()) return moved;
    uint32_t holder = release((uintptr_t)address, old_size);
    if (holder != NO_RECORD && new_size > old_size) holder = charge(new_size - old_size);
    add((struct mapping){(uintptr_t)moved, (uintptr_t)moved + new_size, holder});
    session_leave();
    return moved;
}

const struct hook mapping_hooks[] = {
    {"mmap", hook_mmap, NULL},
    {"mmap64", hook_mmap, "mmap"},
    {"munmap", hook_munmap, NULL},
    {"mremap", hook_mremap, NULL},
    {NULL, NULL, NULL},
};
