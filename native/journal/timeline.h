/* Costs by stack, thread, metric and time bucket. Needs the session's lock. */
#pragma once

#include "journal/journal.h"

struct cost {
    uint32_t stack; /* NO_RECORD drops the cost */
    uint16_t thread;
    uint8_t metric;
    uint8_t flags;
    uint32_t count;
    int64_t weight;
};

/* A time bucket, which can still be found after buckets have merged. */
struct moment {
    uint8_t bucket, generation;
};

void timeline_open(void);
void timeline_close(void);

/* Read the clock. What is added next goes into the bucket of this moment. */
int64_t timeline_advance(void);

/* Take the lock and advance. Returns false as `session_enter` does. */
bool timeline_enter(void);

/* Does nothing while recording is paused. */
void timeline_add(struct cost cost);

/* For a cost that is learnt later than it was caused. Whether recording was paused then is for the caller to know. */
struct moment timeline_moment(void);
void timeline_add_at(struct moment moment, struct cost cost);

/* Record that the bytes alive went from `before` to `after`. */
void timeline_set_level(enum metric metric, uint32_t stack, int64_t before, int64_t after);
