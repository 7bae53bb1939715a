/* What the back ends of Linux and macOS share, beside the calls of os/os.h that this folder defines. */
#pragma once

#include <time.h>
#include <unistd.h>

#include "os/os.h"

/* Returns -1 if the clock is gone, as a finished thread's is. */
static inline int64_t clock_ns(clockid_t clock) {
    struct timespec time;
    return clock_gettime(clock, &time) ? -1 : time.tv_sec * SECONDS + time.tv_nsec;
}

static inline struct timespec timespec_of(int64_t ns) { return (struct timespec){ns / SECONDS, ns % SECONDS}; }

struct rusage;
int64_t cpu_ns_in(const struct rusage *usage);

/* Zeroed pages, or NULL. */
void *map_anonymous(size_t size, int flags);

/* A part of a file, writable and not inherited by a fork; or NULL. */
void *map_file(int file, size_t offset, size_t size);

/* Each system defines this. It is SAFE. */
void os_keep_from_forks(void *mapping, size_t size);
