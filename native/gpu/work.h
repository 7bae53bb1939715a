/* Charge the device's work to the stack that queued it. CUPTI gives a call and its records one correlation id. */
#pragma once

#include "gpu/abi.h"
#include "journal/journal.h"

/* For the calling thread. It takes the session's lock itself. */
void work_queued(uint32_t correlation, bool is_launch);

/* These need the lock. */
void work_finished(const struct activity *record);
void work_open(void);
void work_close(void);
