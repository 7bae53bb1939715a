/* Hooks for Python's own allocator. All of these calls need the GIL. */
#pragma once

#include "cpython/interpreter.h"

bool python_allocators_hook(void); /* returns whether it is pymalloc */
void python_allocators_unhook(void);

struct raw_allocator {
    struct python_allocator original;
    bool is_malloc; /* with nothing in between */
};

/* For a back end that cannot hook malloc, after the first call. It fills in `raw` before the wrapper is first called.
 */
void python_allocators_hook_raw(struct python_allocator wrapper, struct raw_allocator *raw);
void python_allocators_unhook_raw(void);

/* Evaluate a call to a wrapped allocator with one of the thread's flags raised. */
#define WITH(flag, call)                                                                                               \
    ({                                                                                                                 \
        local.flag++;                                                                                                  \
        void *result = (call);                                                                                         \
        local.flag--;                                                                                                  \
        result;                                                                                                        \
    })
