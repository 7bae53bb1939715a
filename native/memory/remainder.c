#include "memory/remainder.h"

#include <string.h>

#include "journal/timeline.h"
#include "memory/holders.h"
#include "memory/touches.h"

#define MOST_CHANGES 128
#define MOST_ENTRIES 1024
#define BYTES_PER_SAMPLE (512 << 10)

/* Live blocks that rise by this much while resident size stands still have taken pages that were there already. */
#define SURELY_REUSED (4 << 20)

struct remainder_totals remainder_totals;

static struct change {
    uint32_t stack;
    int64_t bytes;
} changes[MOST_CHANGES];
static size_t change_count;

static struct entry {
    uint32_t stack, resident_holder, host_holder;
    enum remainder_kind kind;
    int64_t bytes;
} entries[MOST_ENTRIES]; /* the latest to grow is the last */
static size_t entry_count;

/* A block can be touched a while after it was allocated, so the swing before the present one counts too. */
static struct swing { int64_t least, most; } swings[2];

void remainder_open(void) {
    remainder_totals = (struct remainder_totals){0};
    change_count = entry_count = 0;
    swings[0] = swings[1] = (struct swing){0};
}

void remainder_note_blocks(uint32_t stack, int64_t bytes) {
    ASSERT_LOCKED();
    remainder_totals.live_blocks += bytes;
    swings[1].least = MIN(swings[1].least, remainder_totals.live_blocks);
    swings[1].most = MAX(swings[1].most, remainder_totals.live_blocks);
    size_t index = change_count;
    while (index && changes[index - 1].stack != stack) index--;
    if (!index && change_count < MOST_CHANGES) changes[change_count++] = (struct change){stack, 0};
    struct change *change = &changes[(index ?: change_count) - 1];
    if (!(change->bytes += bytes)) *change = changes[--change_count];
}

int64_t remainder_heap_swing(void) {
    return MAX(swings[0].most, swings[1].most) - MIN(swings[0].least, swings[1].least);
}

void remainder_calm(void) {
    swings[0] = swings[1];
    swings[1] = (struct swing){remainder_totals.live_blocks, remainder_totals.live_blocks};
}

static void change_entry(struct entry *entry, int64_t bytes) {
    entry->bytes += bytes;
    remainder_totals.held[entry->kind] += bytes;
    if (entry->resident_holder != NO_RECORD) holder_change(entry->resident_holder, bytes);
    if (entry->host_holder != NO_RECORD) holder_change(entry->host_holder, bytes);
}

static struct entry take_entry(size_t index) {
    struct entry entry = entries[index];
    memmove(entries + index, entries + index + 1, (--entry_count - index) * sizeof entry);
    return entry;
}

static void grow(enum remainder_kind kind, uint32_t stack, int64_t bytes) {
    if (bytes <= 0) return;
    struct entry entry = {stack, holder_in(SPACE_RESIDENT, stack), NO_RECORD, kind, 0};
    if (kind == REMAINDER_UNHOOKED) entry.host_holder = holder_in(SPACE_HOST, stack);
    size_t index = entry_count;
    while (index && (entries[index - 1].resident_holder != entry.resident_holder || entries[index - 1].kind != kind))
        index--;
    if (index)
        entry = take_entry(index - 1);
    else if (entry_count == MOST_ENTRIES)
        take_entry(0); /* what has been held for longest is taken to stay */
    change_entry(&entry, bytes);
    entries[entry_count++] = entry;
}

static int64_t shrink(enum remainder_kind kind, uint32_t stack_or_none, int64_t bytes) {
    int64_t left = bytes;
    for (size_t index = entry_count; index-- && left > 0;) {
        struct entry *entry = &entries[index];
        if (entry->kind != kind || (stack_or_none != NO_RECORD && entry->stack != stack_or_none)) continue;
        int64_t part = MIN(left, entry->bytes);
        change_entry(entry, -part);
        left -= part;
        if (!entry->bytes) take_entry(index);
    }
    return bytes - left;
}

int64_t remainder_shrink(enum remainder_kind kind, int64_t bytes) { return shrink(kind, NO_RECORD, bytes); }

void remainder_grow(enum remainder_kind kind, int64_t bytes, uint64_t since) {
    static struct touch shares[MOST_TOUCHES];
    struct clue clue = {since, ANY_FOLDER, NULL, kind == REMAINDER_FILES};
    size_t count = touches_divide(kind == REMAINDER_UNHOOKED ? touches_clue_to_unhooked(since) : clue, bytes, shares);
    for (const struct touch *share = shares; share < shares + count; share++) {
        grow(kind, share->stack, share->weight);
        uint32_t samples = (uint32_t)(share->weight / BYTES_PER_SAMPLE);
        if (kind == REMAINDER_UNHOOKED)
            timeline_add(
                (struct cost){share->stack, share->thread, METRIC_ALLOC_NATIVE, CELL_INFERRED, samples, share->weight});
    }
}

int64_t remainder_follow_blocks(int64_t change) {
    ASSERT_LOCKED();
    int sign = change < 0 ? -1 : 1;
    int64_t whole = 0;
    for (size_t index = 0; index < change_count; index++) whole += MAX(sign * changes[index].bytes, 0);
    if (!change && whole < SURELY_REUSED) return 0;
    /* The pages of blocks that were freed meanwhile have gone to the new ones. */
    int64_t passed_on = 0;
    for (const struct change *each = changes; change > 0 && each < changes + change_count; each++)
        if (each->bytes < 0) passed_on += shrink(REMAINDER_HEAP, each->stack, MIN(-each->bytes, whole - passed_on));
    /* Headers and size classes add up to half to the smallest blocks. */
    int64_t explained = MIN(sign * change + passed_on, whole + whole / 2), done = 0;
    for (const struct change *each = changes; each < changes + change_count; each++) {
        if (sign * each->bytes <= 0) continue;
        int64_t part = (int64_t)((double)explained * (double)(sign * each->bytes) / (double)whole);
        if (sign > 0) grow(REMAINDER_HEAP, each->stack, part);
        done += sign > 0 ? part : shrink(REMAINDER_HEAP, each->stack, part);
    }
    /* Those that freed blocks may have used pages that others had brought in. */
    if (sign < 0) done += remainder_shrink(REMAINDER_HEAP, explained - done);
    change_count = 0;
    return sign * done - passed_on;
}
