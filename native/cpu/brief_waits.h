/* The waiting of threads that live for about a tick or less. Needs the session's lock.
 *
 * A tick that finds a new thread blocked stands for all the time since the last tick, though that thread is younger. So
 * the wait has a claim to more than it can be charged at once. Claims are a fair sample of what the ticks miss, and the
 * time that a thread spent off the CPU, which is known exactly at its end, is shared out by them. */
#pragma once

#include "journal/timeline.h"

struct wait_claim {
    uint32_t stack;
    uint8_t metric;
    int64_t tick_ns; /* 0 if there is no claim */
    int64_t owed_ns;
};

/* A thread has ended with `uncharged_ns` off the CPU. Its own claim comes first, and the rest goes to those of others.
 */
void brief_waits_settle(uint16_t thread_record, struct wait_claim own, int64_t uncharged_ns);
