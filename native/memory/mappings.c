#include "memory/mappings.h"

#include "memory/caller.h"
#include "memory/pool_calls.h"
#include "memory/resident.h"

static bool enter(void) { return !local.in_allocator && enter_for_memory(); }

/* Another process has filled it, and is charged for it. */
static bool is_filled(struct range range) {
    size_t page = os_page_size();
    unsigned char first = 0, last = 0;
    os_resident_pages((struct range){range.start, range.start + page}, &first);
    os_resident_pages((struct range){range.end - page, range.end}, &last);
    return first & last & 1;
}

static void add(struct range range, enum region_kind kind, uintptr_t caller) {
    const struct library *mapper = libraries_find(caller);
    struct touch toucher = kind == REGION_RESERVED ? (struct touch){0} : caller_as_toucher();
    toucher.weight = 1;
    if (kind == REGION_FILE) touches_add(toucher); /* a cached file can be read between two samples */
    if (mapper && mapper->kind != LIBRARY_OTHER) mapper = NULL;
    if (kind == REGION_SHARED) resident_expect_shared();
    if (mapper && kind == REGION_POOL) pool_calls_note_mapper(mapper);
    regions_add(range, kind, mapper, toucher);
}

void mappings_add(struct range range, enum region_kind kind, uintptr_t caller) {
    if (range.end - range.start < SMALLEST_MAPPING || !enter()) return;
    if (ledger_has_regions()) add(range, kind == REGION_SHARED && is_filled(range) ? REGION_FILE : kind, caller);
    session_leave();
}

enum region_kind mappings_remove(struct range range) {
    if (!enter()) return REGION_KINDS;
    const struct region *region = regions_find(range);
    enum region_kind kind = region ? region->kind : REGION_KINDS;
    resident_release(range);
    session_leave();
    return kind;
}

void mappings_note_arena(struct range range) {
    if (!PEEK(region_bytes[REGION_POOL]) || !enter_for_memory()) return;
    regions_disprove(range);
    session_leave();
}

void mappings_commit(struct range range, uintptr_t caller) {
    if (range.end - range.start < SMALLEST_MAPPING || !enter()) return;
    for (const struct region *region; range.start < range.end && (region = regions_find(range));) {
        struct range part = {MAX(range.start, region->range.start), MIN(range.end, region->range.end)};
        if (region->kind == REGION_RESERVED)
            add(part, REGION_POOL, caller);
        else if (region->kind == REGION_POOL && ledger_has_regions())
            regions_expect_growth(part, ledger_allows_without_size);
        range.start = part.end;
    }
    session_leave();
}

bool mappings_before_discarding(struct range range) {
    if (!enter()) return false;
    bool is_followed = regions_find(range);
    if (is_followed) {
        resident_settle(range);
        __atomic_add_fetch(&threads_discarding, 1, __ATOMIC_RELAXED);
    }
    session_leave();
    return is_followed;
}

void mappings_after_discarding(struct range range) {
    if (!enter()) return;
    if (ledger_has_regions()) regions_forget_pages(range, ledger_allows_without_size);
    if (LOAD(threads_discarding)) __atomic_sub_fetch(&threads_discarding, 1, __ATOMIC_RELAXED);
    session_leave();
}
