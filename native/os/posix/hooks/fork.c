/* From 3.12, `os.fork()` warns if the process has other threads, and the watcher would count as one. So it stops
 * before a fork. Python counts the threads after its own after-fork callbacks, which leaves only a pending call to
 * start the watcher again. The agent makes this callback the last, so that no Python code runs that call too soon.
 *
 * The callbacks are built-in functions. Python code here would be seen by tracers, and would swallow the exception of
 * a signal handler that ran in it; and a call through ctypes runs the program's audit hooks. */
#include <pthread.h>

#include "cpu/attribution.h"
#include "cpu/watcher.h"
#include "cpython/interpreter.h"
#include "os/posix/hooks/hooks.h"
#include "recorder.h"

static bool watcher_paused; /* only the main thread changes it */

static void in_child(void) {
    recorder_abandon_parent();
    watcher_paused = false;
}

static void register_once(void) { pthread_atfork(NULL, NULL, in_child); }

void fork_register_handlers(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_once);
}

static int resume_watcher(void *unused) {
    (void)unused;
    if (!watcher_paused) return 0;
    int64_t cpu_ns = os_cpu_ns(os_thread_id());
    watcher_start();
    watcher_paused = false;
    cpu_disown_since(cpu_ns);
    return 0;
}

/* A fork from another thread gets the warning anyway, and pending calls run only on the main one. */
static bool is_main_thread(void) { return os_is_main_thread(os_thread_id()); }

static void *before_fork(void *self, void *unused) {
    (void)self, (void)unused;
    if (watcher_is_running() && is_main_thread()) {
        int64_t cpu_ns = os_cpu_ns(os_thread_id());
        if (watcher_stop()) watcher_paused = true;
        cpu_disown_since(cpu_ns);
    }
    return python.build_value("");
}

static void *after_fork_in_parent(void *self, void *unused) {
    (void)self, (void)unused;
    if (PEEK(watcher_paused) && is_main_thread() && python.add_pending_call(resume_watcher, NULL) != 0)
        resume_watcher(NULL);
    return python.build_value("");
}

static void *after_fork_in_child(void *self, void *unused) {
    (void)self, (void)unused;
    recorder_follow_fork();
    return python.build_value("");
}

void *heatline_fork_callbacks(void) {
    static const struct python_method methods[] = {
        {"before_fork", before_fork, METH_NOARGS, NULL},
        {"after_fork_in_parent", after_fork_in_parent, METH_NOARGS, NULL},
        {"after_fork_in_child", after_fork_in_child, METH_NOARGS, NULL},
    };
    void *(*function)(const void *, void *, void *) = python.new_function;
    return python.build_value("NNN", function(&methods[0], NULL, NULL), function(&methods[1], NULL, NULL),
                              function(&methods[2], NULL, NULL));
}
