/* CPU time: a timer on each Python thread's own CPU clock, and the handler that takes its samples.
 * Unless it says otherwise, everything here needs the session's lock. */
#pragma once

#include <signal.h>

#include "journal/timeline.h"
#include "time/threads.h"

/* These two need no lock. They give -1 for a thread that is gone. */
int64_t cpu_read_exact_clock(pid_t tid);
struct cpu_clocks cpu_read_clocks(pid_t tid);

/* Whether threads can have timers here. */
bool cpu_can_time_threads(void);

void cpu_open(void);

/* Start the count of samples by which the rate falls. Forked children share it, so that a pool is as cheap to record
 * as one process. Call it before a session begins. */
void cpu_count_afresh(void);

/* The CPU time between samples, or 0 for the default. Set it before a session begins. */
void cpu_set_interval(int milliseconds);

/* The interval at present. Needs no lock. */
int64_t cpu_interval_ns(void);

/* Start or stop the thread's timer. A thread without a running timer is sampled by the watcher. */
void cpu_sample_thread(struct thread *thread);
void cpu_pause_thread(struct thread *thread);

/* Charge the thread's CPU time since its last sample; the part that the kernel spent becomes system time. */
void cpu_charge(struct thread *thread, struct cost cost);

/* Charge what is left, and delete the timer. */
void cpu_finish_thread(struct thread *thread);

/* From the signal handler, without the lock. Returns false if the signal is not from one of these timers. */
bool cpu_handle_signal(const siginfo_t *info, const ucontext_t *context);
