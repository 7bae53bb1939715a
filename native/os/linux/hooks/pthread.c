/* Threads starting, and the calls that cannot bear a second thread. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "cpu/watcher.h"
#include "os/hooks/threads.h"
#include "os/linux/hooks/hooks.h"

static void *run_thread(void *block) {
    struct launch launch = launch_begin(block);
    return ((void *(*)(void *))launch.run)(launch.argument);
}

static int hook_pthread_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*run)(void *),
                               void *argument) {
    struct launch *launch = launch_new(run, argument, CALLER, CUPTI_FILE);
    if (!launch) return pthread_create(handle, attributes, run, argument);
    int error = pthread_create(handle, attributes, run_thread, launch);
    if (error) free(launch);
    return error;
}

static int resume_after(bool was_running, int result) {
    int saved_errno = errno;
    if (was_running) watcher_start();
    errno = saved_errno;
    return result;
}

/* The kernel refuses some namespace changes in a process that has a second thread. */
static int hook_unshare(int flags) {
    bool was_running = watcher_stop();
    return resume_after(was_running, unshare(flags));
}

static int hook_setns(int file, int kind) {
    bool was_running = watcher_stop();
    return resume_after(was_running, setns(file, kind));
}

const struct hook thread_hooks[] = {HOOK(pthread_create), HOOK(unshare), HOOK(setns), {0}};
