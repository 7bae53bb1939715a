#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

#include "os/linux/linux.h"

#define PTHREAD_BYTES 1024
#define UNSHARE_FIRST 2 /* CLOSE_RANGE_UNSHARE */
#define EXIT_TIMEOUT_NS (100 * MILLISECONDS)

os_id os_thread_id(void) { return (os_id)syscall(SYS_gettid); }

bool os_is_main_thread(os_id thread) { return thread == getpid(); }

int64_t os_cpu_ns(os_id thread) { return clock_ns(thread_clock(thread, CLOCK_EXACT)); }

struct cpu_times os_cpu_times(os_id thread) {
    return (struct cpu_times){os_cpu_ns(thread), clock_ns(thread_clock(thread, CLOCK_TICKED_USER)),
                              clock_ns(thread_clock(thread, CLOCK_TICKED_TOTAL))};
}

/* glibc keeps a thread's id in what its pthread_t points to, at the same place as in this thread's. */
const os_id *os_thread_id_place(uintptr_t ident) {
    os_id own_id = os_thread_id(), *own = (os_id *)pthread_self();
    for (size_t index = 0; index < PTHREAD_BYTES / sizeof *own; index++)
        if (own[index] == own_id) return (const os_id *)(ident + index * sizeof *own);
    return NULL;
}

bool os_thread_start(void *(*run)(void *), void *argument, size_t stack_bytes, uintptr_t *handle) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (stack_bytes) pthread_attr_setstacksize(&attributes, stack_bytes);
    /* It inherits the mask, so none of the program's signals can be delivered to it. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool started = pthread_create(&thread, &attributes, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    if (started && handle) *handle = thread;
    if (started && !handle) pthread_detach(thread);
    return started;
}

void os_thread_join(uintptr_t handle, const os_id *id) {
    pthread_join(handle, NULL);
    /* The join returns a moment before the kernel takes the thread off its list. */
    int64_t deadline = os_now_ns() + EXIT_TIMEOUT_NS;
    while (syscall(SYS_tgkill, getpid(), *id, 0) == 0 && os_now_ns() < deadline) sched_yield();
}

bool os_thread_isolate(void) {
    prctl(PR_SET_NAME, "heatline", 0, 0, 0);
    /* With a descriptor table of its own, the files that it opens cannot take a number that the program expects. */
    if (syscall(SYS_close_range, 0U, ~0U, UNSHARE_FIRST) != 0) return false;
    procfs_hold();
    return true;
}
