/* What can be read of a thread that goes on running meanwhile. */
#pragma once

#include "core/libraries.h"
#include "cpython/bytecode.h"
#include "stack/thread_states.h"

/* Whether a state has the GIL or, in a free-threaded build, may run Python code. An unreadable one is taken to. */
bool running_has_gil(struct reader *reader, uintptr_t state);

/* For the watcher, without the lock: copy the top frame now, for the next `running_capture`. */
void running_glimpse(uintptr_t state);

/* As `capture_thread`, for a sample. Needs the session's lock. */
uint32_t running_capture(const struct thread *thread, uintptr_t state);

/* For a walk of a thread that was just interned: the library whose function the innermost instruction calls, or whose
 * object it operates on; else NULL. Needs the lock. */
const struct library *running_library(struct walk *walk);

/* Likewise, whether it calls a C function with one of these names. The list ends with NULL. */
bool running_calls_one_of(struct walk *walk, const char *const *names);
