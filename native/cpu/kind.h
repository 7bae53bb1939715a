/* Tell Python, native and system time apart. */
#pragma once

#include "core/libraries.h"
#include "journal/journal.h"
#include "stack/walk.h"

/* Where a thread was interrupted. */
struct position {
    bool at_system_call;
    bool in_eval_loop;
    const struct library *library; /* the one being run or, from inside libc, the one that called it; else NULL */
    bool in_unlisted_code;         /* made at run time, as by Numba */
};

struct position kind_read_position(struct reader *reader, const struct interruption *interruption);

/* The library that called into libc, judging by the stack; NULL if it was the interpreter. */
const struct library *kind_calling_library(struct reader *reader, uintptr_t stack_pointer);

/* METRIC_PYTHON or METRIC_NATIVE, for a walk that was just interned. Needs the session's lock. */
enum metric kind_of_user_time(struct walk *walk, struct position position);
