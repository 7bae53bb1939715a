/* What an instruction does, and what it works on. A sample without registers has nothing else to go by. */
#pragma once

#include "core/reader.h"

enum instruction_role {
    NO_ROLE,
    TAKES_1, /* an operator, with so many operands on top of the value stack */
    TAKES_2,
    TAKES_3,
    CALLS,
    PRECALLS, /* in 3.11, the first half of a call, which makes the whole call if the callee is written in C */
    RETURNS,  /* or yields */
    LOOPS     /* or starts a function. It cannot block, but may hand the GIL over */
};

/* Needs the GIL, and not the session's lock. */
void bytecode_prepare(void);

enum instruction_role bytecode_role(struct reader *reader, uintptr_t instruction);

/* A frame, and where it is in its code. */
struct frame_place {
    uintptr_t frame, code, first_instruction, instruction;
};

/* Put in `objects` those whose code the instruction may be running: its operands, or what it calls. Returns how many.
 * Any of them may have been freed meanwhile. */
#define MOST_OPERANDS 3
size_t bytecode_operands(struct reader *reader, struct frame_place place, uintptr_t objects[MOST_OPERANDS]);

/* The `struct python_method` of a function or a method that is written in C, else 0. */
uintptr_t bytecode_c_function(struct reader *reader, uintptr_t object);

/* An address in the machine code that comes with an object: a C function's own, or else that of its type. */
uintptr_t bytecode_machine_code(struct reader *reader, uintptr_t object);
