/* Threads coming and going. Unless it says otherwise, everything here needs the session's lock. */
#pragma once

#include "core/threads.h"
#include "journal/journal.h"

/* Threads beyond the journal's room for them share this record. */
#define SHARED_THREAD_RECORD 0

/* Lists the threads that exist. Call it on a Python thread. */
bool lifecycle_open(void);
void lifecycle_close(void);

/* The process ends without its exit handlers, or tries to become another program. Both take the lock themselves. */
void lifecycle_before_exit(void);
void lifecycle_before_exec(const char *program);

/* The calling thread, or NULL if there is no room for it. */
struct thread *own_thread(void);

/* The calling thread works for the recorder: from now on its time and memory are not charged. */
void mark_profiler_thread(void);

/* The first thing that a new thread does. It takes the lock itself. */
void lifecycle_begin_own(enum thread_role role, bool is_profiler_thread);

/* List a thread that no hook saw start, unless it is known. */
void lifecycle_add_found(os_id id);

/* A thread that is older than the recording has turned out to be one of Python's. */
void lifecycle_recognise(struct thread *thread);

/* Charge what is left. Once the system has let go of the thread, `threads_remove` frees its slot. */
void lifecycle_end(struct thread *thread);
