#include "cpython/bytecode.h"

#include "cpython/interpreter.h"

#define CODE_UNIT 2
#define MOST_UNITS 16384 /* that are followed to find a depth */
#define MOST_OPEN_JUMPS 64
#define UNKNOWN (-1)

enum jump { NO_JUMP, JUMP_ON, JUMP_TO }; /* a backward one leads only to where the depth is known already */

static const struct instruction_set {
    const char *version;
    struct opcode {
        uint8_t role;
        uint8_t generic; /* what it is a specialised form of, or 0 if that is not known */
        uint8_t caches, jump;
        bool ends_flow, extends_argument, is_second_half;
    } opcodes[256];
} sets[] = {
#include "layouts/bytecodes.inc"
};

static const struct opcode *opcodes = (const struct opcode[256]){0};
static int (*stack_effect)(int opcode, int argument, int jumps); /* it only computes */

void bytecode_prepare(void) {
    for (const struct instruction_set *set = sets; set < sets + LENGTH(sets); set++)
        if (strncmp(set->version, python.layout.name, strlen(set->version)) == 0) opcodes = set->opcodes;
    stack_effect = (int (*)(int, int, int))os_symbol(NULL, "PyCompile_OpcodeStackEffectWithJump");
}

struct unit {
    uint8_t opcode, argument;
};

static bool read_unit(struct reader *reader, uintptr_t address, struct unit *unit) {
    return reader_copy(reader, address, unit, sizeof *unit);
}

enum instruction_role bytecode_role(struct reader *reader, uintptr_t instruction) {
    struct unit unit;
    return read_unit(reader, instruction, &unit) ? opcodes[unit.opcode].role : NO_ROLE;
}

/* In 3.11 the compiler takes the arguments off at the first half of a call, but they stay until the second. */
static int effect_of(struct unit unit, int argument, bool jumps) {
    const struct opcode *opcode = &opcodes[unit.opcode];
    int effect = stack_effect(opcode->generic ?: unit.opcode, argument, jumps);
    if (opcode->role == PRECALLS) return 0;
    return opcode->is_second_half ? effect - argument : effect;
}

/* The depth of the value stack before an instruction, by following the code to it. Exception handlers are not. */
static int depth_before(struct reader *reader, uintptr_t first, uint32_t wanted) {
    struct {
        uint32_t target;
        int depth;
    } jumps[MOST_OPEN_JUMPS];
    size_t jump_count = 0;
    int depth = 0, argument = 0;
    for (uint32_t at = 0; at <= wanted;) {
        for (size_t index = jump_count; index--;) {
            if (jumps[index].target != at) continue;
            depth = jumps[index].depth;
            jumps[index] = jumps[--jump_count];
        }
        if (at == wanted) return depth;
        struct unit unit;
        if (!read_unit(reader, first + at * CODE_UNIT, &unit) || !opcodes[unit.opcode].generic) break;
        const struct opcode *opcode = &opcodes[unit.opcode];
        argument = (argument << 8 | unit.argument) & 0xffffff;
        at += 1 + opcode->caches;
        if (opcode->extends_argument) {
            argument &= 0xffff;
            continue;
        }
        uint32_t target = (uint32_t)argument + (opcode->jump == JUMP_ON ? at : 0);
        if (depth != UNKNOWN && opcode->jump && target >= at && target <= wanted && jump_count < MOST_OPEN_JUMPS) {
            jumps[jump_count].target = target;
            jumps[jump_count++].depth = depth + effect_of(unit, argument, true);
        }
        int64_t after = (int64_t)depth + effect_of(unit, argument, false);
        /* A generator starts by dropping a value that no instruction has pushed. */
        depth = depth == UNKNOWN || opcode->ends_flow || after > MOST_UNITS ? UNKNOWN : (int)MAX(after, 0);
        argument = 0;
    }
    return UNKNOWN;
}

/* Just past the last value, or 0. From 3.14 a frame stores that before it calls out; earlier it is in a register. */
static uintptr_t top_of_stack(struct reader *reader, struct frame_place place) {
    const struct layout *layout = &python.layout;
    uintptr_t stored =
        layout->frame_stack_pointer == ABSENT ? 0 : reader_word(reader, place.frame + layout->frame_stack_pointer);
    if (layout->frame_stack_depth == ABSENT) return stored;
    uintptr_t units = (place.instruction - place.first_instruction) / CODE_UNIT;
    int32_t variables = 0, depth = units < MOST_UNITS ? depth_before(reader, place.first_instruction, units) : UNKNOWN;
    if (depth == UNKNOWN) return 0;
    if (stored) return stored + depth * sizeof stored;
    if (!reader_copy(reader, place.code + layout->code_variables, &variables, sizeof variables)) return 0;
    return place.frame + layout->frame_locals + ((uintptr_t)variables + depth) * sizeof stored;
}

static uintptr_t value_at(struct reader *reader, uintptr_t top, int below) {
    return reader_word(reader, top - below * sizeof top) & ~python.layout.reference_tag_mask;
}

size_t bytecode_operands(struct reader *reader, struct frame_place place, uintptr_t objects[MOST_OPERANDS]) {
    struct unit unit;
    if (!stack_effect || !read_unit(reader, place.instruction, &unit)) return 0;
    enum instruction_role role = opcodes[unit.opcode].role;
    uintptr_t top = role >= TAKES_1 && role <= PRECALLS ? top_of_stack(reader, place) : 0;
    if (!top) return 0;
    if (role <= TAKES_3) {
        for (int index = 0; index < (int)role; index++) objects[index] = value_at(reader, top, index + 1);
        return role;
    }
    /* What is called lies under its arguments, and in some versions over an empty slot. */
    int64_t taken = role == PRECALLS ? unit.argument + 2 : 1 - (int64_t)effect_of(unit, unit.argument, false);
    if (taken < 1 || taken > MOST_UNITS) return 0;
    objects[0] = value_at(reader, top, (int)taken) ?: value_at(reader, top, (int)taken - 1);
    return 1;
}

uintptr_t bytecode_c_function(struct reader *reader, uintptr_t object) {
    const struct layout *layout = &python.layout;
    uintptr_t type = reader_word(reader, object + layout->object_type);
    if (type == python.builtin_type) return reader_word(reader, object + layout->builtin_method);
    if (type != python.method_descriptor_type) return 0;
    return reader_word(reader, object + layout->object_size + WORDS_BEFORE_DEFINITION * sizeof object);
}

uintptr_t bytecode_machine_code(struct reader *reader, uintptr_t object) {
    const struct layout *layout = &python.layout;
    uintptr_t definition = bytecode_c_function(reader, object);
    if (definition) return reader_word(reader, definition + offsetof(struct python_method, call));
    uintptr_t type = reader_word(reader, object + layout->object_type);
    bool is_class = type == reader_word(reader, type + layout->object_type);
    return reader_word(reader, (is_class ? object : type) + layout->type_dealloc);
}
