/* What the files of the macOS back end share. The rest of it is in os/posix/ and os/signal_free/. */
#pragma once

#include <mach/mach.h>

#include "os/posix/posix.h"

#include <libproc.h> /* last, since it defines MIN and MAX unless they are there */

bool read_thread(os_id thread, struct proc_threadinfo *info);

/* Visit a port for each thread, which is released afterwards unless the visit returns true to keep it. */
void each_thread_port(bool (*visit)(os_id thread, thread_act_t port, void *argument), void *argument);

/* Whether the user has asked for threads to be suspended. */
extern bool may_suspend;
