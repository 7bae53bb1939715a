/* Small things that every part uses. All of them are safe in a signal handler. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef SYS_close_range /* newer than the oldest headers that this builds with */
#define SYS_close_range 436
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

/* Returns -1 if the clock is gone, as a finished thread's is. */
static inline int64_t clock_ns(clockid_t clock) {
    struct timespec time;
    return clock_gettime(clock, &time) ? -1 : time.tv_sec * SECONDS + time.tv_nsec;
}

static inline int64_t now_ns(void) { return clock_ns(CLOCK_MONOTONIC); }

static inline void nap(void) { nanosleep(&(struct timespec){0, MILLISECONDS}, NULL); }

static inline pid_t current_tid(void) { return (pid_t)syscall(SYS_gettid); }

/* The high bits are the good ones. */
static inline uint64_t scramble(uint64_t word) { return word * UINT64_C(0x9e3779b97f4a7c15); }

static inline uint64_t mix(uint64_t word) {
    word = scramble(word ^ word >> 31);
    word = scramble(word ^ word >> 29);
    return word ^ word >> 32;
}

/* Zeroed memory that does not come from malloc, which a signal may have interrupted. */
static inline void *pages_new(size_t size) {
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

static inline void pages_free(void *pages, size_t size) {
    if (pages) munmap(pages, size);
}
