/* The program's threads. Unless it says otherwise, everything here needs the session's lock. */
#pragma once

#include "cpython/walk.h"
#include "hooks/got.h"
#include "journal/format.h"

/* Threads beyond the journal's room for them share this record. */
#define SHARED_THREAD_RECORD 0

enum thread_life { THREAD_UNUSED, THREAD_ALIVE, THREAD_ENDING };

struct cpu_clocks {
    int64_t exact;
    int64_t ticked_user, ticked_total; /* counted at the kernel's ticks, which tell user from system time */
};

struct thread {
    /* The watcher reads these without the lock. */
    int life;
    uint32_t slot;
    pid_t tid;
    uint32_t role;
    uint16_t record;
    bool waits_for_recorder; /* so the wait is not charged */

    struct sampling {
        int timer; /* -1 if it has none */
        int64_t interval_ns;
        bool armed;
        bool blocks_signal;
        struct cpu_clocks charged; /* how far its CPU time is in the journal */
        int64_t rest_until;        /* CPU time before which ticks are skipped, after a costly sample */
        int64_t taken_ns;
        int64_t preempted_ns; /* in all, of the time between samples in which it never blocked */
        long page_faults, voluntary_switches;
        uint32_t count;
        uint32_t stack;
        uint8_t metric;
        bool in_library;
        uint32_t library_stack; /* of its latest sample in a library */
        int64_t library_ns;
    } sampling;

    /* Written by the watcher, under the lock. */
    struct block_state {
        bool blocked, on_futex, in_library;
        uint8_t metric;
        uint32_t stack;
        int64_t since_ns;
        int64_t withheld_ns;         /* of the tick that found it, the part before this wait can have begun */
        int64_t still_ns, still_cpu; /* when a later look last found it not to have moved; else 0 */
    } block;

    /* The watcher's own. */
    struct watch {
        uintptr_t thread_state; /* the one that it runs in, which may be a sub-interpreter's */
        uintptr_t main_state;   /* the one in the main interpreter */
        bool predates; /* it is older than the recording, so nobody saw who started it */
        int64_t seen_ns, seen_cpu, seen_preempted_ns;
        int64_t unexplained_ns; /* time off the CPU that is neither charged to a wait nor known as preemption */
        int64_t next_look_ns;
        long seen_switches;
        uint32_t seen_samples, coarse_samples;
    } watch;
};

extern const struct hook thread_hooks[];

/* Lists the threads that exist. Call it on a Python thread. */
bool threads_open(void);
void threads_close(void);

/* The calling thread, or NULL if there is no room for it. */
struct thread *threads_own(void);

/* The stack of the calling thread, which `threads_own` gave. */
uint32_t threads_capture_own(const struct thread *thread, enum read_method method, enum stack_use use);

/* NULL past the last. It needs no lock: slots are never moved, and only the watcher reuses them while it runs. */
struct thread *threads_at(size_t slot);

#define FOR_EACH_THREAD(thread)                                                                                        \
    for (struct thread *thread = threads_at(0); thread; thread = threads_at(thread->slot + 1))

/* List a thread that was seen in /proc, unless it is known. */
void threads_add_found(pid_t tid);

/* A thread that is older than the recording has turned out to be one of Python's. */
void threads_recognise(struct thread *thread);

/* The calling thread works for the recorder: from now on its time and memory are not charged, nor is it found anew. */
void threads_leave_out_own(void);

/* The kernel has let go of this thread. */
void threads_retire(struct thread *thread);

size_t threads_alive(void);

/* How many threads have ever been listed. */
size_t threads_ever(void);
