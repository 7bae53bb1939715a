#include "memory/mappings.h"

#include "memory/caller.h"
#include "memory/holders.h"

#define MOST_MAPPINGS 65536 /* Linux's default limit for a process */

static struct mapping {
    uintptr_t start, end;
    uint32_t holder;
} mappings[MOST_MAPPINGS];
static size_t mapping_count;

void mappings_reset(void) {
    ASSERT_LOCKED();
    STORE(mapping_count, 0);
}

static void add(struct mapping mapping) {
    if (mapping.start >= mapping.end || mapping.holder == NO_RECORD || mapping_count == MOST_MAPPINGS) return;
    mappings[mapping_count] = mapping;
    STORE(mapping_count, mapping_count + 1);
    holder_change(mapping.holder, (int64_t)(mapping.end - mapping.start));
}

/* Returns the holder of a mapping that overlapped, or NO_RECORD. */
static uint32_t release(uintptr_t start, size_t size) {
    size_t page = os_page_size();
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
    return holder_in(SPACE_HOST, charge_caller(METRIC_ALLOC_NATIVE, (int64_t)size, true));
}

static bool enter(void) { return !local.in_allocator && enter_for_memory(); }

void mappings_add(void *address, size_t size) {
    if (!enter()) return;
    add((struct mapping){(uintptr_t)address, (uintptr_t)address + size, charge(size)});
    session_leave();
}

void mappings_remove(void *address, size_t size) {
    if (!LOAD(mapping_count) || !enter()) return;
    release((uintptr_t)address, size);
    session_leave();
}

void mappings_move(void *address, size_t old_size, void *moved, size_t new_size) {
    if (!enter()) return;
    uint32_t holder = release((uintptr_t)address, old_size);
    if (holder != NO_RECORD && new_size > old_size) holder = charge(new_size - old_size);
    add((struct mapping){(uintptr_t)moved, (uintptr_t)moved + new_size, holder});
    session_leave();
}
