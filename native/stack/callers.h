/* Tell which part of a pool is calling a wrapped function, cheaply enough to ask at every call.
 *
 * It reads the calling thread's own frames, which are whole during a call from Python. */
#pragma once

#include "base/base.h"

enum caller {
    CALLER_QUEUES = 1,    /* it passes tasks to threads through a `SimpleQueue` */
    CALLER_CONTEXTS = 2,  /* it copies a context for each task, in which a thread then runs that task */
    CALLER_TRANSPORT = 4, /* it sends or receives pickles */
    CALLER_SUBMITS = 8,   /* a process pool's `submit` */
    CALLER_FEEDS = 16,    /* it pickles what such a pool is to send */
    CALLER_RELAYS = 32    /* it passes on tasks or results that are not its own */
};

/* The frame of such a caller among the innermost `depth`, or 0. It must not be called with the session's lock. */
uintptr_t find_caller(enum caller caller, int depth);

/* What a frame of a function holds in a parameter or a local variable, by its number. */
uintptr_t caller_variable(uintptr_t frame, int number);
