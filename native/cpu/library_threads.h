/* Threads that libraries such as BLAS, OpenMP and Polars run for themselves have no Python stack. Their costs go to
 * the line that is waiting for them, marked as inferred. Needs the session's lock. */
#pragma once

#include "cpu/activity.h"

/* The stack to charge for such a thread's CPU time, by what the others were last seen to do. */
uint32_t library_threads_stack(void);

/* The same for some time of one. A line in that thread's own library comes first, and several of those take turns. */
uint32_t library_threads_stack_for(const struct thread *worker, int64_t cpu_ns);

/* The same for an allocation, a copy or a launch. It reads the stack afresh, into `shared_walk`. */
uint32_t library_threads_stack_now(void);
