#include "memory/reconcile.h"

#include <stdlib.h>

#include "memory/budget.h"
#include "memory/caller.h"
#include "memory/fault_watch.h"
#include "memory/ledger.h"
#include "memory/pool_calls.h"
#include "memory/remainder.h"
#include "memory/reuse.h"

#define LEAST_UNEXPLAINED (4 << 20) /* sampled blocks alone can leave less than this */
#define LONGEST_PAUSE_NS (200 * MILLISECONDS)

/* Rounds of the regions may use a 400th of the time, a small part of what the growth itself took, and a reserve. */
#define TIME_PER_COST 400
#define BYTES_PER_NS_OF_COST 32
#define RESERVE_NS (20 * MILLISECONDS)
#define LONGEST_ROUND_NS (3 * MILLISECONDS) /* at a time, since it holds the lock */

static struct looks {
    int64_t reserve_ns, changed_ns;
    size_t library_count;
    bool is_in_round, was_growing, was_unhooked, should_watch;
    bool has_seen_faults; /* of a library that is not hooked, since growth was last charged */
    int64_t before_round; /* the difference that the round is to explain */
} looks;

void reconcile_open(void) {
    touches_open();
    remainder_open();
    regions_open();
    pool_calls_open();
    reuse_open();
    budget_open();
    ledger_open();
    looks = (struct looks){.reserve_ns = RESERVE_NS, .library_count = libraries_count()};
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
        looks.was_unhooked = bytes > heap_slack() && (looks.was_unhooked || touches_count() > ledger.private.since);
        looks.was_unhooked |= looks.has_seen_faults;
        if (looks.was_unhooked && !ledger_has_regions()) journal_note(PROBLEM_NO_RESIDENT_PAGES);
        remainder_grow(looks.was_unhooked ? REMAINDER_UNHOOKED : REMAINDER_HEAP, bytes, ledger.private.since);
        return;
    }
    bytes += remainder_shrink(REMAINDER_UNHOOKED, -bytes);
    bytes += remainder_shrink(REMAINDER_HEAP, -bytes);
    ledger.private.earlier += bytes;
}

static void follow_private(bool has_looked) {
    int64_t difference = difference_of(&ledger.private, ledger_private());
    difference -= remainder_follow_blocks(llabs(difference) < LEAST_CHANGE ? 0 : difference);
    if (!has_looked || PEEK(threads_filling) > 0) return;
    /* What has come since the round began may be in a part that it had passed. */
    if (ledger_has_regions() && difference > 0) difference = MAX(MIN(difference, looks.before_round), 0);
    bool is_clear = looks.was_unhooked || difference < 0 || heap_slack() >= LEAST_UNEXPLAINED;
    bool is_due = llabs(difference) >= (is_clear ? LEAST_CHANGE : LEAST_UNEXPLAINED);
    if (!is_due && difference >= LEAST_CHANGE) return;
    if (is_due) charge_unexplained(difference);
    remainder_calm();
    ledger.private.since = touches_count();
    ledger.kept = MIN(ledger.kept, ledger.private.released);
    looks.was_unhooked &= is_due;
    looks.has_seen_faults = false;
}

static int64_t size_of_new_libraries(void) {
    int64_t size = 0;
    for (size_t index = looks.library_count; index < libraries_count(); index++)
        size += (int64_t)(libraries_at(index)->text.end - libraries_at(index)->text.start);
    looks.library_count = libraries_count();
    return 2 * size; /* with their constants */
}

static void follow_files(void) {
    int64_t change = difference_of(&ledger.files, ledger_files());
    uint64_t since = ledger.files.since;
    int64_t new_code = size_of_new_libraries();
    ledger.files.since = touches_count();
    if (llabs(change) < LEAST_CHANGE) return;
    if (change > 0)
        remainder_grow(REMAINDER_FILES, change, since);
    else
        ledger.files.earlier += change + remainder_shrink(REMAINDER_FILES, -change);
    int64_t most = region_bytes[REGION_SHARED] - piece_totals.charged[REGION_SHARED] + region_bytes[REGION_FILE];
    ledger.mapped_files = MAX(MIN(ledger.mapped_files + (change > 0 ? MAX(change - new_code, 0) : change), most), 0);
}

