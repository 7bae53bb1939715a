/* The marker of another process's origin lies on the empty stack. Its function's first line is that process's id, and
 * its line is the origin's number in that process's journal. */
#include "journal/origins.h"

#define MARKER_NAME "<in a worker>"
#define MARKER_FILE "<handover>"
#define MOST_HANDOVERS 4

static uint32_t own_marker; /* a function */

void origins_open(void) { own_marker = NO_RECORD; }

static uint32_t with_marker(uint32_t stack, uint32_t function, uint32_t line) {
    uint32_t origin = intern_child(stack, intern_frame(function, line));
    return origin == NO_RECORD ? EMPTY_STACK : origin;
}

static bool has_marker(void) {
    if (own_marker == NO_RECORD) own_marker = intern_function(MARKER_NAME, MARKER_FILE, 0);
    return own_marker != NO_RECORD;
}

static const struct function_record *top_function(uint32_t stack) {
    return &FUNCTIONS[FRAMES[STACKS[stack].frame].function];
}

uint32_t origin_new(uint32_t stack, enum handed_over what) {
    return stack != EMPTY_STACK && has_marker() ? with_marker(stack, own_marker, what) : EMPTY_STACK;
}

uint32_t origin_to_extend(uint32_t origin) {
    uint32_t first = origin, count = 0;
    for (uint32_t stack = origin; stack != EMPTY_STACK && has_marker(); stack = STACKS[stack].parent) {
        if (top_function(stack)->file != FUNCTIONS[own_marker].file) continue;
        first = stack;
        count++;
    }
    return count < MOST_HANDOVERS ? origin : first;
}

uint64_t origin_export(uint32_t origin) {
    uint64_t process = top_function(origin)->first_line;
    if (process) return process << 32 | LINES[FRAMES[STACKS[origin].frame].line].number;
    return (uint64_t)session.pid << 32 | origin;
}

uint32_t origin_import(uint64_t word) {
    os_id process = (os_id)(word >> 32);
    uint32_t origin = (uint32_t)word;
    if (process == session.pid) return origin < journal->tables[TABLE_STACKS].count ? origin : EMPTY_STACK;
    return word ? with_marker(EMPTY_STACK, intern_function(MARKER_NAME, MARKER_FILE, process), origin) : EMPTY_STACK;
}
