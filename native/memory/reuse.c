#include "memory/reuse.h"

#include "memory/budget.h"
#include "memory/regions.h"

#define BATCH 256
#define PROBE_WORDS 4
#define PROBE_AT (PIECE_BYTES / 2 + 1024) /* away from where allocators keep their own records */
#define NS_PER_PROBE 300
#define LOOKS_WHILE_LATELY 16 /* a piece that has not changed for so many is left to the looks at all of them */

/* Scratch space goes round in few pieces, and what is kept is mostly cut from those. */
static struct lately {
    uintptr_t start;
    uint32_t changed_at;
} lately[BATCH];
static size_t lately_count;
static uint32_t looks;

/* The calls since the last look at all pieces, and at the latest ones. What they wrote is not the next call's. */
static int64_t unseen_ns, unseen_lately_ns;

static struct {
    uintptr_t starts[BATCH];
    size_t count;
    bool are_callers;
    struct touch (*find_caller)(void), caller;
} batch;

void reuse_open(void) { lately_count = unseen_ns = unseen_lately_ns = 0; }

static void note_change(uintptr_t start) {
    size_t index = 0;
    while (index < lately_count && lately[index].start != start) index++;
    if (index == BATCH) index = scramble(start) >> 56;
    lately_count += index == lately_count;
    lately[index] = (struct lately){start, looks};
}

static void compare_batch(void) {
    static uint64_t words[BATCH][PROBE_WORDS];
    size_t count = os_copy_scattered(session.pid, words, batch.starts, PROBE_AT, sizeof *words, batch.count);
    for (size_t index = 0; index < count; index++) {
        uintptr_t start = batch.starts[index];
        uint64_t digest = 0;
        for (int word = 0; word < PROBE_WORDS; word++) digest = mix(digest + words[index][word] + 1);
        enum content content = pieces_compare(start, digest);
        if (content != CONTENT_SAME) note_change(start);
        if (content != CONTENT_CHANGED || !batch.are_callers) continue;
        if (batch.find_caller) batch.caller = batch.find_caller();
        batch.find_caller = NULL;
        pieces_pass_on(regions_find((struct range){start, start + 1}), start, batch.caller);
    }
    pieces_end_passing();
    batch.count = 0;
}

static void add_to_batch(const struct region *region, uintptr_t start, uint64_t folder) {
    if (!region || region->kind != REGION_POOL || (region->folder != ANY_FOLDER && region->folder != folder)) return;
    if (!pieces_can_pass_on(start)) return;
    batch.starts[batch.count++] = start;
    if (batch.count == BATCH) compare_batch();
}

static void look_at_all(uint64_t folder) {
    struct range rest = {0, UINTPTR_MAX};
    for (const struct region *region; (region = regions_find(rest)); rest.start = region->range.end) {
        uintptr_t start = (region->range.start + PIECE_BYTES - 1) / PIECE_BYTES * PIECE_BYTES;
        for (; region->kind == REGION_POOL && start < region->range.end; start += PIECE_BYTES)
            add_to_batch(region, start, folder);
    }
}

static void look_at_latest(uint64_t folder) {
    uintptr_t grown[LATEST_GROWN];
    for (size_t index = pieces_take_grown(grown); index--;) note_change(grown[index]);
    for (size_t index = lately_count; index--;) {
        uintptr_t start = lately[index].start;
        if (looks - lately[index].changed_at > LOOKS_WHILE_LATELY)
            lately[index] = lately[--lately_count];
        else
            add_to_batch(regions_find((struct range){start, start + 1}), start, folder);
    }
}

void reuse_skip(int64_t took_ns) {
    unseen_ns += took_ns;
    unseen_lately_ns += took_ns;
}

void reuse_look(uint64_t folder, int64_t took_ns, struct touch (*caller)(void)) {
    ASSERT_LOCKED();
    if (!session.can_copy) return;
    int64_t pieces = (piece_totals.charged[REGION_POOL] + region_bytes[REGION_POOL] / 32) / PIECE_BYTES;
    int64_t all_ns = pieces * NS_PER_PROBE;
    /* Only a call that can have written more than the latest pieces is worth a look at all. */
    bool is_all = took_ns > 8 * all_ns && budget_left_ns() > all_ns;
    looks++;
    batch.find_caller = caller;
    batch.are_callers = took_ns >= unseen_lately_ns;
    look_at_latest(folder);
    compare_batch();
    if (is_all) {
        batch.are_callers = took_ns >= unseen_ns;
        look_at_all(folder);
        compare_batch();
    }
    unseen_ns = is_all ? 0 : unseen_ns + took_ns;
    unseen_lately_ns = 0;
}
