#include "stack/coroutines.h"

#include "cpython/interpreter.h"

#define MOST_WRAPPERS 4

/* Coroutines, generators and asynchronous generators share one layout. */
static bool is_resumable(uintptr_t type) {
    return type == python.coroutine_type || type == python.generator_type || type == python.async_generator_type;
}

/* These are what `__await__`, `anext` with a default, `asend` and `athrow` return. Each starts with the object that it
 * drives. Most of their types are not exported, so they are known by name. */
static bool is_wrapper(struct reader *reader, uintptr_t type) {
    static const char names[][24] = {"coroutine_wrapper", "anext_awaitable", "async_generator_athrow"};
    static uintptr_t last_other; /* nearly every chain ends at the same kind of future */
    if (type == python.async_step_type) return true;
    if (type == PEEK(last_other) || is_resumable(type)) return false;
    char name[sizeof *names];
    if (!reader_copy(reader, reader_word(reader, type + python.layout.type_name), name, sizeof name)) return false;
    for (size_t index = 0; index < LENGTH(names); index++)
        if (strncmp(name, names[index], sizeof name) == 0) return true;
    STORE(last_other, type);
    return false;
}

static uintptr_t type_of(struct reader *reader, uintptr_t object) {
    return object ? reader_word(reader, object + python.layout.object_type) : 0;
}

static uintptr_t unwrapped(struct reader *reader, uintptr_t object) {
    for (int steps = 0; steps < MOST_WRAPPERS && object && is_wrapper(reader, type_of(reader, object)); steps++)
        object = reader_word(reader, object + python.layout.object_size);
    return object;
}

/* Returns 0 for an object that has none. */
static uintptr_t suspended_frame(struct reader *reader, uintptr_t object) {
    const struct layout *layout = &python.layout;
    if (!is_resumable(type_of(reader, object))) return 0;
    uintptr_t frame = object + layout->generator_frame, state_address = object + layout->generator_state;
    if (layout->generator_state == ABSENT) {
        frame = reader_word(reader, frame);
        state_address = frame + layout->frame_state;
    }
    int8_t state;
    if (!reader_copy(reader, state_address, &state, sizeof state)) return 0;
    return state >= layout->first_suspended_state && state <= layout->last_suspended_state ? frame : 0;
}

static uintptr_t awaited_object(struct reader *reader, uintptr_t frame) {
    const struct layout *layout = &python.layout;
    uintptr_t top = layout->frame_stack_pointer == ABSENT ? frame + layout->frame_locals
                                                          : reader_word(reader, frame + layout->frame_stack_pointer);
    if (layout->frame_stack_depth != ABSENT) {
        int32_t depth;
        if (!reader_copy(reader, frame + layout->frame_stack_depth, &depth, sizeof depth) || depth <= 0) return 0;
        top += sizeof top * depth;
    }
    return reader_word(reader, top - sizeof top * layout->awaited_slot) & ~layout->reference_tag_mask;
}

uintptr_t coroutine_awaited(struct reader *reader, uintptr_t coroutine) {
    uintptr_t frame = suspended_frame(reader, coroutine);
    return frame ? unwrapped(reader, awaited_object(reader, frame)) : 0;
}

bool walk_coroutines(struct walk *walk, const uintptr_t *coroutines, size_t count) {
    struct reader *reader = &walk->reader;
    for (size_t next = 0; next < count && (walk->depth || !next);) {
        uintptr_t object = unwrapped(reader, coroutines[next++]), frame, unused_caller;
        while (walk->depth < LONGEST_CHAIN && (frame = suspended_frame(reader, object))) {
            size_t depth = walk->depth;
            if (!walk_frame(walk, frame, &unused_caller) || walk->depth == depth) break;
            object = unwrapped(reader, awaited_object(reader, frame));
            if (next < count && object == unwrapped(reader, coroutines[next])) next++;
        }
    }
    for (size_t outer = 0; outer < walk->depth / 2; outer++) {
        struct raw_frame swapped = walk->frames[outer];
        walk->frames[outer] = walk->frames[walk->depth - 1 - outer];
        walk->frames[walk->depth - 1 - outer] = swapped;
    }
    return walk->depth > 0;
}

bool walk_greenlet(struct walk *walk, uintptr_t frame) {
    for (int steps = 0; frame && steps < LONGEST_CHAIN; steps++)
        if (!walk_frame(walk, frame, &frame)) return false;
    return walk->depth > 0;
}

uintptr_t frame_of_object(struct reader *reader, uintptr_t object) {
    int offset = python.layout.frame_object_frame;
    return !object || offset == ABSENT ? object : reader_word(reader, object + offset);
}

static uintptr_t generator_of(struct reader *reader, uintptr_t frame) {
    const struct layout *layout = &python.layout;
    if (layout->frame_generator != ABSENT) return reader_word(reader, frame + layout->frame_generator);
    return *(const uint8_t *)(frame + layout->frame_owner) == layout->owner_generator ? frame - layout->generator_frame
                                                                                      : 0;
}

void coroutines_each_running(struct reader *reader, void (*visit)(uintptr_t coroutine)) {
    const struct layout *layout = &python.layout;
    uintptr_t outermost = 0;
    for (uintptr_t frame = walk_top_frame(reader, own_thread_state()); frame;
         frame = reader_word(reader, frame + layout->frame_previous)) {
        if (layout->frame_owner != ABSENT &&
            *(const uint8_t *)(frame + layout->frame_owner) >= layout->owner_first_internal)
            continue;
        uintptr_t generator = generator_of(reader, frame);
        if (type_of(reader, generator) == python.coroutine_type) outermost = generator;
        if (generator || !outermost) continue;
        visit(outermost);
        outermost = 0;
    }
    if (outermost) visit(outermost);
}

/* The interpreter is calling, so its frame is whole and plain reads are safe. */
const void *own_top_frame(void) {
    const struct layout *layout = &python.layout;
    const void *state = (const void *)own_thread_state();
    const void *frame = state ? (const void *)word_at(state, layout->thread_frame) : NULL;
    return frame && layout->cframe_frame != ABSENT ? (const void *)word_at(frame, layout->cframe_frame) : frame;
}

bool is_inside_await(void) {
    const struct layout *layout = &python.layout;
    const void *frame = own_top_frame();
    if (!frame) return false;
    const unsigned char *instruction;
    if (layout->frame_instruction == ABSENT) {
        const void *code = (const void *)word_at(frame, layout->frame_code);
        instruction = (const unsigned char *)word_at(code, layout->code_bytes) + layout->bytes_data +
                      2 * MAX(int_at(frame, layout->frame_last_index), 0);
    } else if (((const unsigned char *)frame)[layout->frame_owner] == layout->owner_generator) {
        instruction = (const unsigned char *)word_at(frame, layout->frame_instruction);
    } else {
        return false;
    }
    return layout->opcodes[*instruction] == OPCODE_SEND;
}
