/* What only Linux tells of another thread: its time to the nanosecond, and what it waits for. */
#include <stdlib.h>
#include <string.h>

#include "os/linux/linux.h"

bool os_cpu_clocks_lag(void) { return false; }

int64_t os_cpu_ns(os_id thread) { return clock_ns(thread_clock(thread, CLOCK_EXACT)); }

struct cpu_times os_cpu_times(os_id thread) {
    return thread_times(thread);
}

bool os_thread_wait(pid_t tid, struct thread_activity *activity) {
    /* "running", or the call's number, six arguments, sp and pc; or -1, sp and pc when blocked in a page fault. */
    char text[256], *cursor;
    if (!procfs_read_of_thread(tid, "syscall", text, sizeof text)) return false;
    *activity = (struct thread_activity){.blocked = text[0] != 'r'};
    long number = strtol(text, &cursor, 10);
    if (!activity->blocked || number < 0) return true;
    uintptr_t words[7];
    for (size_t index = 0; index < LENGTH(words); index++) words[index] = strtoul(cursor, &cursor, 16);
    activity->lock = number == SYS_futex ? words[0] : 0;
    activity->stack_pointer = words[6];
    return true;
}

int64_t os_thread_queued_ns(pid_t tid) {
    char text[96]; /* the time on a core, the time in the queue, and the number of turns */
    const char *gap = procfs_read_of_thread(tid, "schedstat", text, sizeof text) ? strchr(text, ' ') : NULL;
    return gap ? strtoll(gap, NULL, 10) : -1;
}
