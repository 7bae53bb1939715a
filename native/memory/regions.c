#include "memory/regions.h"

#include <string.h>

#include "journal/intern.h"
#include "memory/budget.h"

#define MOST_REGIONS 8192                  /* the growth of any more is still found, as part of memory/remainder.h */
#define LARGEST_POOL ((uintptr_t)64 << 30) /* likewise: a round of more would take too long */
#define LARGEST_SHARED_IN_ROUND ((uintptr_t)2 << 30) /* the system takes 60 times as long to tell of shared pages */
#define LATEST 8
#define QUIET_WINDOWS 2                     /* this many without growth end a look at a frontier */
#define LONGEST_LOOK_NS (10 * MILLISECONDS) /* at the frontiers */

int64_t region_bytes[REGION_KINDS];
static struct region regions[MOST_REGIONS]; /* in the order of their addresses */
static size_t count;
static uintptr_t latest[LATEST]; /* an address in each, or 0 */
static uintptr_t round_at;
static uint64_t passed_touches;
static int changes; /* under way; a fork can come from another thread at any time */

static bool is_followed(const struct region *region) { return region->kind <= REGION_SHARED; }

static struct region *first_after(uintptr_t address) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (regions[middle].range.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return &regions[low];
}

static struct region *find(struct range range) {
    struct region *region = first_after(range.start);
    return region < regions + count && region->range.start < range.end ? region : NULL;
}

const struct region *regions_find(struct range range) { return find(range); }

static void insert(struct region region) {
    if (region.range.start >= region.range.end) return;
    if (count == MOST_REGIONS) {
        if (is_followed(&region)) pieces_drop(&region, region.range);
        return;
    }
    struct region *place = first_after(region.range.start);
    memmove(place + 1, place, (size_t)(regions + count++ - place) * sizeof *place);
    if (!range_holds(region.range, region.frontier)) region.frontier = region.range.start;
    *place = region;
    region_bytes[region.kind] += (int64_t)(region.range.end - region.range.start);
}

static void make_latest(const struct region *region) {
    size_t place = 0;
    while (place < LATEST - 1 && !range_holds(region->range, latest[place])) place++;
    memmove(latest + 1, latest, place * sizeof *latest);
    latest[0] = region->range.start;
}

static void begin_change(void) { __atomic_add_fetch(&changes, 1, __ATOMIC_SEQ_CST); }

static void end_change(void) { __atomic_sub_fetch(&changes, 1, __ATOMIC_SEQ_CST); }

void regions_remove(struct range range) {
    ASSERT_LOCKED();
    begin_change();
    for (struct region *place; (place = find(range));) {
        struct region cut = *place, left = cut, right = cut;
        memmove(place, place + 1, (size_t)(regions + --count - place) * sizeof *place);
        region_bytes[cut.kind] -= (int64_t)(cut.range.end - cut.range.start);
        if (is_followed(&cut)) pieces_drop(&cut, (struct range){MAX(range.start, cut.range.start), range.end});
        left.range.end = range.start;
        right.range.start = range.end;
        insert(left);
        insert(right);
    }
    end_change();
}

static uintptr_t next_window(uintptr_t address) { return (address / WINDOW_BYTES + 1) * WINDOW_BYTES; }

struct look {
    bool may_have_shrunk;
    int most_quiet;             /* windows in a row without growth, or 0 for any number */
    int64_t deadline_ns;        /* or 0 */
    int64_t any_quiet_until_ns; /* before which `most_quiet` does not apply */
};

/* Returns how far it came. */
static uintptr_t look_at(struct region *region, struct range part, struct look look, allowance *allows) {
    ASSERT_LOCKED();
    uintptr_t address = MAX(part.start, region->range.start), end = MIN(part.end, region->range.end);
    if (!is_followed(region)) return end;
    bool has_grown = false, is_at_frontier = part.start == region->frontier;
    region->since = MAX(region->since, passed_touches);
    begin_change();
    for (int quiet = 0; address < end;) {
        if (look.most_quiet && quiet >= look.most_quiet && os_now_ns() >= look.any_quiet_until_ns) break;
        enum finding finding = pieces_look(region, address, look.may_have_shrunk);
        has_grown |= finding == PIECES_GROWN;
        quiet = finding == PIECES_GROWN ? 0 : quiet + (finding == PIECES_SAME);
        if (finding == PIECES_FULL && is_at_frontier && !quiet) region->frontier = address;
        address = next_window(address);
        if (pieces_must_charge()) pieces_charge(region, allows);
        if (look.deadline_ns && os_now_ns() > look.deadline_ns) break;
    }
    pieces_charge(region, allows);
    end_change();
    if (has_grown) make_latest(region);
    return MIN(address, end);
}

void regions_add(struct range range, enum region_kind kind, const struct library *mapper, struct touch caller) {
    regions_remove(range);
    if (kind == REGION_POOL && range.end - range.start > LARGEST_POOL) return;
    caller.ns = journal->latest_ns;
    uint64_t folder = mapper ? touches_folder_of(mapper->path) : NO_FOLDER;
    /* A library maps for whoever needs it then, but a program's own maps and blocks are filled as the last was. */
    const struct touch *usual = folder ? NULL : pieces_usual_toucher(caller.stack);
    begin_change();
    insert((struct region){range, kind, range.start, touches_count(), folder, mapper, caller.stack,
                           usual ? *usual : caller, false});
    end_change();
    struct region *region = find(range);
    if (!region || !is_followed(region)) return;
    if (kind == REGION_BLOCK) look_at(region, range, (struct look){.most_quiet = 1}, NULL);
    make_latest(region);
}

