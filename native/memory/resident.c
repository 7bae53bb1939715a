#include "memory/resident.h"

#include <stdlib.h>
#include <string.h>

#include "memory/caller.h"
#include "memory/pool_calls.h"
#include "memory/remainder.h"

#define SMALLEST_BLOCK (4 << 20) /* for a region of its own */
#define FRESH_INTERPRETER_BYTES (12 << 20)
#define LEAST_CHANGE (1 << 20)
#define LEAST_UNEXPLAINED (4 << 20) /* sampled blocks alone can leave less than this */

/* Rounds of the regions may use a 400th of the time, a small part of what the growth itself took, and a reserve. */
#define TIME_PER_COST 400
#define BYTES_PER_NS_OF_COST 32
#define RESERVE_NS (20 * MILLISECONDS)
#define LONGEST_ROUND_NS (3 * MILLISECONDS) /* at a time, since it holds the lock */

/* Until then, pages that were released may be on their way back to the system, and not kept by the allocator. */
#define RELEASE_NS(bytes) (100 * MILLISECONDS + (bytes) / 4)

int threads_discarding, threads_filling;

/* The system counts private memory and files apart, and so does the account. */
struct side {
    int64_t seen;
    int64_t earlier; /* from before the recording, and not yet given back */
    int64_t released, released_until_ns;
    const struct per_thread *releaser;
    uint64_t since; /* as in `struct clue` */
};

static struct ledger {
    bool is_measured, has_regions;
    struct side private, files;
    int64_t mapped_files; /* the part of the remainder's files that is no code */
    size_t library_count;
    long page_faults;
    int64_t shared_ceiling; /* a process is the first to touch a shared page only through a fault of its own */
    int64_t kept;           /* the large blocks that were freed lately, which malloc may not have given back */
    int64_t reserve_ns;
    bool is_in_round, was_growing, was_unhooked;
    int64_t before_round; /* the difference that the round is to explain */
} ledger;

static int64_t private_bytes(void) {
    const int64_t *held = remainder_totals.held, *charged = piece_totals.charged;
    return ledger.private.earlier + held[REMAINDER_HEAP] + held[REMAINDER_UNHOOKED] + charged[REGION_BLOCK] +
           charged[REGION_POOL];
}

static int64_t file_bytes(void) {
    return ledger.files.earlier + remainder_totals.held[REMAINDER_FILES] + piece_totals.charged[REGION_SHARED];
}

static int64_t untouched_bytes(void) { return region_bytes[REGION_BLOCK] - piece_totals.resident[REGION_BLOCK]; }

static void note_peak(void) {
    int64_t total = private_bytes() + file_bytes(), shared = ledger.mapped_files + piece_totals.charged[REGION_SHARED];
    if (!ledger.is_measured || total <= journal->resident.total) return;
    journal->resident = (struct resident_header){
        .total = total,
        .code = file_bytes() - shared,
        .shared = shared,
        .pools = piece_totals.charged[REGION_POOL] + remainder_totals.held[REMAINDER_UNHOOKED],
        .live = remainder_totals.live_blocks + piece_totals.resident[REGION_BLOCK],
        .earlier = ledger.private.earlier,
        .untouched = untouched_bytes(),
    };
}

static bool read_size(void) {
    struct resident_size size;
    if (!os_resident_size(&size)) return false;
    ledger.private.seen = size.private;
    ledger.files.seen = size.files;
    return true;
}

void resident_open(void) {
    ASSERT_LOCKED();
    touches_open();
    remainder_open();
    regions_open();
    pool_calls_open();
    threads_discarding = threads_filling = 0;
    ledger = (struct ledger){.reserve_ns = RESERVE_NS};
    if (!session.with_memory) return;
    ledger.has_regions = session.can_ask_residency && os_tells_resident_pages();
    ledger.is_measured = read_size();
    if (!ledger.is_measured) journal_note(PROBLEM_NO_RESIDENT_SIZE);
    ledger.private.earlier = ledger.private.seen;
    ledger.files.earlier = ledger.files.seen;
    ledger.page_faults = os_memory_counts().page_faults;
    ledger.library_count = libraries_count();
    note_peak();
}

/* In a notebook, a library has often made its pool before the recording. A fresh interpreter has none. */
void resident_adopt_pools(void) {
    if (!enter_for_memory()) return;
    bool is_fresh = ledger.private.earlier < FRESH_INTERPRETER_BYTES;
    if (resident_has_regions() && !is_fresh && !(journal->problems & PROBLEM_OTHER_ALLOCATOR))
        os_each_private_map(SMALLEST_BLOCK, regions_adopt);
    session_leave();
}

bool resident_has_regions(void) { return ledger.has_regions && session.can_ask_residency; }

