/* The program's calls to CUDA, as CUPTI shows them: on the calling thread, once on the way in and once on the way out.
 * The GIL is never taken. */
#pragma once

#include "base/base.h"
#include "gpu/abi.h"

call_observer calls_observe;

/* The collector and CUPTI's worker are profiler threads, so their CPU time and memory are not the program's. Mark the
 * calling thread as such, unless it is one of the program's. It takes the session's lock itself. */
void calls_mark_if_profiler_thread(void);

/* Whether any thread has queued work since this was last asked. */
bool calls_queued_more(void);
