/* Which of the interpreter's thread states belong to which thread. */
#pragma once

#include "core/threads.h"
#include "stack/walk.h"

/* Only the watcher writes the states, without the session's lock. Others read them with LOAD. Each may be 0. */
struct thread_states {
    uintptr_t current; /* the one that it runs in, which may be a sub-interpreter's */
    uintptr_t main;    /* the one in the main interpreter */
    uint32_t origin;   /* of the work that it is doing; the thread itself writes this, under the lock */
};

/* For the watcher. Look at the states that are new since the last call, and at those of sub-interpreters. */
void thread_states_match(struct reader *reader);

/* Make the next call look at all of them. */
void thread_states_forget(void);

/* The stack of a thread that is running in `state`. The thread is NULL if it is not listed. Needs the lock. */
static inline uint32_t capture_thread(const struct thread *thread, uintptr_t state, enum read_method method,
                                      enum stack_use use) {
    if (!thread) return capture_stack(state, 0, method, use);
    return capture_stack_on(thread->states->origin, state, LOAD(thread->states->main), method, use);
}
