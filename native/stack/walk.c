#include "stack/walk.h"

#include "cpython/interpreter.h"
#include "journal/intern.h"
#include "journal/recursion.h"
#include "stack/codes.h"

#define LONGEST_FRAME 128
#define ALWAYS_LOOKED_UP 3 /* the innermost frames, which tell the kind of time */

struct walk *shared_walk;

struct walk *walk_new(void) {
    struct walk *walk = pages_new(sizeof *walk);
    if (walk) walk->reader.pid = os_process_id();
    return walk;
}

void walk_free(struct walk *walk) { pages_free(walk, sizeof *walk); }

void walk_begin(struct walk *walk, enum read_method method) {
    reader_begin(&walk->reader, method);
    walk->origin = EMPTY_STACK;
    walk->depth = 0;
}

uintptr_t walk_top_frame(struct reader *reader, uintptr_t thread_state) {
    const struct layout *layout = &python.layout;
    uintptr_t frame = thread_state ? reader_word(reader, thread_state + layout->thread_frame) : 0;
    return frame && layout->cframe_frame != ABSENT ? reader_word(reader, frame + layout->cframe_frame) : frame;
}

bool walk_frame(struct walk *walk, uintptr_t frame, uintptr_t *caller) {
    const struct layout *layout = &python.layout;
    unsigned char spare[LONGEST_FRAME];
    ASSERT(layout->frame_size <= LONGEST_FRAME);
    const unsigned char *fields = frame % 8 ? NULL : reader_view(&walk->reader, frame, spare, layout->frame_size);
    if (!fields || walk->depth == MOST_FRAMES) return false;
    *caller = word_at(fields, layout->frame_previous);
    bool has_owner = layout->frame_owner != ABSENT;
    if (has_owner && fields[layout->frame_owner] >= layout->owner_first_internal) {
        if (walk->depth) walk->frames[walk->depth - 1].entered_from_c = true;
        return true;
    }
    walk->frames[walk->depth++] = (struct raw_frame){
        .code = word_at(fields, layout->frame_code) & ~layout->reference_tag_mask,
        .instruction = layout->frame_instruction != ABSENT ? word_at(fields, layout->frame_instruction)
                                                           : 2 * (uintptr_t)int_at(fields, layout->frame_last_index),
        .bytecode_copy = layout->frame_bytecode_copy != ABSENT ? int_at(fields, layout->frame_bytecode_copy) : 0,
        .is_generator = has_owner && fields[layout->frame_owner] == layout->owner_generator,
        .entered_from_c = layout->frame_is_entry != ABSENT && fields[layout->frame_is_entry],
    };
    return true;
}

static bool walk_chain(struct walk *walk, uintptr_t frame) {
    uintptr_t milestone = 0;
    /* Frames beyond the limit are left out: the innermost ones are those that are charged. */
    for (size_t steps = 1; frame && steps <= MOST_FRAMES; steps++) {
        if (frame == milestone) return false; /* a cycle, found by Brent's method */
        if (!(steps & (steps - 1))) milestone = frame;
        if (!walk_frame(walk, frame, &frame)) return false;
    }
    return true;
}

static bool is_in_main_interpreter(struct walk *walk, uintptr_t thread_state) {
    return reader_word(&walk->reader, thread_state + python.thread_interpreter) == (uintptr_t)python.state;
}

bool walk_thread_from(struct walk *walk, uintptr_t top_frame, uintptr_t thread_state, uintptr_t main_state) {
    walk->top_frame = top_frame;
    if (!walk_chain(walk, top_frame)) return false;
    bool was_called = thread_state && main_state && main_state != thread_state &&
                      !is_in_main_interpreter(walk, thread_state) && is_in_main_interpreter(walk, main_state);
    return !was_called || walk->depth == MOST_FRAMES || walk_chain(walk, walk_top_frame(&walk->reader, main_state));
}

bool walk_thread(struct walk *walk, uintptr_t thread_state, uintptr_t main_state) {
    return walk_thread_from(walk, walk_top_frame(&walk->reader, thread_state), thread_state, main_state);
}

/* In free-threaded builds each thread may run its own copy of the bytecode. */
static uintptr_t instructions_of(struct reader *reader, const struct code *code, const struct raw_frame *frame) {
    const struct layout *layout = &python.layout;
    if (frame->bytecode_copy <= 0) return code->instructions;
    uintptr_t copies = reader_word(reader, code->address + layout->code_copies);
    return reader_word(reader, copies + layout->copies_entries + sizeof copies * frame->bytecode_copy);
}

