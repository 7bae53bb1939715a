/* Follow work from the line that hands it over to the thread or process that does it. See journal/origins.h. */
#pragma once

#include "base/base.h"

/* These two need the session's lock. */
void handover_open(const char *folder);
void handover_close(void);

/* It needs the GIL, and not the session's lock. */
void handover_hook(void);
void handover_unhook(void);

/* For the interpreter's call that starts a thread. The new thread passes the result to `handover_begin_thread`. */
uint64_t handover_start_thread(void);
void handover_begin_thread(uint64_t start);
