/* Where malloc is not hooked, a library's memory shows only as page faults. If those are a small part of the time, as
 * with a slow leak, the line that a sample finds is seldom the one that made them. So while memory grows that nothing
 * explains, the watcher waits briefly for the next fault, and looks at the threads in that very moment. */
#pragma once

#include "base/base.h"

/* For the watcher, without the session's lock. It adds to memory/touches.h, and returns whether it found any. */
bool fault_watch_run(void);