static void count_faults(long page_faults) {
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
static int64_t allows_without_size(enum region_kind kind, uintptr_t last_piece) {
    if (kind == REGION_POOL) return INT64_MAX;
    struct memory_counts counts = os_memory_counts();
    count_faults(counts.page_faults);
    if (kind == REGION_SHARED) return ledger.shared_ceiling - piece_totals.charged[REGION_SHARED];
    return is_written(last_piece) ? counts.peak_resident - private_bytes() - file_bytes() + LEAST_CHANGE : 0;
}

static int64_t allows_by_size(enum region_kind kind, uintptr_t last_piece) {
    if (kind == REGION_POOL || !ledger.is_measured || !read_size()) return allows_without_size(kind, last_piece);
    if (kind == REGION_BLOCK) return ledger.private.seen - private_bytes() + LEAST_CHANGE / 2;
    int64_t by_faults = allows_without_size(kind, last_piece);
    return MIN(by_faults, ledger.files.seen - file_bytes() + LEAST_CHANGE / 2);
}

void resident_settle(struct range range, bool may_have_shrunk) {
    if (!resident_has_regions()) return;
    regions_look_at(range, may_have_shrunk, allows_without_size);
    note_peak();
}

void resident_settle_latest(void) {
    if (!enter_for_memory()) return;
    if (resident_has_regions() && !LOAD(threads_discarding)) regions_look_at_latest(false, allows_without_size);
    note_peak();
    session_leave();
}

void resident_expect_shared(void) {
    if (region_bytes[REGION_SHARED]) return;
    count_faults(os_memory_counts().page_faults);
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
    resident_settle(range, false);
    int64_t private = private_bytes(), files = file_bytes();
    regions_remove(range);
    note_released(&ledger.private, private - private_bytes());
    note_released(&ledger.files, files - file_bytes());
}

static struct range whole_pages(struct range block) {
    uintptr_t page = os_page_size();
    return (struct range){(block.start + page - 1) / page * page, block.end / page * page};
}

bool resident_add_block(struct range block, struct touch caller) {
    if (block.end - block.start < SMALLEST_BLOCK || !resident_has_regions()) return false;
    /* What the blocks before it have grown by was not the work of those who touch this one. */
    if (untouched_bytes()) regions_look_at_latest(true, allows_without_size);
    regions_add(whole_pages(block), REGION_BLOCK, NULL, caller);
    return regions_find(whole_pages(block));
}

bool resident_release_block(struct range block) {
    const struct region *region = block.end - block.start < SMALLEST_BLOCK ? NULL : regions_find(whole_pages(block));
    if (!region || region->kind != REGION_BLOCK) return false;
    resident_release(whole_pages(block));
    ledger.kept += (int64_t)(block.end - block.start);
    return true;
}

/* What the account lacks of the system's figure, or has too much. */
static int64_t difference_of(struct side *side, int64_t accounted) {
    int64_t difference = side->seen - accounted;
    side->released = journal->latest_ns < side->released_until_ns ? MAX(MIN(side->released, difference), 0) : 0;
    return difference - side->released;
}

/* As much as the hooked allocators may have taken in, though their live blocks do not show it. */
static int64_t heap_slack(void) {
    int64_t untouched = remainder_totals.live_blocks - remainder_totals.held[REMAINDER_HEAP];
    int64_t not_charged = piece_totals.resident[REGION_BLOCK] - piece_totals.charged[REGION_BLOCK];
    return 2 * (remainder_heap_swing() + ledger.kept + not_charged) + MAX(untouched, 0);
}

static void charge_unexplained(int64_t bytes) {
    if (bytes > 0) {
        /* The system also fills gaps with huge pages of its own accord. */
        ledger.was_unhooked = bytes > heap_slack() && (ledger.was_unhooked || touches_count() > ledger.private.since);
        if (ledger.was_unhooked && !resident_has_regions()) journal_note(PROBLEM_NO_RESIDENT_PAGES);
        remainder_grow(ledger.was_unhooked ? REMAINDER_UNHOOKED : REMAINDER_HEAP, bytes, ledger.private.since);
        return;
    }
    bytes += remainder_shrink(REMAINDER_UNHOOKED, -bytes);
    bytes += remainder_shrink(REMAINDER_HEAP, -bytes);
    ledger.private.earlier += bytes;
}

static void follow_private(bool has_looked) {
    int64_t difference = difference_of(&ledger.private, private_bytes());
    difference -= remainder_follow_blocks(llabs(difference) < LEAST_CHANGE ? 0 : difference);
    if (!has_looked || PEEK(threads_filling) > 0) return;
    /* What has come since the round began may be in a part that it had passed. */
    if (resident_has_regions() && difference > 0) difference = MAX(MIN(difference, ledger.before_round), 0);
    bool is_clear = ledger.was_unhooked || difference < 0 || heap_slack() >= LEAST_UNEXPLAINED;
    bool is_due = llabs(difference) >= (is_clear ? LEAST_CHANGE : LEAST_UNEXPLAINED);
    if (!is_due && difference >= LEAST_CHANGE) return;
    if (is_due) charge_unexplained(difference);
    remainder_calm();
    ledger.private.since = touches_count();
    ledger.kept = MIN(ledger.kept, ledger.private.released);
    ledger.was_unhooked &= is_due;
}

static void follow_files(void) {
    int64_t change = difference_of(&ledger.files, file_bytes());
    uint64_t since = ledger.files.since;
    bool is_code = change > 0 && libraries_count() != ledger.library_count;
    ledger.library_count = libraries_count();
    ledger.files.since = touches_count();
    if (llabs(change) < LEAST_CHANGE) return;
    if (change > 0)
        remainder_grow(REMAINDER_FILES, change, since);
    else
        ledger.files.earlier += change + remainder_shrink(REMAINDER_FILES, -change);
    int64_t most = region_bytes[REGION_SHARED] - piece_totals.charged[REGION_SHARED] + region_bytes[REGION_FILE];
    ledger.mapped_files = MAX(MIN(ledger.mapped_files + (is_code ? 0 : change), most), 0);
}

/* Returns whether all of the regions have been looked at since `ledger.before_round` was taken. */
static bool look_at_regions(int64_t longest_ns) {
    regions_look_at_latest(false, allows_by_size);
    bool with_shared = !ledger.is_measured || difference_of(&ledger.files, file_bytes()) >= LEAST_CHANGE;
    int64_t difference = difference_of(&ledger.private, private_bytes());
    if (!ledger.is_in_round) {
        ledger.before_round = difference;
        ledger.is_in_round = with_shared || llabs(difference) >= LEAST_CHANGE;
    }
    if (ledger.is_in_round && ledger.reserve_ns > 0) {
        int64_t used_ns = os_cpu_ns(os_thread_id()), deadline_ns = os_now_ns() + MIN(ledger.reserve_ns, longest_ns);
        ledger.is_in_round =
            !regions_go_round(deadline_ns, with_shared, difference <= -LEAST_UNEXPLAINED, allows_by_size);
        ledger.reserve_ns -= os_cpu_ns(os_thread_id()) - used_ns;
    }
    if (region_bytes[REGION_SHARED]) count_faults(os_memory_counts().page_faults);
    /* Only the faults of pages that are still to be found are carried over. */
    if (region_bytes[REGION_SHARED] && ledger.is_measured && read_size())
        ledger.shared_ceiling =
            MIN(ledger.shared_ceiling, piece_totals.charged[REGION_SHARED] + MAX(ledger.files.seen - file_bytes(), 0));
    regions_pass_touches(!ledger.is_in_round);
    return !ledger.is_in_round;
}

static void reconcile(int64_t longest_ns) {
    bool has_looked = !resident_has_regions() || look_at_regions(longest_ns);
    /* Pages that were touched during the look would otherwise count against the rest. */
    if (!ledger.is_measured || !read_size()) return;
    follow_private(has_looked);
    follow_files();
    note_peak();
}

/* Nothing has grown, so the touches until now explain nothing. */
static void stand_still(void) {
    regions_pass_touches(true);
    ledger.files.since = touches_count();
    if (ledger.private.seen - private_bytes() < LEAST_CHANGE) ledger.private.since = touches_count();
}

/* Reading untouched memory changes no size, but its pages must not be taken for growth later. */
static bool may_have_read_untouched(void) {
    long before = ledger.page_faults;
    if (untouched_bytes()) count_faults(os_memory_counts().page_faults);
    return ledger.page_faults != before;
}

void resident_look(struct tick *tick) {
    if (!enter_for_memory()) return;
    touches_note_library_threads();
    pool_calls_allow(tick->length_ns);
    int64_t private = ledger.private.seen, files = ledger.files.seen;
    if (!LOAD(threads_discarding) && (!ledger.is_measured || read_size())) {
        int64_t change = llabs(ledger.private.seen - private) + llabs(ledger.files.seen - files);
        int64_t earned_ns = tick->length_ns / TIME_PER_COST + change / BYTES_PER_NS_OF_COST;
        ledger.reserve_ns = MIN(ledger.reserve_ns + earned_ns, RESERVE_NS);
        tick->is_memory_growing = change >= LEAST_UNEXPLAINED;
        bool is_growing = ledger.private.seen + ledger.files.seen - private - files >= LEAST_CHANGE;
        if (is_growing && !ledger.was_growing && tick->has_runner) touches_note_running();
        ledger.was_growing = is_growing;
        bool is_open = ledger.is_in_round || ledger.private.released || ledger.files.released || !ledger.is_measured;
        if (change || is_open || may_have_read_untouched())
            reconcile(LONGEST_ROUND_NS);
        else
            stand_still();
    }
    session_leave();
}

void resident_finish(void) {
    ASSERT_LOCKED();
    if (!session.with_memory) return;
    touches_note_library_threads();
    ledger.reserve_ns = RESERVE_NS;
    if (ledger.is_measured) read_size();
    reconcile(RESERVE_NS);
}

void resident_before_exit(void) {
    if (!session_is_ours() || !enter_for_memory()) return;
    resident_finish();
    session_leave();
}
