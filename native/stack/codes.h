/* From code objects and their instructions to the journal's frames. Needs the session's lock. */
#pragma once

#include "core/reader.h"

/* What is known about one live code object. It is good until the next `codes_find`. */
struct code {
    uintptr_t address;
    uintptr_t instructions;
    uintptr_t line_table;
    uint32_t size;            /* of the instructions, in bytes */
    uint32_t first_traceable; /* a frame before this offset is still being set up */
    uint32_t function;
    uint32_t serial; /* unlike the address, never used again */
    int32_t first_line;
    bool is_initializer;
};

/* While this stays the same, no address has come to mean another code object. */
extern uint32_t code_deaths;

bool codes_open(void);
void codes_close(void);

/* NULL if there is no live code object at `address`. */
const struct code *codes_find(struct reader *reader, uintptr_t address);

/* The journal's frame for an instruction, or NO_RECORD. */
uint32_t codes_frame(struct reader *reader, const struct code *code, uint32_t offset);

/* Watch for code objects dying, so that a new one at the same address is not taken for the old. Needs the GIL. */
void codes_hook(void);
void codes_unhook(void);
