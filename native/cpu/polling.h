/* What the watcher learns about one thread at each tick: where it waits, and CPU time that no timer sampled. */
#pragma once

#include "cpu/activity.h"
#include "cpu/brief_waits.h"
#include "cpu/tick.h"

/* Once the thread is listed, only the watcher writes this, so it needs no lock. What it writes with STORE is read when
 * the thread ends. */
struct polling {
    int64_t seen_ns, seen_cpu, seen_preempted_ns;
    int64_t unexplained_ns; /* time off the CPU that is neither charged to a wait nor known as preemption */
    int64_t next_look_ns;
    long seen_switches;
    uint32_t seen_samples;
    uint32_t employer_searches;
    int64_t waited_ns;
    uint32_t brief_waits;
    int64_t first_queued_ns; /* apart from known preemption, when the first of those was seen */
    struct wait_claim claim; /* of the first look; written under the lock */
    struct wait_claim debt;  /* what looks at brief waits stood for and could not charge; likewise */
};

/* These two are for the watcher, without the session's lock. `cpu` is the thread's CPU time. */
bool polling_is_due(struct thread *thread, const struct tick *tick);
void polling_look_at(struct thread *thread, struct tick *tick, int64_t cpu);

/* Charge the rest of its waiting to a thread that is ending. Needs the session's lock. */
void polling_finish_thread(struct thread *thread);
