/* CPU samples on a system without timers on CPU time: between its ticks, the watcher goes over the threads that have
 * run, and samples each from outside. All of this is for the watcher, without the session's lock. */
#pragma once

#include "cpu/activity.h"
#include "cpu/tick.h"

#define LONGEST_LAG_NS (15 * MILLISECONDS) /* a thread whose clock stands for longer has no core */

/* Only the watcher uses this. */
struct sweeping {
    int64_t cpu, moved_ns; /* its clock, and when that was last seen to move */
    bool was_running;
    /* Once a tick has opened the question: whether the clock stands for longer than Python's switch interval. */
    enum { PAUSE_BRIEF, PAUSE_LONG, PAUSE_OPEN } pause;
};

/* `cpu_sample`, or a call that does more around it. */
typedef void sample_taker(struct thread *thread, const struct interruption *interruption);

void sweep_open(void);

/* Returns the time until the next sweep. */
int64_t sweep_threads(const struct tick *tick, sample_taker *take_sample);
