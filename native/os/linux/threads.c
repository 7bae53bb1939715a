#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

#include "os/linux/linux.h"

#define UNSHARE_FIRST 2 /* CLOSE_RANGE_UNSHARE */
#define EXIT_TIMEOUT_NS (100 * MILLISECONDS)

os_id os_thread_id(void) { return (os_id)syscall(SYS_gettid); }

bool os_is_main_thread(os_id thread) { return thread == getpid(); }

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
