#include "memory/resident.h"

#include "memory/budget.h"
#include "memory/caller.h"

#define SMALLEST_BLOCK (4 << 20) /* for a region of its own */
#define FRESH_INTERPRETER_BYTES (12 << 20)

/* Until then, pages that were released may be on their way back to the system, and not kept by the allocator. */
#define RELEASE_NS(bytes) (100 * MILLISECONDS + (bytes) / 4)

/* In a notebook, a library has often made its pool before the recording. A fresh interpreter has none. */
void resident_adopt_pools(void) {
    if (!enter_for_memory()) return;
    bool is_fresh = ledger.private.earlier < FRESH_INTERPRETER_BYTES;
    if (ledger_has_regions() && !is_fresh && !(journal->problems & PROBLEM_OTHER_ALLOCATOR))
        os_each_private_map(SMALLEST_BLOCK, regions_adopt);
    session_leave();
}

void resident_settle(struct range range) {
    if (!ledger_has_regions()) return;
    regions_look_at(range, ledger_allows_without_size);
    budget_spend();
    ledger_note_peak();
}

void resident_expect_shared(void) {
    if (region_bytes[REGION_SHARED]) return;
    ledger_count_faults(os_memory_counts().page_faults);
    ledger.shared_ceiling = 0;
}

static void note_released(struct side *side, int64_t bytes) {
    if (!bytes) return;
    side->released = bytes + (side->releaser == &local ? 0 : side->released); /* a thread's earlier ones are over */
    side->releaser = &local;
    side->released_until_ns = journal->latest_ns + RELEASE_NS(side->released);
}

void resident_release(struct range range) {
    if (!regions_find(range)) return;
    resident_settle(range);
    int64_t private = ledger_private(), files = ledger_files();
    regions_remove(range);
    note_released(&ledger.private, private - ledger_private());
    note_released(&ledger.files, files - ledger_files());
}

static struct range whole_pages(struct range block) {
    uintptr_t page = os_page_size();
    return (struct range){(block.start + page - 1) / page * page, block.end / page * page};
}

bool resident_add_block(struct range block, struct touch caller) {
    if (block.end - block.start < SMALLEST_BLOCK || !ledger_has_regions() || budget_left_ns() <= 0) return false;
    /* What the blocks before it have grown by was not the work of those who touch this one. */
    if (ledger_untouched()) regions_look_at_latest(true, ledger_allows_without_size);
    regions_add(whole_pages(block), REGION_BLOCK, NULL, caller);
    budget_spend();
    return regions_find(whole_pages(block));
}

bool resident_release_block(struct range block) {
    const struct region *region = block.end - block.start < SMALLEST_BLOCK ? NULL : regions_find(whole_pages(block));
    if (!region || region->kind != REGION_BLOCK) return false;
    resident_release(whole_pages(block));
    ledger.kept += (int64_t)(block.end - block.start);
    return true;
}
