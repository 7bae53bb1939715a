#include "cpu/kind.h"

#include "cpython/interpreter.h"
#include "cpython/main_loop.h"
#include "journal/intern.h"
#include "stack/codes.h"
#include "stack/running.h"

#define STACK_WORDS_SEARCHED 48

/* A generic call instruction does not say whether it calls C or Python, and building a Python frame happens outside
 * the eval loop. So each such instruction earns credit when a Python callee is seen under it, and spends it on samples
 * that could be either. */
#define CREDIT_BITS 12
#define CREDIT_PER_CALL 6
#define CREDIT_PER_INSTANCE 30 /* making and dropping an instance can take ten times as long as its `__init__` */
#define MOST_SIGHTINGS_SAVED 4

static uint8_t python_call_credit[1 << CREDIT_BITS];

/* The instructions at which threads have lately been seen to wait. */
#define CREDIT_PER_WAIT 32
static uint8_t wait_credit[1 << CREDIT_BITS];

static size_t place_of(uintptr_t instruction) { return scramble(instruction) >> (64 - CREDIT_BITS); }

static uint8_t *credit_of(uintptr_t instruction) { return &python_call_credit[place_of(instruction)]; }

bool kind_is_third_party(const struct library *library) { return library && !strstr(library->path, "/lib-dynload/"); }

void kind_note_wait(const struct walk *walk) {
    uint8_t *credit = &wait_credit[place_of(walk->innermost_instruction)];
    *credit = MIN(*credit + CREDIT_PER_WAIT, UINT8_MAX);
}

/* On a busy machine the watcher may never get a core during a brief wait, so the commonest are known by name. */
bool kind_is_at_wait(struct walk *walk) {
    static const char *const waits[] = {"sleep", "acquire", "select", "poll", "control", "waitpid", NULL};
    if (!kind_is_third_party(running_library(walk)) && running_calls_one_of(walk, waits)) return true;
    uint8_t *credit = &wait_credit[place_of(walk->innermost_instruction)];
    return *credit && (*credit)--;
}

static bool is_cpp_runtime(const struct library *library) {
    return strstr(library->path, "/libstdc++") || strstr(library->path, "/libc++") ||
           strstr(library->path, "/msvcp140") || strstr(library->path, "/MSVCP140");
}

static const struct library *find_caller(struct reader *reader, uintptr_t stack_pointer, bool skips_cpp_runtime) {
    const struct library *skipped = NULL;
    for (int index = 0; index < STACK_WORDS_SEARCHED; index++) {
        const struct library *library = libraries_find(reader_word(reader, stack_pointer + index * sizeof(uintptr_t)));
        if (!library || library->kind == LIBRARY_RUNTIME) continue;
        if (library->kind != LIBRARY_OTHER) break;
        if (!skips_cpp_runtime || !is_cpp_runtime(library)) return library;
        skipped = library;
    }
    return skipped;
}

const struct library *kind_waiting_library(struct reader *reader, uintptr_t stack_pointer) {
    return find_caller(reader, stack_pointer, true);
}

static bool follows_system_call(struct reader *reader, uintptr_t address) {
    const struct instruction *call = &os_system_call_instruction;
    unsigned char before[sizeof call->bytes];
    return reader_copy(reader, address - call->size, before, call->size) &&
           memcmp(before, call->bytes, call->size) == 0;
}

void kind_prepare(void) {
    static bool is_prepared;
    if (is_prepared) return;
    is_prepared = true;
    main_loop_find();
    jit_find();
    bytecode_prepare();
}

/* Where the thread is in the trace or, from inside a helper, where it will return to; else 0. */
static uintptr_t address_in(struct range code, struct reader *reader, const struct interruption *interruption) {
    if (range_holds(code, interruption->instruction_pointer)) return interruption->instruction_pointer;
    uintptr_t word = interruption->link_register;
    for (int index = 0; index < STACK_WORDS_SEARCHED && !range_holds(code, word); index++)
        word = reader_word(reader, interruption->stack_pointer + index * sizeof word);
    return range_holds(code, word) ? word - 1 : 0;
}

