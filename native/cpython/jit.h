/* CPython's JIT keeps a frame's instruction up to date only for calls that could look at it. In between, the true one
 * follows from the address in the machine code. */
#pragma once

#include "core/reader.h"

/* Needs the GIL, and is BLOCKING in the terms of os/os.h. */
void jit_find(void);

/* The machine code of one compiled trace. */
struct jit_trace {
    uintptr_t executor;
    struct range code;
};

/* The one that a thread is in, or has called out of. Its code is empty if there is none, or it cannot be followed. */
struct jit_trace jit_running_trace(struct reader *reader, uintptr_t thread_state);

struct jit_place {
    uint32_t offset; /* in the bytecode; 0 if it is not known */
    uintptr_t code;  /* 0 if it is not known. It is the innermost frame's, but for the moment of a return */
};

struct jit_place jit_place_of(struct reader *reader, struct jit_trace trace, uintptr_t address);

/* Whether the JIT has compiled a part of this code object, and its traces cannot be followed. */
bool jit_hides_lines_of(struct reader *reader, uintptr_t code);

bool jit_has_traces_of(struct reader *reader, uintptr_t code);
