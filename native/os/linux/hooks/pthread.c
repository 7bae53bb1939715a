/* Threads starting and ending, and the calls that cannot bear a second thread. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "core/libraries.h"
#include "cpu/handover.h"
#include "cpu/lifecycle.h"
#include "cpu/watcher.h"
#include "os/linux/hooks/hooks.h"

static pthread_key_t exit_key;

static void on_thread_exit(void *unused) {
    (void)unused;
    watcher_note_thread_exit();
}

static void create_exit_key(void) { pthread_key_create(&exit_key, on_thread_exit); }

void os_notice_own_exit(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_exit_key);
    pthread_setspecific(exit_key, &exit_key);
}

struct launch {
    void *(*run)(void *);
    void *argument;
    enum thread_role role;
    bool is_cuptis;
    uint64_t start;
};

static void *run_thread(void *data) {
    struct launch launch = *(struct launch *)data;
    free(data);
    pthread_setspecific(exit_key, &exit_key);
    lifecycle_begin_own(launch.role, launch.is_cuptis);
    handover_begin_thread(launch.start);
    return launch.run(launch.argument);
}

static int hook_pthread_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*run)(void *),
                               void *argument) {
    struct launch *launch = malloc(sizeof *launch);
    if (!launch) return pthread_create(handle, attributes, run, argument);
    const struct library *caller = libraries_find((uintptr_t)__builtin_return_address(0));
    enum thread_role role = caller && caller->kind == LIBRARY_INTERPRETER ? ROLE_PYTHON : ROLE_LIBRARY;
    uint64_t start = role == ROLE_PYTHON ? handover_start_thread() : 0;
    *launch = (struct launch){run, argument, role, caller && strstr(caller->path, CUPTI_FILE), start};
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
