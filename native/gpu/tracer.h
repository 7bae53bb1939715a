/* Hold CUPTI, which serves one client at a time, from the program's first context until it ends or wants CUPTI. */
#pragma once

#include "base/base.h"

/* Only the first call of a recording does anything. Returns whether this was it. The device, which may be
 * UNKNOWN_DEVICE, is the one to try CUPTI on. */
bool tracer_attach(int device);

/* Let go for good, because the program's own profiler is starting. */
void tracer_yield(void);

/* Collect the last records and let go. It waits only a few seconds, and is safe in a signal handler. */
void tracer_release(void);

/* Whether nothing has called `tracer_attach` in this recording. */
bool tracer_is_idle(void);

/* For a new recording. */
void tracer_reset(void);

/* In the child of a fork, which has no collector, and cannot use CUDA if its parent did. */
void tracer_forget(void);
