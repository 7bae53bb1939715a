#include "memory/pieces.h"

#include "journal/intern.h"
#include "journal/timeline.h"
#include "memory/holders.h"

#define PIECES_PER_WINDOW (WINDOW_BYTES / PIECE_BYTES)
#define SMALLEST_PAGE 4096
#define NO_HOLDER (1 << HOLDER_BITS)

/* Whoever touches a piece first holds all of it, until it is passed on. */
union piece {
    uint64_t word;
    struct {
        uint64_t resident : 8, charged : 8; /* pages */
        uint64_t kind : 3;
        uint64_t digest : 7; /* of a little of its content, or 0 */
        uint64_t host_holder : HOLDER_BITS + 1, resident_holder : HOLDER_BITS + 1;
    };
};

struct piece_totals piece_totals;
static struct map pieces; /* by first address, which is its region's if that starts in the middle */

static struct growth {
    uintptr_t start;
    uint32_t pages;
} found[2048];
static size_t found_count;

static uintptr_t grown[LATEST_GROWN];
static size_t grown_count;

static struct usual {
    uint32_t origin;
    struct touch toucher;
} usual[64];

/* Neighbours mostly have the same holders, and are booked as one. */
static struct {
    union piece holders;
    int64_t bytes;
} run;

static void end_run(void) {
    if (run.holders.host_holder != NO_HOLDER) holder_change(run.holders.host_holder, run.bytes);
    if (run.holders.resident_holder != NO_HOLDER) holder_change(run.holders.resident_holder, run.bytes);
    run.bytes = 0;
}

static void update(uintptr_t start, union piece piece, int resident, int charged) {
    ASSERT_LOCKED();
    int64_t page = (int64_t)os_page_size(), bytes = (charged - (int)piece.charged) * page;
    piece_totals.resident[piece.kind] += (resident - (int)piece.resident) * page;
    piece_totals.charged[piece.kind] += bytes;
    if (piece.host_holder != run.holders.host_holder || piece.resident_holder != run.holders.resident_holder) end_run();
    run.holders = piece;
    run.bytes += bytes;
    if (resident < piece.resident) piece.digest = 0;
    piece.resident = resident;
    piece.charged = charged;
    map_remove(&pieces, start, NULL);
    if (resident) journal_index(&pieces, start, piece.word);
}

static union piece piece_at(const struct region *region, uintptr_t start) {
    const uint64_t *known = map_find(&pieces, start);
    if (known) return (union piece){*known};
    return (union piece){.kind = region->kind, .host_holder = NO_HOLDER, .resident_holder = NO_HOLDER};
}

static struct range aligned_part(const struct region *region, uintptr_t address, size_t size) {
    uintptr_t start = address / size * size;
    return (struct range){MAX(start, region->range.start), MIN(start + size, region->range.end)};
}

#define FOR_EACH_PIECE(part, region, whole)                                                                            \
    for (struct range part = aligned_part(region, (whole).start, PIECE_BYTES);                                         \
         part.start < MIN((whole).end, part.end);                                                                      \
         part = (struct range){part.end, MIN(part.end + PIECE_BYTES, (region)->range.end)})

static bool is_full(const struct region *region, struct range window) {
    FOR_EACH_PIECE (part, region, window)
        if (piece_at(region, part.start).resident * os_page_size() < part.end - part.start) return false;
    return true;
}

static int count_resident(const unsigned char *is_resident, size_t pages) {
    uint64_t sums = 0, word; /* eight counts side by side, since a piece has too few pages for one to overflow */
    size_t index = 0;
    for (; index + sizeof word <= pages; index += sizeof word) {
        __builtin_memcpy(&word, is_resident + index, sizeof word);
        sums += word & UINT64_MAX / 255;
    }
    while (index < pages) sums += is_resident[index++] & 1;
    return (int)(sums * (UINT64_MAX / 255) >> 56);
}

