/* Fuzzes the frame reader. Each input picks a layout, builds a sound thread and coroutine in that layout, and then
 * damages them. The reader must neither fault nor hang, and must read an undamaged world exactly.
 *
 * With -DWITH_LIBFUZZER it is a libFuzzer target. Otherwise: frames FOLDER ROUNDS, with seeded random inputs. */
#include "stack/coroutines.h"
#include "world.h"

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
static int memory_file;

static void set_up(const char *journal_folder) {
    folder = journal_folder;
    open_world();
    CHECK((memory_file = os_memory_file_open()) >= 0);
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
    shared_walk->reader.memory_file = memory_file;
    check_stack(capture_stack(thread_state, 0, method, size % 2 ? FOR_EVENT : FOR_SAMPLE), size >= 7);
    walk_begin(shared_walk, method);
    check_stack(walk_coroutines(shared_walk, &coroutine, 1) ? walk_intern(shared_walk) : NO_RECORD, size >= 7);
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
