#include "memory/holders.h"

#include "journal/intern.h"
#include "journal/timeline.h"

static struct map by_stack;
static struct gauge footprints[SPACE_COUNT];

void holders_open(void) {
    by_stack = (struct map){0};
    for (int space = 0; space < SPACE_COUNT; space++) footprints[space] = (struct gauge){0};
}

void holders_close(void) { map_clear(&by_stack); }

uint32_t holder_in(enum space space, uint32_t stack) {
    ASSERT_LOCKED();
    if (is_paused()) return NO_RECORD;
    uint64_t key = ((uint64_t)stack + 1) * SPACE_COUNT + space;
    const uint64_t *known = map_find(&by_stack, key);
    if (known) return (uint32_t)*known;
    uint32_t holder = journal_append(TABLE_HOLDERS, &(struct holder_record){.stack = stack, .space = space});
    return holder != NO_RECORD && journal_index(&by_stack, key, holder) ? holder : NO_RECORD;
}

/* Returns whether this is a new peak. */
static bool gauge_change(struct gauge *gauge, int64_t bytes) {
    gauge->live += bytes;
    if (gauge->live <= gauge->peak) return false;
    gauge->peak = gauge->live;
    return true;
}

/* Any file's innermost line may be the one that is charged for this stack, depending on the scope chosen later. */
static void change_lines_and_functions(enum space space, uint32_t stack, int64_t bytes) {
    uint32_t visit = intern_new_visit();
    for (; stack != EMPTY_STACK; stack = STACKS[stack].parent) {
        const struct frame_record *frame = &FRAMES[STACKS[stack].frame];
        struct function_record *function = &FUNCTIONS[frame->function];
        if (function->visit == visit) continue;
        function->visit = visit;
        gauge_change(&function->memory[space], bytes);
        if (FILES[function->file].visit == visit) continue;
        FILES[function->file].visit = visit;
        gauge_change(&LINES[frame->line].memory[space], bytes);
    }
}

void holder_change(uint32_t holder, int64_t bytes) {
    ASSERT_LOCKED();
    if (!bytes) return;
    struct holder_record *record = &HOLDERS[holder];
    enum space space = record->space;
    struct gauge *footprint = &footprints[space];
    if (record->peak_number != journal->peak_numbers[space]) {
        record->at_peak = record->live;
        record->peak_number = journal->peak_numbers[space];
    }
    timeline_set_level(METRIC_LIVE + space, record->stack, record->live, record->live + bytes);
    timeline_set_level(METRIC_FOOTPRINT + space, EMPTY_STACK, footprint->live, footprint->live + bytes);
    record->live += bytes;
    if (gauge_change(footprint, bytes)) journal->peak_numbers[space]++;
    change_lines_and_functions(space, record->stack, bytes);
}
