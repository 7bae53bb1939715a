/* The table of the program's threads. Unless it says otherwise, everything here needs the session's lock. */
#pragma once

#include "core/session.h"

enum thread_life { THREAD_UNUSED, THREAD_ALIVE, THREAD_ENDING };

/* It is written under the lock, and the watcher reads it without. */
struct thread {
    int life;
    uint32_t slot;
    os_id id;
    uint32_t role; /* as in its journal record */
    uint16_t record;
    bool predates;           /* it is older than the recording, so nobody saw who started it */
    bool waits_for_recorder; /* so the wait is not charged */

    /* Each of these has one writer, and its definition gives its rules. cpu/lifecycle.c makes them. */
    struct thread_states *states; /* stack/thread_states.h */
    struct sampling *sampling;    /* cpu/activity.h */
    struct wait_state *wait;      /* cpu/activity.h */
    struct sweeping *sweeping;    /* cpu/sweep.h */
    struct polling *polling;      /* cpu/polling.h */
};

/* Each slot has `slot_bytes`, which start with its `struct thread`. */
bool threads_open(size_t slot_bytes);
void threads_close(void);

/* NULL past the last. It needs no lock: slots are never moved, and only the watcher reuses them while it runs. */
struct thread *threads_at(size_t slot);

#define FOR_EACH_THREAD(thread)                                                                                        \
    for (struct thread *thread = threads_at(0); thread; thread = threads_at(thread->slot + 1))

struct thread *threads_find(os_id id);

/* A slot to fill in and then publish, or NULL if there is no room. `threads_find` forgets any other with that id. */
struct thread *threads_reserve(os_id id);
void threads_publish(struct thread *thread);

/* It is no longer charged, but stays listed so that it is not found anew. */
void threads_mark_ending(struct thread *thread);
void threads_remove(struct thread *thread);

extern struct thread_counts { size_t alive, ever; } thread_counts;