/* Returns whether all of the regions have been looked at since `looks.before_round` was taken. */
static bool look_at_regions(int64_t longest_ns) {
    regions_look_at_latest(false, ledger_allows_by_size);
    bool with_shared = !ledger.is_measured || difference_of(&ledger.files, ledger_files()) >= LEAST_CHANGE;
    int64_t difference = difference_of(&ledger.private, ledger_private());
    if (!looks.is_in_round) {
        looks.before_round = difference;
        looks.is_in_round = with_shared || llabs(difference) >= LEAST_CHANGE;
    }
    if (looks.is_in_round && looks.reserve_ns > 0) {
        int64_t used_ns = os_cpu_ns(os_thread_id()), deadline_ns = os_now_ns() + MIN(looks.reserve_ns, longest_ns);
        looks.is_in_round =
            !regions_go_round(deadline_ns, with_shared, difference <= -LEAST_UNEXPLAINED, ledger_allows_by_size);
        looks.reserve_ns -= os_cpu_ns(os_thread_id()) - used_ns;
    }
    if (region_bytes[REGION_SHARED]) ledger_count_faults(os_memory_counts().page_faults);
    /* Only the faults of pages that are still to be found are carried over. */
    if (region_bytes[REGION_SHARED] && ledger.is_measured && ledger_read_size())
        ledger.shared_ceiling = MIN(ledger.shared_ceiling,
                                    piece_totals.charged[REGION_SHARED] + MAX(ledger.files.seen - ledger_files(), 0));
    regions_pass_touches(!looks.is_in_round);
    return !looks.is_in_round;
}

static void reconcile(int64_t longest_ns) {
    bool has_looked = !ledger_has_regions() || look_at_regions(longest_ns);
    /* Pages that were touched during the look would otherwise count against the rest. */
    if (!ledger.is_measured || !ledger_read_size()) return;
    follow_private(has_looked);
    follow_files();
    ledger_note_peak();
}

/* Nothing has grown, so the touches until now explain nothing. */
static void stand_still(void) {
    regions_pass_touches(true);
    ledger.files.since = touches_count();
    /* A small difference may wait for more of the same growth, but not for that of a later part of the program. */
    int64_t pending = journal->latest_ns - looks.changed_ns < LONGEST_PAUSE_NS ? LEAST_CHANGE : LEAST_UNEXPLAINED;
    if (ledger.private.seen - ledger_private() < pending) ledger.private.since = touches_count();
}

/* Reading untouched memory changes no size, but its pages must not be taken for growth later. */
static bool may_have_read_untouched(void) {
    long before = ledger.page_faults;
    if (ledger_untouched()) ledger_count_faults(os_memory_counts().page_faults);
    return ledger.page_faults != before;
}

void reconcile_at_tick(struct tick *tick) {
    bool has_seen_faults = looks.should_watch && fault_watch_run();
    if (!enter_for_memory()) return;
    looks.has_seen_faults |= has_seen_faults;
    touches_note_library_threads();
    pool_calls_allow(tick->length_ns);
    int64_t private = ledger.private.seen, files = ledger.files.seen;
    if (!LOAD(threads_discarding) && (!ledger.is_measured || ledger_read_size())) {
        int64_t change = llabs(ledger.private.seen - private) + llabs(ledger.files.seen - files);
        int64_t earned_ns = tick->length_ns / TIME_PER_COST + change / BYTES_PER_NS_OF_COST;
        looks.reserve_ns = MIN(looks.reserve_ns + earned_ns, RESERVE_NS);
        if (change) looks.changed_ns = journal->latest_ns;
        tick->is_memory_growing = change >= LEAST_UNEXPLAINED;
        bool is_growing = ledger.private.seen + ledger.files.seen - private - files >=
                          (os_has_hooks() ? LEAST_CHANGE : LEAST_UNEXPLAINED);
        if (is_growing && !looks.was_growing && tick->has_runner) touches_note_running();
        looks.was_growing = is_growing;
        bool is_open = looks.is_in_round || ledger.private.released || ledger.files.released || !ledger.is_measured;
        if (change || is_open || may_have_read_untouched())
            reconcile(LONGEST_ROUND_NS);
        else
            stand_still();
        bool is_unexplained = looks.was_unhooked || ledger.private.seen - ledger_private() > LEAST_CHANGE / 4;
        looks.should_watch = !os_has_hooks() && session.can_copy && ledger.private.seen > private && is_unexplained;
    }
    session_leave();
}

void reconcile_at_end(void) {
    ASSERT_LOCKED();
    if (!session.with_memory) return;
    touches_note_library_threads();
    looks.reserve_ns = RESERVE_NS;
    if (ledger.is_measured) ledger_read_size();
    reconcile(RESERVE_NS);
}

void reconcile_before_exit(void) {
    if (!session_is_ours() || !enter_for_memory()) return;
    reconcile_at_end();
    session_leave();
}
