/* CPU time: what a sample of a thread means, and when the next is due.
 *
 * No call assumes that it runs on the thread that it is about, reads that thread's own storage, or calls malloc. So a
 * back end may sample in a signal handler, or from another thread. Unless it says otherwise, each needs the lock. */
#pragma once

#include "cpu/activity.h"
#include "stack/walk.h"

/* Start the count of samples by which the default rate falls. Forked children share it, so that a pool is as cheap to
 * record as one process. Call it before a session begins, without the lock. */
void cpu_count_afresh(void);

void cpu_open(int interval_ms_or_0);

/* The interval at present. Needs no lock. */
int64_t cpu_interval_ns(void);

/* Ask this before `cpu_sample`. It is false for a while after a costly sample. */
bool cpu_wants_sample(const struct thread *thread);

/* Charge the thread's CPU time since its last sample. If there are registers, it must stay stopped until this returns.
 */
void cpu_sample(struct thread *thread, const struct interruption *interruption);

/* The same for a thread that could not be stopped, from the frames that the watcher read, or NULL. */
void cpu_sample_coarsely(struct thread *thread, struct walk *walk);

/* A thread without a running timer is sampled coarsely. */
void cpu_stop_timer(struct thread *thread);
void cpu_set_blocks_samples(struct thread *thread, bool blocks);

/* Charge its CPU time since its last sample to that sample's stack. */
void cpu_charge_rest(struct thread *thread);

/* All that the watcher has used so far. Needs no lock. */
void cpu_note_watchers_time(int64_t cpu_ns);

/* Charge what is left, and delete the timer. */
void cpu_finish_thread(struct thread *thread);

/* The calling thread has worked for the recorder since its clock showed this. What no sample has taken of that time is
 * charged to no line. It takes the lock itself. */
void cpu_disown_since(int64_t cpu_ns);
