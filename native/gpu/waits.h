/* Host time in calls that wait for the device.
 *
 * A free waits only if the device is busy, and an asynchronous copy only if it has pageable memory at one end. Both can
 * also be slow for reasons of their own. So a slow one is kept, and the records of work tell later how long it waited.
 */
#pragma once

#include "gpu/operation.h"

/* These two are for the calling thread at the end of a call, and take the session's lock themselves. */
void waits_add(int64_t duration_ns);
void waits_consider(int64_t duration_ns, uint32_t correlation, void *context, bool is_free);

/* These need the lock. The operation must be timed. */
void waits_open(void);
void waits_explain(const struct operation *operation);
