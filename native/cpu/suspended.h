/* The tasks and greenlets that are suspended, and their await time. The list has a lock of its own, which is taken at
 * every step of a task. Call these without the session's lock. */
#pragma once

#include "cpu/tick.h"

void suspended_open(void);
void suspended_close(void);

/* The calling thread has suspended a task. `delegate`, if it is not 0, was listed during this step, and turned out to
 * be no task of its own: this one drives it, through an object that cannot be seen through. */
void suspended_add_task(uintptr_t coroutine, uintptr_t delegate);

/* The calling thread's greenlet is about to be suspended, in `frame`. If nobody will see it resume, it counts only
 * while `holder` points to that frame's object; else `holder` is 0. */
void suspended_add_greenlet(uintptr_t frame, uintptr_t holder);

/* A coroutine or a frame. It is cheap for one that is not listed. */
void suspended_remove(uintptr_t key);

/* With many tasks the list is not in the cache. It can be fetched while the task takes its step. */
void suspended_prefetch(uintptr_t coroutine);

/* The calling thread is ending, and so its greenlets will never resume. */
void suspended_end_thread(void);

/* For the watcher. */
void suspended_sample(struct tick *tick);
