/* Fuzzes the frame reader. Each input picks a layout, builds a sound thread and coroutine in that layout, and then
 * damages them. The reader must neither fault nor hang, and must read an undamaged world exactly.
 *
 * With -DWITH_LIBFUZZER it is a libFuzzer target. Otherwise: frames FOLDER ROUNDS, with seeded random inputs. */
#include "base/procfs.h"
#include "cpython/coroutines.h"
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

/* Five bytes: where, how, and with what. */
static void damage(const uint8_t *step) {
    size_t offset = (step[0] | step[1] << 8) % used, value = step[3] | step[4] << 8;
    uintptr_t *word = (uintptr_t *)world + offset / 8;
    switch (step[2] % 6) {
    case 0: world[offset] = step[3]; break;
    case 1: *word = (uintptr_t)world + value % (WORLD_BYTES + 64); break;
    case 2: *word = ((uintptr_t *)world)[value % (used / 8)]; break;
    case 3: *word = (uintptr_t)(int16_t)value; break;
    case 4: *word = mix(value); break;
    case 5: *word = 8 * (1 + value % 8); break; /* one of the types */
    }
}

static void check_stack(uint32_t stack, bool is_damaged) {
    CHECK(stack == NO_RECORD || stack < journal->tables[TABLE_STACKS].count);
    if (is_damaged) return;
    for (uint32_t line = FIRST_LINE + DEPTH; line > FIRST_LINE; line--, stack = STACKS[stack].parent) {
        CHECK(stack != NO_RECORD && stack != EMPTY_STACK);
        struct line_record place = LINES[FRAMES[STACKS[stack].frame].line];
        CHECK(place.number == line && strcmp(RECORDS(char, TABLE_TEXT) + FILES[place.file].path, "/数据.py") == 0);
    }
    CHECK(stack == EMPTY_STACK);
}

/* A wild pointer may be readable and yet lie in AddressSanitizer's own memory, where its checks fault. So reading in
 * place is fuzzed only in builds without it. */
__attribute__((weak)) void __asan_init(void);

static const char *folder;
static int proc_mem;

static void set_up(const char *journal_folder) {
    folder = journal_folder;
    world = pages_new(WORLD_BYTES + 2 * 65536);
    world += 65536 - WORLD_BYTES;
    CHECK(mprotect(world + WORLD_BYTES, 65536, PROT_NONE) == 0 && (proc_mem = procfs_open_memory()) >= 0);
    python.code_type = 8, python.string_type = 16, python.bytes_type = 24, python.generator_type = 32;
    python.coroutine_type = 40, python.async_generator_type = 48, python.async_step_type = 56;
    open_recording(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!world) set_up(getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    if (size < 2) return 0;
    if (!session.active) discard_recording(), open_recording(folder);
    int layouts = 0;
    while (layout_at(layouts)) layouts++;
    python.layout = *layout_at(data[0] % layouts);
    enum read_method method = data[1] % 3;
    if (method == READ_PROBED && __asan_init) method = READ_COPIED;
    build_world();
    for (size_t offset = 2; offset + 5 <= size; offset += 5) damage(data + offset);

    codes_close();
    CHECK(codes_open());
    shared_walk->reader.proc_mem = proc_mem;
    check_stack(capture_stack(thread_state, 0, method, size % 2 ? FOR_EVENT : FOR_SAMPLE), size >= 7);
    walk_begin(shared_walk, method);
    check_stack(walk_coroutine(shared_walk, coroutine) ? walk_intern(shared_walk) : NO_RECORD, size >= 7);
    return 0;
}

#ifndef WITH_LIBFUZZER
int main(int count, char **arguments) {
    CHECK(count == 3);
    set_up(arguments[1]);
    sampler_seed(3);
    for (int round = atoi(arguments[2]); round > 0; round--) {
        uint8_t input[2 + 5 * 60];
        for (size_t index = 0; index < sizeof input; index++) input[index] = (uint8_t)random_word();
        LLVMFuzzerTestOneInput(input, round % 10 ? random_word() % sizeof input : 2);
    }
    discard_recording();
    return 0;
}
#endif
