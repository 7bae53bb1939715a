#include "memory/copies.h"

#include "memory/caller.h"

/* Copying can run at tens of gigabytes a second, so the interval follows the rate: fine for a program that copies
 * little, and at most about two thousand samples a second for one that does nothing else. */
#define LONGEST_INTERVAL (16 * 1024 * 1024)
#define SAMPLES_PER_DOUBLING 512 /* of the shortest interval, which so stays a small part of all that was copied */
#define MOST_DOUBLINGS 3
#define TOO_SOON_NS (500 * MICROSECONDS)
#define TOO_LATE_NS (2 * MILLISECONDS)

static uint64_t samples_taken;

void copies_open(void) { STORE(samples_taken, 0); }

static uint32_t next_interval(uint32_t interval) {
    uint32_t shortest = SHORTEST_COPY_INTERVAL << MIN(PEEK(samples_taken) / SAMPLES_PER_DOUBLING, MOST_DOUBLINGS);
    int64_t now = os_now_ns(), since = now - local.last_copy_sample_ns;
    local.last_copy_sample_ns = now;
    if (since < TOO_SOON_NS) interval *= 2;
    for (; since > TOO_LATE_NS && interval > shortest; since /= 2) interval /= 2;
    return MIN(MAX(interval, shortest), LONGEST_INTERVAL);
}

void *copy_record(void *target, size_t size) {
    bool exact = copy_is_large(size);
    uint32_t interval = next_interval(local.copies.interval);
    int64_t weight = exact ? (int64_t)size : sampler_weigh(&local.copies, interval);
    if (exact && interval > local.copies.interval) {
        /* Large copies do not advance the sampler, so start it afresh to let the interval outgrow them. */
        local.copies = (struct sampler){.countdown = -1};
        sampler_weigh(&local.copies, interval);
    }
    if (weight && enter_for_memory()) {
        charge_caller(METRIC_COPY, weight, exact);
        STORE(samples_taken, samples_taken + !is_paused());
        session_leave();
    }
    return target;
}