/* Fill `interned` for the innermost `count` frames, with NO_RECORD for those that are not running yet. */
static bool intern_frames(struct walk *walk, size_t count) {
    const struct layout *layout = &python.layout;
    size_t kept = 0;
    bool called_inline = false;
    walk->innermost_instruction = walk->python_call = 0;
    for (size_t index = 0; index < count; index++) {
        const struct raw_frame *frame = &walk->frames[index];
        const struct code *code = codes_find(&walk->reader, frame->code);
        walk->interned[index] = NO_RECORD;
        /* The innermost frame may be half built or half gone. Its caller is then the place to charge. */
        if (!code && index == 0 && walk->depth > 1) continue;
        if (!code) return false;
        uintptr_t start = instructions_of(&walk->reader, code, frame);
        uintptr_t offset = layout->frame_instruction == ABSENT ? frame->instruction : frame->instruction - start;
        if (offset >= code->size || (offset < code->first_traceable && !frame->is_generator)) continue;
        if ((walk->interned[index] = codes_frame(&walk->reader, code, (uint32_t)offset)) == NO_RECORD) return false;
        if (kept == 0) {
            walk->innermost_instruction = start + offset;
            called_inline = !frame->entered_from_c && !frame->is_generator;
            walk->builds_instance = code->is_initializer;
        } else if (kept == 1 && (called_inline || walk->builds_instance)) {
            walk->python_call = start + offset - (called_inline ? layout->call_cache_bytes : 0);
        }
        kept++;
    }
    return true;
}

/* Close the gaps among the innermost `count` of `interned`. Returns how many are left. */
static size_t drop_unstarted(struct walk *walk, size_t count) {
    size_t kept = 0;
    for (size_t index = 0; index < count; index++)
        if (walk->interned[index] != NO_RECORD) walk->interned[kept++] = walk->interned[index];
    return kept;
}

static uint32_t intern_whole(struct walk *walk) {
    if (!intern_frames(walk, walk->depth)) return NO_RECORD;
    size_t depth = drop_unstarted(walk, walk->depth);
    for (uint32_t outer = walk->origin; outer != EMPTY_STACK && depth < MOST_FRAMES; outer = STACKS[outer].parent)
        walk->interned[depth++] = STACKS[outer].frame;
    return intern_stack(walk->interned, depth);
}

static size_t count_known(const struct walk *walk) {
    if (walk->known_at_deaths != code_deaths || walk->known_origin != walk->origin || walk->depth < ALWAYS_LOOKED_UP)
        return 0;
    size_t most = MIN(walk->known_depth, walk->depth - ALWAYS_LOOKED_UP), count = 0;
    for (; count < most; count++) {
        const struct raw_frame *frame = &walk->frames[walk->depth - 1 - count];
        if (frame->code != walk->known[count].code || frame->instruction != walk->known[count].instruction) break;
    }
    return count;
}

uint32_t walk_intern_as(struct walk *walk, enum stack_use use) {
    ASSERT_LOCKED();
    if (!walk->depth) walk->origin = EMPTY_STACK;
    if (!intern_has_room(walk->depth)) return intern_whole(walk);
    size_t depth = count_known(walk);
    if (!intern_frames(walk, walk->depth - depth)) return NO_RECORD;
    uint32_t stack = depth ? walk->known[depth - 1].stack : walk->origin;
    for (; depth < walk->depth; depth++) {
        size_t index = walk->depth - 1 - depth;
        uint32_t frame = walk->interned[index], child = stack;
        if (frame != NO_RECORD) child = (use == FOR_SAMPLE ? intern_find_child : intern_child)(stack, frame);
        if (child == NO_RECORD) break;
        stack = child;
        walk->known[depth] = (struct known_frame){walk->frames[index].code, walk->frames[index].instruction, stack};
    }
    walk->known_depth = depth ? depth - 1 : 0; /* not the innermost, whose code may not have been readable */
    walk->known_at_deaths = code_deaths;
    walk->known_origin = walk->origin;
    if (depth == walk->depth) return stack;
    if (use != FOR_SAMPLE) return NO_RECORD;
    return recursion_intern(walk->origin, stack, walk->interned, drop_unstarted(walk, walk->depth - depth));
}

uint32_t walk_intern(struct walk *walk) { return walk_intern_as(walk, FOR_EVENT); }

uint32_t capture_stack_on(uint32_t origin, uintptr_t thread_state, uintptr_t main_state, enum read_method method,
                          enum stack_use use) {
    walk_begin(shared_walk, method);
    shared_walk->origin = origin;
    return walk_thread(shared_walk, thread_state, main_state) ? walk_intern_as(shared_walk, use) : NO_RECORD;
}
