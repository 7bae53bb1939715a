/* What can be read of a thread that goes on running meanwhile. */
#pragma once

#include "stack/thread_states.h"

/* Whether a state has the GIL or, in a free-threaded build, may run Python code. An unreadable one is taken to. */
bool running_has_gil(struct reader *reader, uintptr_t state);

/* As `capture_thread`, for a sample. Needs the session's lock. */
uint32_t running_capture(const struct thread *thread, uintptr_t state);
