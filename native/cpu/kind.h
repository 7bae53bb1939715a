/* Tell Python, native and system time apart. */
#pragma once

#include "core/libraries.h"
#include "cpython/jit.h"
#include "journal/journal.h"
#include "stack/walk.h"

/* Where a thread was interrupted. */
struct position {
    bool at_system_call;
    bool in_eval_loop;
    const struct library *library; /* the one being run or, from inside libc, the one that called it; else NULL */
    bool in_unlisted_code;         /* made at run time, as by Numba */
    bool is_inferred;              /* there were no registers */
    bool is_without_gil;           /* only asked if it is inferred */
    struct jit_place jit;          /* if CPython's JIT is running the innermost frame */
};

/* Learn how this interpreter runs instructions. Needs the GIL, and not the session's lock. */
void kind_prepare(void);

struct position kind_read_position(struct reader *reader, const struct interruption *interruption);

/* The same without registers, from a walk that was just interned. Needs the session's lock. */
struct position kind_infer_position(struct walk *walk, uintptr_t state);

/* The stack of a walk that was just interned, with the line that the JIT's code is really at. Needs the lock. */
uint32_t kind_correct_line(struct walk *walk, uint32_t stack, struct position position);

/* The library that a blocked thread waits for, judging by its stack; NULL if the interpreter made the call. */
const struct library *kind_waiting_library(struct reader *reader, uintptr_t stack_pointer);

/* METRIC_PYTHON or METRIC_NATIVE, for a walk that was just interned. Needs the session's lock. */
enum metric kind_of_user_time(struct walk *walk, struct position position);

/* Learn and ask where threads wait, for a walk that was just interned. Each yes uses up some of what was learnt. Both
 * need the session's lock. */
void kind_note_wait(const struct walk *walk);
bool kind_is_at_wait(struct walk *walk);

/* False for an extension of the standard library, and for NULL. */
bool kind_is_third_party(const struct library *library);
