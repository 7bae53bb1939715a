#include "os/linux/linux.h"

int64_t os_tick_ns(void) {
    static int64_t tick_ns; /* asked only once, before the program can have forbidden the call */
    struct timespec resolution;
    if (!tick_ns) tick_ns = clock_getres(CLOCK_MONOTONIC_COARSE, &resolution) ? -1 : resolution.tv_nsec;
    return tick_ns;
}
