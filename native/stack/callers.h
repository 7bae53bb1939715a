/* Tell which part of a pool is calling a wrapped function, cheaply enough to ask at every call.
 *
 * It reads the calling thread's own frames, which are whole during a call from Python. */
#pragma once

#include "base/base.h"

enum caller {
    CALLER_QUEUES = 1,     /* it passes tasks to threads through a `SimpleQueue` */
    CALLER_CONTEXTS = 2,   /* it copies a context for each task, in which a thread then runs that task */
    CALLER_TRANSPORT = 4,  /* it sends or receives pickles */
    CALLER_SUBMITS = 8,    /* a process pool's `submit` */
    CALLER_FEEDS = 16,     /* it pickles what such a pool is to send */
    CALLER_RELAYS = 32,    /* it passes on tasks or results that are not its own */
    CALLER_OFFLOADS = 64,  /* a coroutine such as `to_thread`, or a library's that only awaits one */
    CALLER_ASYNCIO = 128,  /* it has asyncio's tasks take their steps */
    CALLER_TRIO = 256,     /* likewise */
    CALLER_THREADING = 512 /* it starts a `Thread`, or is the beginning of one */
};

/* The frame of such a caller among the innermost `depth`, or 0. It must not be called with the session's lock. */
uintptr_t find_caller(enum caller caller, int depth);

bool is_caller(uintptr_t frame, enum caller caller);

/* That of a coroutine that has not started; 0 for any other object, and for NULL. */
uintptr_t coroutine_frame(void *coroutine);

/* The frame that called this one, or 0. */
uintptr_t outer_frame(uintptr_t frame);

/* What a frame of a function holds in a parameter or a local variable, by its number. */
uintptr_t caller_variable(uintptr_t frame, int number);
