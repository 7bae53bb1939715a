/* The map and the filter against a plain array, and the journal's bounds. Usage: tables FOLDER */
#include "base/filter.h"
#include "base/map.h"
#include "journal/recursion.h"
#include "recording.h"

static void test_map_and_filter_agree_with_an_array(void) {
    enum { KEYS = 5000 };
    static uint64_t expected[KEYS];
    static struct filter filter;
    struct map map = {0};
    for (int step = 0; step < 500000; step++) {
        uint64_t index = random_word() % KEYS, key = 16 * (index + 1), value = 0;
        const uint64_t *found = map_find(&map, key);
        CHECK((found ? *found : 0) == expected[index]);
        if (found) {
            CHECK(filter_may_hold(&filter, key) && map_remove(&map, key, &value) && value == expected[index]);
            filter_remove(&filter, key);
            expected[index] = 0;
        } else {
            CHECK(!map_remove(&map, key, NULL) && map_insert(&map, key, expected[index] = random_word() | 1));
            filter_add(&filter, key);
        }
    }
    int false_alarms = 0;
    for (uint64_t index = 0; index < KEYS; index++)
        false_alarms += !expected[index] && filter_may_hold(&filter, 16 * (index + 1));
    CHECK(false_alarms < KEYS / 50);
    map_clear(&map);
}

/* Time is made to pass by moving the journal's start back. */
static void test_a_day_long_run_keeps_its_totals_in_bounded_space(void) {
    enum { STACK_COUNT = 2000, STEPS = 400000 };
    uint32_t function = intern_function("work", "/work.py", 1), stacks[STACK_COUNT];
    for (uint32_t line = 0; line < STACK_COUNT; line++)
        stacks[line] = intern_child(0, intern_frame(function, line + 1));
    uint32_t holder = holder_in(SPACE_HOST, stacks[0]);
    for (int step = 0; step < STEPS; step++) {
        journal->started_ns -= 86400 * SECONDS / STEPS;
        timeline_advance();
        timeline_add((struct cost){stacks[random_word() % STACK_COUNT], 1, METRIC_PYTHON, 0, 1, 7});
        holder_change(holder, step == STEPS / 2 ? 1000000 : step == STEPS / 2 + 1 ? -999998 : 1);
    }
    enum table table = TABLE_CELLS + journal->generation % 2;
    int64_t weight = 0, count = 0, live = 0, most = 0;
    for (uint32_t index = 0; index < journal->tables[table].count; index++) {
        struct cell cell = RECORDS(struct cell, table)[index];
        if (cell.metric == METRIC_PYTHON) weight += cell.weight, count += cell.count;
        if (cell.metric == METRIC_LIVE) live = cell.weight, most = MAX(most, cell.most);
    }
    CHECK(weight == 7 * STEPS && count == STEPS && live == STEPS && most == STEPS / 2 + 1000000);
    CHECK(journal->tables[table].count < 70000 && !journal->problems);
}

static bool has_frame(uint32_t stack, uint32_t frame) {
    while (stack != EMPTY_STACK && STACKS[stack].frame != frame) stack = STACKS[stack].parent;
    return stack != EMPTY_STACK;
}

/* A tree is walked through three call sites. One walk in four also passes a fourth, and a step in the middle of each
 * goes through a function that is not recursive, another in each half of the run. */
static void test_variants_of_a_recursion_stay_few_and_keep_its_figures(void) {
    enum { DEPTH = 30, SAMPLES = 100000 };
    uint32_t walk = intern_function("walk", "/tree.py", 1), step = intern_function("step", "/tree.py", 10);
    uint32_t before = journal->tables[TABLE_STACKS].count, early = 0, rare = intern_frame(walk, 4), with_rare = 0;
    for (int sample = 0; sample < SAMPLES; sample++) {
        uint32_t frames[DEPTH];
        for (int depth = 0; depth < DEPTH; depth++) frames[depth] = intern_frame(walk, 1 + random_word() % 3);
        if (random_word() % 4 == 0) frames[DEPTH / 3] = rare;
        uint32_t innermost = frames[0], middle = frames[DEPTH / 2] = intern_frame(step, 11 + (sample > SAMPLES / 2));
        uint32_t stack = recursion_intern(EMPTY_STACK, EMPTY_STACK, frames, DEPTH);
        CHECK(STACKS[stack].frame == innermost && has_frame(stack, middle));
        with_rare += has_frame(stack, rare);
        if (sample == SAMPLES / 10) early = journal->tables[TABLE_STACKS].count - before;
    }
    CHECK(journal->tables[TABLE_STACKS].count - before < 3 * early && early < 20000 && !journal->problems);
    CHECK(with_rare > SAMPLES * 0.18 && with_rare < SAMPLES * 0.32);
}

static void test_endless_new_stacks_are_shortened_but_keep_their_innermost_lines(void) {
    enum { DEPTH = 40 };
    uint32_t own = intern_function("own", "/own.py", 1), library = intern_function("library", "/library.py", 1);
    for (int step = 0; step < 100000; step++) {
        uint32_t frames[DEPTH];
        for (int depth = 0; depth < DEPTH; depth++)
            frames[depth] = intern_frame(depth < DEPTH / 2 ? library : own, 1 + random_word() % 5);
        uint32_t innermost = frames[0], innermost_own = frames[DEPTH / 2], stack = intern_stack(frames, DEPTH);
        CHECK(stack != NO_RECORD && STACKS[stack].frame == innermost);
        while (FRAMES[STACKS[stack].frame].function == library) stack = STACKS[stack].parent;
        CHECK(STACKS[stack].frame == innermost_own);
    }
    CHECK(journal->problems == PROBLEM_STACKS_SHORTENED && session.active);
}

static void test_a_full_journal_ends_the_recording(void) {
    char name[32];
    for (int index = 0; session.active; index++) {
        snprintf(name, sizeof name, "f%d", index);
        CHECK((intern_function(name, "/many.py", 1) == NO_RECORD) == !session.active);
    }
    CHECK(journal->problems & PROBLEM_JOURNAL_FULL);
}

int main(int count, char **arguments) {
    CHECK(count == 2);
    sampler_seed(1);
    test_map_and_filter_agree_with_an_array();
    open_recording(arguments[1]);
    test_a_day_long_run_keeps_its_totals_in_bounded_space();
    test_variants_of_a_recursion_stay_few_and_keep_its_figures();
    test_endless_new_stacks_are_shortened_but_keep_their_innermost_lines();
    test_a_full_journal_ends_the_recording();
    discard_recording();
    return 0;
}
