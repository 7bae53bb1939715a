#include "stack/coroutines.h"

#include "cpython/interpreter.h"

#define LONGEST_CHAIN 1024

/* Coroutines, generators and asynchronous generators share one layout. Returns 0 for anything else. */
static uintptr_t suspended_frame(struct reader *reader, uintptr_t object) {
    const struct layout *layout = &python.layout;
    uintptr_t type = reader_word(reader, object + layout->object_type);
    if (type == python.async_step_type) {
        object = reader_word(reader, object + layout->object_size);
        type = reader_word(reader, object + layout->object_type);
    }
    if (type != python.coroutine_type && type != python.generator_type && type != python.async_generator_type) return 0;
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

bool walk_coroutine(struct walk *walk, uintptr_t coroutine) {
    uintptr_t frame = suspended_frame(&walk->reader, coroutine), unused_caller;
    for (int steps = 0; frame && steps < LONGEST_CHAIN && walk_frame(walk, frame, &unused_caller); steps++)
        frame = suspended_frame(&walk->reader, awaited_object(&walk->reader, frame));
    for (size_t outer = 0; outer < walk->depth / 2; outer++) {
        struct raw_frame swapped = walk->frames[outer];
        walk->frames[outer] = walk->frames[walk->depth - 1 - outer];
        walk->frames[walk->depth - 1 - outer] = swapped;
    }
    return walk->depth > 0;
}

/* The interpreter is calling, so its frame is whole and plain reads are safe. */
bool is_inside_await(void) {
    const struct layout *layout = &python.layout;
    const void *state = (const void *)own_thread_state();
    const void *frame = state ? (const void *)word_at(state, layout->thread_frame) : NULL;
    if (frame && layout->cframe_frame != ABSENT) frame = (const void *)word_at(frame, layout->cframe_frame);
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
