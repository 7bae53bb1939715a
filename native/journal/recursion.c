#include "journal/recursion.h"

#include "journal/intern.h"

/* The chance of a new variant halves again and again, so their records grow with the logarithm of the run. */
#define RECORDS_OF_ALL_VARIANTS 8192
#define RECORDS_PER_HALVING 2048
#define MOST_HALVINGS 7

static struct map recursive_functions; /* a set, of each one's number plus 1 */
static struct map latest_variants;     /* by what the variants have in common */
static size_t variant_records;

void recursion_open(void) {
    recursive_functions = latest_variants = (struct map){0};
    variant_records = 0;
}

void recursion_close(void) {
    map_clear(&recursive_functions);
    map_clear(&latest_variants);
}

static bool is_recursive(uint32_t function) { return map_find(&recursive_functions, function + 1); }

static void find_recursive_functions(const uint32_t *frames, size_t depth) {
    uint32_t visit = intern_new_visit();
    for (size_t index = 0; index < depth; index++) {
        uint32_t function = FRAMES[frames[index]].function;
        if (FUNCTIONS[function].visit == visit && !is_recursive(function))
            map_insert(&recursive_functions, function + 1, true);
        FUNCTIONS[function].visit = visit;
    }
}

/* A hash of the frames that all variants of this stack share, or 0 if that is all of them. */
static uint64_t common_part(uint32_t origin, const uint32_t *frames, size_t depth) {
    uint32_t visit = intern_new_visit();
    uint64_t hash = mix(origin);
    bool has_variants = false;
    for (size_t index = 0; index < depth; index++) {
        uint32_t function = FRAMES[frames[index]].function;
        struct file_record *file = &FILES[FUNCTIONS[function].file];
        if (file->visit == visit && is_recursive(function))
            has_variants = true;
        else
            hash = mix(hash + frames[index] + 1);
        file->visit = visit;
    }
    return has_variants ? hash | 1 : 0;
}

static bool is_chosen(void) {
    if (variant_records < RECORDS_OF_ALL_VARIANTS) return true;
    size_t halvings = 1 + (variant_records - RECORDS_OF_ALL_VARIANTS) / RECORDS_PER_HALVING;
    return random_word() % (1 << MIN(halvings, MOST_HALVINGS)) == 0;
}

uint32_t recursion_intern(uint32_t origin, uint32_t parent, uint32_t *frames, size_t count) {
    ASSERT_LOCKED();
    size_t depth = count;
    for (uint32_t outer = parent; outer != origin; outer = STACKS[outer].parent) frames[depth++] = STACKS[outer].frame;
    find_recursive_functions(frames, depth);
    uint64_t key = common_part(origin, frames, depth), *latest = key ? map_find(&latest_variants, key) : NULL;
    if (latest && !is_chosen()) return (uint32_t)*latest;

    uint32_t stack = parent;
    for (size_t left = count; left;) stack = intern_child(stack, frames[--left]);
    if (stack == NO_RECORD) return stack;
    if (latest) {
        *latest = stack;
        variant_records += count;
    } else if (key) {
        map_insert(&latest_variants, key, stack); /* without memory, its next variant is stored too */
    }
    return stack;
}
