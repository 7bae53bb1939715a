/* GPU time and memory by stack; docs/gpu.md tells how they are measured. The tracer holds CUPTI, which serves one
 * client at a time, from the program's first context until it ends or wants CUPTI. */
#pragma once

#include "base/base.h"

/* These two need the session's lock. Both strings must stay. */
void tracer_open(const char *run_folder, const char *description);
void tracer_close(void);

void tracer_start(void); /* after the hooks are in, to catch up with a program that is using CUDA already */
void tracer_stop(void);  /* before the journal is closed */

/* Only the first call of a recording does anything. Returns whether this was it. The device, which may be
 * UNKNOWN_DEVICE, is the one to try CUPTI on. */
bool tracer_attach(int device);

/* Let go for good, because the program's own profiler is starting. */
void tracer_yield(void);

/* Collect the last records and let go. It waits only a few seconds, and is safe in a signal handler. */
void tracer_release(void);

/* In the child of a fork, which has no collector, and cannot use CUDA if its parent did. */
void tracer_forget(void);
