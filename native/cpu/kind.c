#include "cpu/kind.h"

#include "cpython/interpreter.h"

#define STACK_WORDS_SEARCHED 48

/* A generic call instruction does not say whether it calls C or Python, and building a Python frame happens outside
 * the eval loop. So each such instruction earns credit when a Python callee is seen under it, and spends it on samples
 * that could be either. */
#define CREDIT_BITS 12
#define CREDIT_PER_CALL 6
#define CREDIT_PER_INSTANCE 30 /* making and dropping an instance can take ten times as long as its `__init__` */
#define MOST_SIGHTINGS_SAVED 4

static uint8_t python_call_credit[1 << CREDIT_BITS];

static uint8_t *credit_of(uintptr_t instruction) {
    return &python_call_credit[scramble(instruction) >> (64 - CREDIT_BITS)];
}

const struct library *kind_calling_library(struct reader *reader, uintptr_t stack_pointer) {
    for (int index = 0; index < STACK_WORDS_SEARCHED; index++) {
        const struct library *library = libraries_find(reader_word(reader, stack_pointer + index * sizeof(uintptr_t)));
        if (library && library->kind != LIBRARY_RUNTIME) return library->kind == LIBRARY_OTHER ? library : NULL;
    }
    return NULL;
}

static bool follows_system_call(struct reader *reader, uintptr_t address) {
    const struct instruction *call = &os_system_call_instruction;
    unsigned char before[sizeof call->bytes];
    return reader_copy(reader, address - call->size, before, call->size) &&
           memcmp(before, call->bytes, call->size) == 0;
}

struct position kind_read_position(struct reader *reader, const struct interruption *interruption) {
    uintptr_t pc = interruption->instruction_pointer, sp = interruption->stack_pointer;
    struct position position = {.in_eval_loop = range_holds(python.eval_loop, pc)};
    const struct library *library = libraries_find(pc);
    if (library && library->kind == LIBRARY_INTERPRETER) return position;
    position.at_system_call = follows_system_call(reader, pc);
    position.in_unlisted_code = !library;
    if (library && library->kind == LIBRARY_RUNTIME) {
        library = libraries_find(interruption->link_register);
        if (!library || library->kind == LIBRARY_RUNTIME) library = kind_calling_library(reader, sp);
    }
    position.library = library && library->kind == LIBRARY_OTHER ? library : NULL;
    return position;
}

enum metric kind_of_user_time(struct walk *walk, struct position position) {
    ASSERT_LOCKED();
    if (walk->python_call) {
        uint8_t *credit = credit_of(walk->python_call);
        int earned = walk->builds_instance ? CREDIT_PER_INSTANCE : CREDIT_PER_CALL;
        *credit = MIN(*credit + earned, earned * MOST_SIGHTINGS_SAVED);
    }
    if (position.library) return METRIC_NATIVE;
    uint8_t opcode;
    if (position.in_eval_loop || !reader_copy(&walk->reader, walk->innermost_instruction, &opcode, 1))
        return METRIC_PYTHON;
    if (python.layout.opcodes[opcode] == OPCODE_C_CALL) return METRIC_NATIVE;
    if (python.layout.opcodes[opcode] != OPCODE_ANY_CALL) return METRIC_PYTHON;
    uint8_t *credit = credit_of(walk->innermost_instruction);
    if (position.in_unlisted_code || !*credit) return METRIC_NATIVE;
    --*credit;
    return METRIC_PYTHON;
}
