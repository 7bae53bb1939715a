#include "memory/copies.h"

#include <string.h>

#include "base/pause.h"
#include "base/session.h"
#include "memory/origin.h"

/* Copying can run at tens of gigabytes a second, so the interval follows the rate: fine for a program that copies
 * little, and at most about two thousand samples a second for one that does nothing else. */
#define SHORTEST_INTERVAL (256 * 1024)
#define LONGEST_INTERVAL (16 * 1024 * 1024)
#define SAMPLES_PER_DOUBLING 512 /* of the shortest interval, which so stays a small part of all that was copied */
#define MOST_DOUBLINGS 3
#define LONGEST_TINY 16
#define TOO_SOON_NS (500 * MICROSECONDS)
#define TOO_LATE_NS (2 * MILLISECONDS)

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room);
void *__memmove_chk(void *to, const void *from, size_t size, size_t room);

static uint64_t samples_taken;

void copies_open(void) { STORE(samples_taken, 0); }

static uint32_t next_interval(uint32_t interval) {
    uint32_t shortest = SHORTEST_INTERVAL << MIN(PEEK(samples_taken) / SAMPLES_PER_DOUBLING, MOST_DOUBLINGS);
    int64_t now = now_ns(), since = now - local.last_copy_sample_ns;
    local.last_copy_sample_ns = now;
    if (since < TOO_SOON_NS) interval *= 2;
    for (; since > TOO_LATE_NS && interval > shortest; since /= 2) interval /= 2;
    return MIN(MAX(interval, shortest), LONGEST_INTERVAL);
}

static inline bool is_large(size_t size) {
    return UNLIKELY(size >= SHORTEST_INTERVAL) && size >= local.copies.interval;
}

static inline bool is_picked(size_t size) { return is_large(size) || sampler_hit(&local.copies, size); }

static SLOW_PATH void *record(void *result, size_t size) {
    bool exact = is_large(size);
    uint32_t interval = next_interval(local.copies.interval);
    int64_t weight = exact ? (int64_t)size : sampler_weigh(&local.copies, interval);
    if (exact && interval > local.copies.interval) {
        /* Large copies do not advance the sampler, so start it afresh to let the interval outgrow them. */
        local.copies = (struct sampler){.countdown = -1};
        sampler_weigh(&local.copies, interval);
    }
    if (weight && PEEK(session.with_memory) && session_enter()) {
        timeline_advance();
        struct cost cost = origin_of_call(exact);
        cost.metric = METRIC_COPY;
        cost.weight = weight;
        timeline_add(cost);
        STORE(samples_taken, samples_taken + !is_paused());
        session_leave();
    }
    return result;
}

/* Both ends are read before either is written, so the ranges may overlap. */
#define MOVE_ENDS(type, to, from, size)                                                                                \
    do {                                                                                                               \
        type first, last;                                                                                              \
        __builtin_memcpy(&first, from, sizeof first);                                                                  \
        __builtin_memcpy(&last, (const char *)from + size - sizeof last, sizeof last);                                 \
        __builtin_memcpy(to, &first, sizeof first);                                                                    \
        __builtin_memcpy((char *)to + size - sizeof last, &last, sizeof last);                                         \
    } while (0)

/* Most copies are of a few bytes, and take less time than the jumps on to libc would. */
static inline void *move_tiny(void *to, const void *from, size_t size) {
    if (size >= 8)
        MOVE_ENDS(uint64_t, to, from, size);
    else if (size >= 4)
        MOVE_ENDS(uint32_t, to, from, size);
    else if (size >= 2)
        MOVE_ENDS(uint16_t, to, from, size);
    else if (size)
        *(char *)to = *(const char *)from;
    return to;
}

/* The slow paths are functions of their own, so that the fast ones save no registers. */
#define DEFINE_HOOK(name)                                                                                              \
    static SLOW_PATH void *record_##name(void *to, const void *from, size_t size) {                                    \
        return name(record(to, size), from, size);                                                                     \
    }                                                                                                                  \
    static void *hook_##name(void *to, const void *from, size_t size) {                                                \
        if (UNLIKELY(is_picked(size))) return record_##name(to, from, size);                                           \
        return size <= LONGEST_TINY ? move_tiny(to, from, size) : name(to, from, size);                                \
    }

DEFINE_HOOK(memcpy)
DEFINE_HOOK(memmove)

static void *hook_checked_memcpy(void *to, const void *from, size_t size, size_t room) {
    return __memcpy_chk(is_picked(size) ? record(to, size) : to, from, size, room);
}

static void *hook_checked_memmove(void *to, const void *from, size_t size, size_t room) {
    return __memmove_chk(is_picked(size) ? record(to, size) : to, from, size, room);
}

const struct hook copy_hooks[] = {
    {"memcpy", hook_memcpy, NULL},
    {"memmove", hook_memmove, NULL},
    {"__memcpy_chk", hook_checked_memcpy, NULL},
    {"__memmove_chk", hook_checked_memmove, NULL},
    {NULL, NULL, NULL},
};
