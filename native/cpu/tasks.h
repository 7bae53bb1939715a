/* Await time: where suspended asyncio tasks stand, which no thread's stack shows. */
#pragma once

#include "cpu/tick.h"

/* These two need the GIL. */
void tasks_open(void);
void tasks_close(void);

/* Only the watcher calls this, without the session's lock. */
void tasks_sample(struct tick *tick);
