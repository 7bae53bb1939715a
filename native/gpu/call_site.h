/* The stack, thread and flags to charge for the calling thread's call to CUDA. Needs the session's lock.
 *
 * Autograd and XLA call CUDA from threads of their own. Those work for the Python thread that last launched a kernel,
 * so its stack is put below theirs, and the cost is marked as inferred. */
#pragma once

#include "journal/timeline.h"

void call_site_open(void);

struct cost call_site(void);
struct cost call_site_of_launch(void);

/* The stack is NO_RECORD if a library's thread waited while the Python thread went on. */
struct cost call_site_of_wait(void);
