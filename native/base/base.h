/* Small things that every part uses. All of them are safe in a signal handler. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Assertions cost nothing unless the library is built with -DHEATLINE_DEBUG. */
#ifdef HEATLINE_DEBUG
#include <assert.h>
#define ASSERT(condition) assert(condition)
#else
#define ASSERT(condition) ((void)sizeof(condition))
#endif

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define SLOW_PATH __attribute__((noinline))
#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* For words that threads share without a lock. */
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)
#define PEEK(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)

#define MICROSECONDS INT64_C(1000)
#define MILLISECONDS INT64_C(1000000)
#define SECONDS INT64_C(1000000000)

struct range {
    uintptr_t start, end;
};

static inline bool range_holds(struct range range, uintptr_t address) {
    return address - range.start < range.end - range.start;
}

/* The high bits are the good ones. */
static inline uint64_t scramble(uint64_t word) { return word * UINT64_C(0x9e3779b97f4a7c15); }

static inline uint64_t mix(uint64_t word) {
    word = scramble(word ^ word >> 31);
    word = scramble(word ^ word >> 29);
    return word ^ word >> 32;
}

/* Zeroed memory that does not come from malloc, which a signal may have interrupted; or NULL. These two are all that
 * base/ needs of a system. Its back end defines them, as SAFE calls in the terms of os/os.h. */
void *pages_new(size_t size);
void pages_free(void *pages_or_null, size_t size);