static void read_jit_position(struct reader *reader, const struct interruption *interruption,
                              struct position *position) {
    struct jit_trace trace = jit_running_trace(reader, interruption->python_state);
    uintptr_t address = trace.executor ? address_in(trace.code, reader, interruption) : 0;
    if (!address) return;
    position->in_eval_loop |= address == interruption->instruction_pointer;
    position->jit = jit_place_of(reader, trace, address);
}

uint32_t kind_correct_line(struct walk *walk, uint32_t stack, struct position position) {
    ASSERT_LOCKED();
    if (stack == EMPTY_STACK || !walk->depth) return stack;
    if (position.in_unlisted_code && jit_hides_lines_of(&walk->reader, walk->frames[0].code))
        journal_note(PROBLEM_JIT_LINES);
    if (!position.jit.offset || (position.jit.code && position.jit.code != walk->frames[0].code)) return stack;
    const struct code *code = codes_find(&walk->reader, walk->frames[0].code);
    if (!code || position.jit.offset >= code->size || code->function != FRAMES[STACKS[stack].frame].function)
        return stack;
    walk->innermost_instruction = code->instructions + position.jit.offset;
    uint32_t frame = codes_frame(&walk->reader, code, position.jit.offset);
    uint32_t corrected = intern_has_room(1) ? intern_child(STACKS[stack].parent, frame) : NO_RECORD;
    return corrected == NO_RECORD ? stack : corrected;
}

struct position kind_read_position(struct reader *reader, const struct interruption *interruption) {
    uintptr_t pc = interruption->instruction_pointer, sp = interruption->stack_pointer;
    struct position position = {.in_eval_loop = main_loop_holds(pc)};
    read_jit_position(reader, interruption, &position);
    const struct library *library = libraries_find(pc);
    if (library && library->kind == LIBRARY_INTERPRETER) return position;
    position.at_system_call = follows_system_call(reader, pc);
    position.in_unlisted_code = !library;
    if (library && library->kind == LIBRARY_RUNTIME) {
        library = libraries_find(interruption->link_register);
        if (!library || library->kind == LIBRARY_RUNTIME) library = find_caller(reader, sp, false);
    }
    position.library = library && library->kind == LIBRARY_OTHER ? library : NULL;
    return position;
}

struct position kind_infer_position(struct walk *walk, uintptr_t state) {
    if (!walk->depth) return (struct position){0};
    if (jit_has_traces_of(&walk->reader, walk->frames[0].code)) journal_note(PROBLEM_JIT_LINES);
    /* A thread that is being handed the GIL runs no other code. */
    bool is_at_jump = bytecode_role(&walk->reader, walk->innermost_instruction) == LOOPS;
    bool is_without_gil = !is_at_jump && !running_has_gil(&walk->reader, state);
    return (struct position){.library = running_library(walk), .is_without_gil = is_without_gil, .is_inferred = true};
}

enum metric kind_of_user_time(struct walk *walk, struct position position) {
    ASSERT_LOCKED();
    if (walk->python_call) {
        uint8_t *credit = credit_of(walk->python_call);
        int earned = walk->builds_instance ? CREDIT_PER_INSTANCE : CREDIT_PER_CALL;
        *credit = MIN(*credit + earned, earned * MOST_SIGHTINGS_SAVED);
    }
    if (position.library || position.is_without_gil) return METRIC_NATIVE;
    uint8_t opcode;
    if (position.in_eval_loop || !reader_copy(&walk->reader, walk->innermost_instruction, &opcode, 1))
        return METRIC_PYTHON;
    enum opcode_class call = python.layout.opcodes[opcode];
    if (call != OPCODE_C_CALL && call != OPCODE_ANY_CALL) return METRIC_PYTHON;
    if (!main_loop_is_known() && !position.is_inferred) journal_note(PROBLEM_UNKNOWN_MAIN_LOOP);
    if (call == OPCODE_C_CALL) return METRIC_NATIVE;
    uint8_t *credit = credit_of(walk->innermost_instruction);
    if (position.in_unlisted_code || !*credit) return METRIC_NATIVE;
    --*credit;
    return METRIC_PYTHON;
}