enum finding pieces_look(struct region *region, uintptr_t address, bool may_have_shrunk) {
    static unsigned char is_resident[WINDOW_BYTES / SMALLEST_PAGE];
    struct range window = aligned_part(region, address, WINDOW_BYTES);
    if (!may_have_shrunk && is_full(region, window)) return PIECES_FULL;
    if (!os_resident_pages(window, is_resident)) return PIECES_SAME;
    size_t page = os_page_size(), found_before = found_count;
    const unsigned char *next = is_resident;
    FOR_EACH_PIECE (part, region, window) {
        int pages = count_resident(next, (part.end - part.start) / page);
        next += (part.end - part.start) / page;
        union piece piece = piece_at(region, part.start);
        if (pages > piece.resident) found[found_count++] = (struct growth){part.start, pages - piece.resident};
        if (pages < piece.resident) update(part.start, piece, pages, MAX(piece.charged - (piece.resident - pages), 0));
    }
    end_run();
    return found_count > found_before ? PIECES_GROWN : PIECES_SAME;
}

bool pieces_must_charge(void) { return found_count + PIECES_PER_WINDOW > LENGTH(found); }

static uint32_t holder_or_none(enum space space, uint32_t stack) {
    uint32_t holder = holder_in(space, stack);
    return holder == NO_RECORD ? NO_HOLDER : holder;
}

/* The stack then says whose memory it is, also if one of that library's threads touched it. */
static uint32_t with_mapper(const struct region *region, uint32_t stack) {
    bool has_library = stack != EMPTY_STACK && FUNCTIONS[FRAMES[STACKS[stack].frame].function].kind == FUNCTION_LIBRARY;
    uint32_t longer = region->mapper && !has_library ? intern_library(stack, region->mapper->path) : NO_RECORD;
    return longer == NO_RECORD ? stack : longer;
}

void pieces_charge(struct region *region, allowance *allows) {
    if (!found_count) return;
    int64_t page = (int64_t)os_page_size(), bytes = 0;
    for (size_t index = 0; index < found_count; index++) bytes += found[index].pages * page;
    int64_t most = allows ? allows(region->kind, found[found_count - 1].start) : 0;
    bytes = MAX(MIN(bytes, most), 0) / page * page;

    static struct touch shares[MOST_TOUCHES];
    size_t share_count =
        touches_divide((struct clue){region->since, region->folder, &region->last, false}, bytes, shares);
    const struct growth *growth = found, *end = found + found_count;
    int64_t due = 0;
    for (const struct touch *share = shares; bytes && share < shares + share_count; share++) {
        struct cost cost = {with_mapper(region, share->stack), share->thread, METRIC_ALLOC_NATIVE, CELL_INFERRED, 0, 0};
        uint32_t host = region->kind == REGION_BLOCK ? NO_HOLDER : holder_or_none(SPACE_HOST, cost.stack);
        uint32_t resident = holder_or_none(SPACE_RESIDENT, cost.stack);
        for (due += share->weight; growth < end && due > 0 && bytes; growth++, cost.count++) {
            union piece piece = piece_at(region, growth->start);
            if (!piece.charged) piece.host_holder = host, piece.resident_holder = resident;
            int pages = (int)MIN(growth->pages, bytes / page);
            update(growth->start, piece, piece.resident + growth->pages, piece.charged + pages);
            if (region->kind == REGION_POOL) grown[grown_count++ % LATEST_GROWN] = growth->start;
            due -= pages * page, bytes -= pages * page, cost.weight += pages * page;
        }
        if (region->kind != REGION_BLOCK) timeline_add(cost);
        region->last = *share;
        if (share->is_in_fault) usual[region->origin % LENGTH(usual)] = (struct usual){region->origin, *share};
    }
    for (; growth < end; growth++) {
        union piece piece = piece_at(region, growth->start);
        update(growth->start, piece, piece.resident + growth->pages, piece.charged);
    }
    end_run();
    region->frontier = end[-1].start;
    found_count = 0;
}

