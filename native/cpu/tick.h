/* One round of the watcher's, and the sleep until the next. Each stands for the time since the last, so no rate is
 * biased. */
#pragma once

#include "stack/walk.h"

struct tick {
    struct walk *walk;
    enum read_method method;
    bool can_read_stacks;
    bool sees_waits;
    int64_t now_ns;
    int64_t length_ns;
    int64_t worth_ns; /* what the first in a child stands for, whatever its length; else 0 */
    size_t thread_count;

    /* What the looks at the threads found. */
    bool is_eventful;       /* a thread blocked or woke, or tasks may have moved on */
    bool is_memory_growing; /* or shrinking, and fast */
    bool has_runner;
    int64_t ran_ns;
};

/* Sleeps vary at random, so that they cannot fall into step with the program's own timers. */
int64_t tick_around(int64_t mean_ns);

/* The sleep after `tick`, which took `cost_ns` of the watcher's CPU time. */
int64_t tick_next_sleep(const struct tick *tick, int64_t cost_ns);

/* Start afresh, for a new recording. Returns the first sleep.
 *
 * Many child processes live for less than a tick. So there the first comes at any moment, as if ticks had always been
 * going on, and stands for a whole one: the children that it finds blocked are a fair sample of all. */
int64_t tick_first_sleep(struct tick *tick, bool is_child);
