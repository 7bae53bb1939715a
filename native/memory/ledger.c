#include "memory/ledger.h"

#include <string.h>

#include "journal/journal.h"
#include "memory/remainder.h"
#include "stack/walk.h"

struct ledger ledger;
int threads_discarding, threads_filling;

int64_t ledger_private(void) {
    const int64_t *held = remainder_totals.held, *charged = piece_totals.charged;
    return ledger.private.earlier + held[REMAINDER_HEAP] + held[REMAINDER_UNHOOKED] + charged[REGION_BLOCK] +
           charged[REGION_POOL];
}

int64_t ledger_files(void) {
    return ledger.files.earlier + remainder_totals.held[REMAINDER_FILES] + piece_totals.charged[REGION_SHARED];
}

int64_t ledger_untouched(void) { return region_bytes[REGION_BLOCK] - piece_totals.resident[REGION_BLOCK]; }

void ledger_note_peak(void) {
    int64_t total = ledger_private() + ledger_files(),
            shared = ledger.mapped_files + piece_totals.charged[REGION_SHARED];
    /* A block that is never touched makes no new peak, though it may come while the peak lasts. */
    if (total >= journal->resident.total - LEAST_CHANGE)
        journal->resident.untouched = MAX(journal->resident.untouched, ledger_untouched());
    if (!ledger.is_measured || total <= journal->resident.total) return;
    journal->resident = (struct resident_header){
        .total = total,
        .code = ledger_files() - shared,
        .shared = shared,
        .pools = piece_totals.charged[REGION_POOL] + remainder_totals.held[REMAINDER_UNHOOKED],
        .live = remainder_totals.live_blocks + piece_totals.resident[REGION_BLOCK],
        .earlier = ledger.private.earlier,
        .untouched = ledger_untouched(),
    };
}

bool ledger_read_size(void) {
    struct resident_size size;
    if (!os_resident_size(&size)) return false;
    ledger.private.seen = size.private;
    ledger.files.seen = size.files;
    return true;
}

void ledger_open(void) {
    ASSERT_LOCKED();
    threads_discarding = threads_filling = 0;
    ledger = (struct ledger){0};
    if (!session.with_memory) return;
    ledger.has_regions = session.can_ask_residency && os_tells_resident_pages();
    ledger.is_measured = ledger_read_size();
    if (!ledger.is_measured) journal_note(PROBLEM_NO_RESIDENT_SIZE);
    ledger.private.earlier = ledger.private.seen;
    ledger.files.earlier = ledger.files.seen;
    ledger.page_faults = os_memory_counts().page_faults;
    ledger_note_peak();
}

bool ledger_has_regions(void) { return ledger.has_regions && session.can_ask_residency; }

void ledger_count_faults(long page_faults) {
    ledger.shared_ceiling += (page_faults - ledger.page_faults) * (int64_t)os_page_size();
    ledger.page_faults = page_faults;
}

/* Memory that was only read has nothing but zeros. */
static bool is_written(uintptr_t address) {
    static const char zeros[256];
    char start[sizeof zeros];
    reader_begin(&shared_walk->reader, session.can_copy ? READ_COPIED : READ_PROBED);
    return reader_copy(&shared_walk->reader, address, start, sizeof start) && memcmp(start, zeros, sizeof zeros) != 0;
}

/* The program's threads cannot read resident size without taking a descriptor, but they can ask for its peak. */
int64_t ledger_allows_without_size(enum region_kind kind, uintptr_t last_piece) {
    if (kind == REGION_POOL) return INT64_MAX;
    struct memory_counts counts = os_memory_counts();
    ledger_count_faults(counts.page_faults);
    if (kind == REGION_SHARED) return ledger.shared_ceiling - piece_totals.charged[REGION_SHARED];
    return is_written(last_piece) ? counts.peak_resident - ledger_private() - ledger_files() + LEAST_CHANGE : 0;
}

int64_t ledger_allows_by_size(enum region_kind kind, uintptr_t last_piece) {
    if (kind == REGION_POOL || !ledger.is_measured || !ledger_read_size())
        return ledger_allows_without_size(kind, last_piece);
    if (kind == REGION_BLOCK) return ledger.private.seen - ledger_private() + LEAST_CHANGE / 2;
    int64_t by_faults = ledger_allows_without_size(kind, last_piece);
    return MIN(by_faults, ledger.files.seen - ledger_files() + LEAST_CHANGE / 2);
}