void regions_expect_growth(struct range range, allowance *allows) {
    struct region *region = find(range);
    if (!region || !is_followed(region)) return;
    if (budget_left_ns() > 0) {
        struct look look = {false, 1, os_now_ns() + LONGEST_LOOK_NS, 0};
        look_at(region, (struct range){region->frontier, UINTPTR_MAX}, look, allows);
        budget_spend();
    }
    region->frontier = MAX(range.start, region->range.start);
    make_latest(region);
}

void regions_adopt(struct range range) {
    if (find(range) || range.end - range.start > LARGEST_POOL) return;
    begin_change();
    insert((struct region){.range = range, .kind = REGION_POOL, .folder = ANY_FOLDER, .is_adopted = true});
    end_change();
    if (find(range)) look_at(find(range), range, (struct look){0}, NULL);
}

void regions_disprove(struct range range) {
    const struct region *region = find(range);
    if (!region || !region->is_adopted) return;
    uintptr_t page = os_page_size();
    regions_remove((struct range){range.start / page * page, (range.end + page - 1) / page * page});
}

void regions_look_at(struct range range, allowance *allows) {
    struct look look = {false, QUIET_WINDOWS, 0, journal->latest_ns + budget_left_ns() / 8};
    for (struct region *region; range.start < range.end && (region = find(range)); range.start = region->range.end) {
        uintptr_t frontier = region->frontier;
        if (look_at(region, range, look, allows) < frontier && frontier < range.end)
            look_at(region, (struct range){frontier, range.end}, look, allows);
    }
}

void regions_forget_pages(struct range range, allowance *allows) {
    for (struct region *region; range.start < range.end && (region = find(range)); range.start = region->range.end) {
        struct range part = {MAX(range.start, region->range.start), MIN(range.end, region->range.end)};
        struct range whole = {(part.start + PIECE_BYTES - 1) / PIECE_BYTES * PIECE_BYTES,
                              part.end / PIECE_BYTES * PIECE_BYTES};
        /* Shared pages outlive the advice, and the pieces at the two ends may have more. */
        if (region->kind >= REGION_SHARED || whole.start >= whole.end) whole.start = whole.end = part.end;
        begin_change();
        if (whole.start < whole.end) pieces_drop(region, whole);
        end_change();
        struct look look = {.may_have_shrunk = true};
        look_at(region, (struct range){part.start, whole.start}, look, allows);
        look_at(region, (struct range){whole.end, part.end}, look, allows);
    }
}

void regions_look_at_latest(bool only_blocks, allowance *allows) {
    uintptr_t addresses[LATEST];
    memcpy(addresses, latest, sizeof latest);
    struct look look = {false, QUIET_WINDOWS, os_now_ns() + LONGEST_LOOK_NS, 0};
    for (size_t index = LATEST; index--;) {
        struct region *region = find((struct range){addresses[index], addresses[index] + 1});
        if (!region || (only_blocks && region->kind != REGION_BLOCK)) continue;
        int64_t before = piece_totals.resident[region->kind];
        look_at(region, (struct range){region->frontier, UINTPTR_MAX}, look, allows);
        if (region->kind == REGION_BLOCK || piece_totals.resident[region->kind] > before)
            region->since = touches_count();
    }
}

void regions_pass_touches(bool all) {
    if (all) passed_touches = touches_count();
    for (size_t index = 0; index < LATEST; index++) {
        struct region *region = find((struct range){latest[index], latest[index] + 1});
        if (region) region->since = touches_count();
    }
}

bool regions_go_round(int64_t deadline_ns, bool with_shared, bool may_have_shrunk, allowance *allows) {
    struct look look = {may_have_shrunk, 0, deadline_ns, 0};
    for (struct region *region; (region = find((struct range){round_at, UINTPTR_MAX}));) {
        if (os_now_ns() > deadline_ns) return false;
        struct range rest = {round_at, UINTPTR_MAX};
        bool is_skipped = region->kind == REGION_SHARED &&
                          (!with_shared || region->range.end - region->range.start > LARGEST_SHARED_IN_ROUND);
        round_at = is_skipped ? region->range.end : look_at(region, rest, look, allows);
    }
    round_at = 0;
    return true;
}

static void clear(bool frees) {
    pieces_clear(frees);
    count = changes = 0;
    memset(region_bytes, 0, sizeof region_bytes);
}

void regions_open(void) {
    ASSERT_LOCKED();
    if (changes) clear(false);
    round_at = passed_touches = 0;
    pieces_disown();
    for (size_t index = count; index--;) {
        struct region *region = &regions[index];
        region->since = region->origin = 0;
        region->last = (struct touch){.stack = EMPTY_STACK, .thread = SHARED_THREAD_RECORD};
        /* A block that is freed here was never seen to be allocated. */
        if (region->kind == REGION_BLOCK) regions_remove(region->range);
    }
}

void regions_close(void) {
    ASSERT_LOCKED();
    clear(true);
}
