/* The kernel's own counts for this process. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "os/linux/linux.h"

int64_t os_process_cpu_ns(void) { return clock_ns(CLOCK_PROCESS_CPUTIME_ID); }

int64_t cpu_ns_in(const struct rusage *usage) {
    return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * SECONDS +
           (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * MICROSECONDS;
}

int64_t os_children_cpu_ns(void) {
    struct rusage usage;
    return getrusage(RUSAGE_CHILDREN, &usage) ? -1 : cpu_ns_in(&usage);
}

int64_t os_tick_ns(void) {
    static int64_t tick_ns; /* asked only once, before the program can have forbidden the call */
    struct timespec resolution;
    if (!tick_ns) tick_ns = clock_getres(CLOCK_MONOTONIC_COARSE, &resolution) ? -1 : resolution.tv_nsec;
    return tick_ns;
}

/* Not from getrusage, whose figure survives an exec and so may be that of the program that started this one. */
int64_t os_resident_peak(void) {
    static const char field[] = "\nVmHWM:";
    char text[2048];
    int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (file < 0) return -1;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[MAX(length, 0)] = 0;
    const char *line = strstr(text, field);
    return line ? strtoll(line + strlen(field), NULL, 10) << 10 : -1;
}