void pieces_drop(const struct region *region, struct range whole) {
    uintptr_t first = aligned_part(region, whole.start, PIECE_BYTES).start, end = MIN(whole.end, region->range.end);
    if ((end - first) / PIECE_BYTES <= pieces.capacity) {
        FOR_EACH_PIECE (part, region, whole)
            if (map_find(&pieces, part.start)) update(part.start, piece_at(region, part.start), 0, 0);
    } else {
        /* A removal may move another entry into the same slot. */
        for (size_t slot = 0; slot < pieces.capacity; slot++)
            while (range_holds((struct range){first, end}, pieces.entries[slot].key))
                update(pieces.entries[slot].key, (union piece){pieces.entries[slot].value}, 0, 0);
    }
    end_run();
}

const struct touch *pieces_usual_toucher(uint32_t origin) {
    const struct usual *known = &usual[origin % LENGTH(usual)];
    return known->toucher.is_in_fault && known->origin == origin ? &known->toucher : NULL;
}

size_t pieces_take_grown(uintptr_t starts[LATEST_GROWN]) {
    size_t count = MIN(grown_count, LATEST_GROWN);
    for (size_t index = 0; index < count; index++) starts[index] = grown[index];
    grown_count = 0;
    return count;
}

bool pieces_can_pass_on(uintptr_t start) {
    const uint64_t *known = map_find(&pieces, start);
    return known && (union piece){*known}.charged * os_page_size() == PIECE_BYTES;
}

enum content pieces_compare(uintptr_t start, uint64_t digest) {
    uint64_t *known = map_find(&pieces, start);
    union piece before = {*known}, after = before;
    after.digest = digest % 127 + 1;
    *known = after.word;
    return !before.digest ? CONTENT_NEW : before.digest == after.digest ? CONTENT_SAME : CONTENT_CHANGED;
}

/* The pieces that have left their holders, and have yet to reach the new one. */
static struct {
    struct cost cost;
    uint32_t holder;
} passing;

void pieces_end_passing(void) {
    end_run();
    if (!passing.cost.count) return;
    holder_change(passing.holder, passing.cost.weight);
    timeline_add(passing.cost);
    passing.cost.count = 0;
}

void pieces_pass_on(const struct region *region, uintptr_t start, struct touch to) {
    if (!passing.cost.count) {
        uint32_t stack = with_mapper(region, to.stack);
        passing.cost = (struct cost){stack, to.thread, METRIC_ALLOC_NATIVE, CELL_INFERRED, 0, 0};
        passing.holder = holder_or_none(SPACE_HOST, stack);
    }
    uint64_t *known = map_find(&pieces, start);
    union piece piece = {*known};
    if (passing.holder == NO_HOLDER) return;
    if (piece.host_holder != run.holders.host_holder || run.holders.resident_holder != NO_HOLDER) end_run();
    run.holders = (union piece){.host_holder = piece.host_holder, .resident_holder = NO_HOLDER};
    run.bytes -= PIECE_BYTES;
    piece.host_holder = passing.holder;
    *known = piece.word;
    passing.cost.weight += PIECE_BYTES;
    passing.cost.count++;
}

void pieces_disown(void) {
    for (size_t slot = 0; slot < pieces.capacity; slot++) {
        union piece piece = {pieces.entries[slot].value};
        if (!pieces.entries[slot].key || !piece.charged) continue;
        piece.charged = 0;
        pieces.entries[slot].value = piece.word;
    }
    for (int kind = 0; kind < REGION_KINDS; kind++) piece_totals.charged[kind] = 0;
    for (size_t index = 0; index < LENGTH(usual); index++) usual[index] = (struct usual){0};
}

void pieces_clear(bool frees) {
    if (frees) map_clear(&pieces);
    pieces = (struct map){0};
    piece_totals = (struct piece_totals){0};
    found_count = 0;
    run.bytes = 0;
}
