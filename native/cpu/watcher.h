/* The recorder's one thread. It sees what CPU timers cannot: waiting, suspended tasks and libraries' own threads.
 * Where there are no timers, it also takes the CPU samples. It interrupts no blocking call.
 * Call these without the session's lock. */
#pragma once

#include "cpu/sweep.h"

/* Have a part that stands above this one take its own look at the end of each tick, and the samples of the sweeps.
 * Call it before a start. */
void watcher_extend(void (*look)(struct tick *tick), sample_taker *take_sample);

void watcher_start(void);

/* Returns once the system no longer counts the thread; false if it was not running. */
bool watcher_stop(void);

bool watcher_is_running(void);

/* In the child of a fork, where the thread is gone. */
void watcher_forget(void);

void watcher_look_for_threads(void);

/* The last thing that one of the program's threads does. */
void watcher_note_thread_exit(void);

/* The metrics that the watcher can measure here, a bit for each. */
uint32_t watcher_metrics(void);
