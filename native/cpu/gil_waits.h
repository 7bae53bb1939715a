/* Tell waiting for the GIL from other waiting, where the system does not say what a thread waits on. For the watcher.
 */
#pragma once

#include "cpu/sweep.h"

enum gil_wait { NOT_FOR_GIL, PERHAPS_FOR_GIL, SURELY_FOR_GIL };

/* For a blocked thread, whose frames have just been interned in the tick's walk. Needs the session's lock. */
enum gil_wait gil_waits_judge(const struct thread *thread, const struct tick *tick);

/* At the next look after PERHAPS_FOR_GIL: whether it was. */
bool gil_waits_confirm(const struct thread *thread);
