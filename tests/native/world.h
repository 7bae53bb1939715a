/* A thread and a coroutine, each DEPTH frames deep, built by hand in the layout of `python.layout`. */
#pragma once

#include <sys/mman.h>

#include "recording.h"

#define WORLD_BYTES 8192 /* followed by a page that cannot be read */
#define DEPTH 3
#define FIRST_LINE 10

static unsigned char *world;
static size_t used;
static uintptr_t thread_state, coroutine;
static const struct layout *layout = &python.layout;

static uintptr_t make(size_t size, uintptr_t type) {
    uintptr_t object = (uintptr_t)world + used;
    used += (size + 15) / 16 * 16;
    CHECK(used <= WORLD_BYTES);
    if (type) {
        memcpy((void *)(object + layout->object_type), &type, sizeof type);
        *(unsigned char *)(object + layout->object_refcount) = 1;
    }
    return object;
}

#define PUT(type, object, field, value)                                                                                \
    if (layout->field != ABSENT) memcpy((void *)((object) + layout->field), &(type){value}, sizeof(type))

static uintptr_t make_string(const uint16_t *units, size_t length) {
    uintptr_t string = make(layout->string_compact_data + 2 * length, python.string_type);
    PUT(size_t, string, string_length, length);
    PUT(uint32_t, string, string_state, 2 << __builtin_ctz(layout->string_kind_mask) | layout->string_compact_mask);
    memcpy((void *)(string + layout->string_compact_data), units, 2 * length);
    return string;
}

static uintptr_t make_bytes(const void *data, size_t length) {
    uintptr_t bytes = make(layout->bytes_data + length, python.bytes_type);
    PUT(size_t, bytes, var_object_length, length);
    memcpy((void *)(bytes + layout->bytes_data), data, length);
    return bytes;
}

/* Three instructions, one a line, starting on the line after the first. */
static uintptr_t make_code(void) {
    static const unsigned char locations[] = {0xd8, 0, 0, 0xe8, 2, 0xf0, 2, 0, 1, 1}, pairs[] = {2, 1, 2, 1, 2, 1};
    uintptr_t code = make(layout->code_size + 2 * DEPTH, python.code_type);
    PUT(uintptr_t, code, code_name, make_string(u"f", 1));
    PUT(uintptr_t, code, code_file, make_string(u"/数据.py", 6));
    PUT(int, code, code_first_line, FIRST_LINE);
    PUT(uintptr_t, code, code_line_table,
        layout->has_location_table ? make_bytes(locations, sizeof locations) : make_bytes(pairs, sizeof pairs));
    PUT(uintptr_t, code, code_bytes, make_bytes("\0\0\0\0\0", 2 * DEPTH));
    if (layout->code_bytes == ABSENT) PUT(size_t, code, var_object_length, DEPTH);
    return code;
}

static void fill_frame(uintptr_t frame, uintptr_t caller, int instruction) {
    uintptr_t code = make_code();
    PUT(uintptr_t, frame, frame_code, code);
    PUT(uintptr_t, frame, frame_previous, caller);
    PUT(uintptr_t, frame, frame_instruction, code + layout->code_instructions + 2 * instruction);
    PUT(int, frame, frame_last_index, instruction);
}

static uintptr_t make_coroutine(int instruction, uintptr_t awaited) {
    uintptr_t object = make(layout->generator_frame + layout->frame_size + 16, python.coroutine_type);
    uintptr_t frame = object + layout->generator_frame;
    if (layout->generator_state == ABSENT) {
        frame = make(layout->frame_size + 16, 0);
        PUT(uintptr_t, object, generator_frame, frame);
        PUT(int8_t, frame, frame_state, layout->first_suspended_state);
    }
    PUT(int8_t, object, generator_state, layout->first_suspended_state);
    fill_frame(frame, 0, instruction);
    uintptr_t values = frame + layout->frame_size;
    memcpy((void *)values, &awaited, sizeof awaited);
    PUT(int, frame, frame_stack_depth, 1);
    PUT(uintptr_t, frame, frame_stack_pointer,
        values + (layout->frame_stack_depth == ABSENT) * 8 * layout->awaited_slot);
    return object;
}

static void build_world(void) {
    memset(world, 0, WORLD_BYTES);
    used = 0;
    uintptr_t frame = coroutine = 0;
    for (int depth = 0; depth < DEPTH; depth++) {
        uintptr_t callee = make(layout->frame_size, 0);
        fill_frame(callee, frame, depth);
        frame = callee;
        coroutine = make_coroutine(DEPTH - 1 - depth, coroutine);
    }
    if (layout->cframe_frame != ABSENT) {
        uintptr_t cframe = make(32, 0);
        PUT(uintptr_t, cframe, cframe_frame, frame);
        frame = cframe;
    }
    thread_state = make(256, 0);
    PUT(uintptr_t, thread_state, thread_frame, frame);
}

static void open_world(void) {
    world = pages_new(WORLD_BYTES + 2 * 65536);
    world += 65536 - WORLD_BYTES;
    CHECK(mprotect(world + WORLD_BYTES, 65536, PROT_NONE) == 0);
    python.code_type = 8, python.string_type = 16, python.bytes_type = 24, python.generator_type = 32;
    python.coroutine_type = 40, python.async_generator_type = 48, python.async_step_type = 56;
}
