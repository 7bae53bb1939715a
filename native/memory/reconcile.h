/* Keep the account of resident memory equal to the system's figure.
 *
 * Growth is looked for in the regions first, where it has an address. What is left over is the remainder. */
#pragma once

#include "cpu/tick.h"

/* These two need the session's lock. */
void reconcile_open(void);
void reconcile_at_end(void);

/* These take it themselves. */
void reconcile_at_tick(struct tick *tick);
void reconcile_before_exit(void); /* for a process that is about to end without stopping the recording */
