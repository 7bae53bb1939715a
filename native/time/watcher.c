#include "time/watcher.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/procfs.h"
#include "base/session.h"
#include "cpython/interpreter.h"
#include "journal/timeline.h"
#include "time/pace.h"
#include "time/signals.h"
#include "time/states.h"
#include "time/tasks.h"
#include "time/watch.h"

#define UNSHARE_FIRST 2 /* CLOSE_RANGE_UNSHARE */

/* A search of /proc finds the rare threads that no hook saw start. Its cost grows with the number of all threads. */
#define SEARCH_INTERVAL_NS SECONDS
#define SEARCH_INTERVAL_PER_THREAD_NS (10 * MILLISECONDS)
#define STACK_BYTES (1 << 20)
#define EXIT_PATIENCE_NS (100 * MILLISECONDS)

static struct lock control; /* held while the thread is being started or stopped */
static pthread_t handle;
static pid_t watcher_tid;
static bool running, should_search;
static int should_stop;

/* They outlast the thread, so that a program that forks more often than it ticks is still watched. */
static int64_t until_tick_ns, last_tick_ns;
static uint32_t paced_session;

bool watcher_is_running(void) { return LOAD(running); }

void watcher_look_for_threads(void) { STORE(should_search, true); }

static bool sees_system_calls(void) {
    struct thread_activity unused;
    return procfs_read_system_call(current_tid(), &unused);
}

uint32_t watcher_metrics(void) {
    int memory = session.can_copy ? -1 : procfs_open_memory();
    if (memory >= 0) close(memory);
    if (!session.can_copy && memory < 0) return 0;
    struct thread_activity unused;
    return 1 << METRIC_AWAIT | procfs_read_state(current_tid(), &unused) << METRIC_WAIT |
           (sees_system_calls() && python.runtime.start) << METRIC_GIL_WAIT;
}

static void add_found(pid_t tid) {
    if (tid == watcher_tid || !session_enter()) return;
    threads_add_found(tid);
    session_leave();
}

static void search_if_due(size_t thread_count) {
    static int64_t searched_ns;
    int64_t due_ns = searched_ns + MAX(SEARCH_INTERVAL_NS, (int64_t)thread_count * SEARCH_INTERVAL_PER_THREAD_NS);
    if (!__atomic_exchange_n(&should_search, false, __ATOMIC_ACQ_REL) && now_ns() < due_ns) return;
    searched_ns = now_ns();
    procfs_each_thread(add_found);
    if (!session_enter()) return;
    static size_t matched_threads;
    if (threads_ever() != matched_threads) states_forget();
    matched_threads = threads_ever();
    session_leave();
}

/* Returns false when there is nothing left to watch. */
static bool run_tick(struct tick *tick) {
    search_if_due(tick->thread_count);
    if (python.is_finalizing() || !session_enter()) return false;
    int64_t now = timeline_advance();
    tick->length_ns = now - MAX(last_tick_ns, journal->started_ns);
    tick->now_ns = last_tick_ns = now;
    tick->thread_count = threads_alive();
    tick->is_eventful = tick->has_runner = false;
    tick->ran_ns = 0;
    signals_check();
    session_leave();

    if (tick->can_read_stacks) {
        walk_begin(tick->walk, tick->method);
        states_match(&tick->walk->reader);
    }
    FOR_EACH_THREAD (thread)
        if (LOAD(thread->life) != THREAD_UNUSED) watch_thread(thread, tick);
    tasks_sample(tick);
    return tick->thread_count > 0;
}

/* Returns false if it was told to stop. */
static bool sleep_until_tick(void) {
    int64_t start = now_ns();
    futex_wait(&should_stop, false, until_tick_ns);
    bool stopped = LOAD(should_stop);
    if (stopped) until_tick_ns = MAX(until_tick_ns - (now_ns() - start), 1);
    return !stopped;
}

static void *watch(void *walk) {
    local.in_allocator = true; /* nothing that this thread allocates is the program's */
    STORE(watcher_tid, current_tid());
    prctl(PR_SET_NAME, "heatline", 0, 0, 0);
    /* With a descriptor table of its own, the files that it opens cannot take a number that the program expects. */
    bool has_own_files = syscall(SYS_close_range, 0U, ~0U, UNSHARE_FIRST) == 0;
    struct tick tick = {.walk = walk, .can_read_stacks = true, .sees_system_calls = sees_system_calls()};
    tick.method = session.can_copy ? READ_COPIED : READ_PROC_MEM;
    int *memory = &tick.walk->reader.proc_mem;
    *memory = -1;
    states_forget();
    if (paced_session != LOAD(session.number)) until_tick_ns = pace_reset();
    paced_session = LOAD(session.number);
    for (int64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID); sleep_until_tick();) {
        if (!session.can_copy && *memory < 0) tick.can_read_stacks = (*memory = procfs_open_memory()) >= 0;
        bool goes_on = run_tick(&tick);
        if (!has_own_files && *memory >= 0) {
            close(*memory);
            *memory = -1;
        }
        int64_t before_ns = used_ns;
        used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        until_tick_ns = pace_after(&tick, used_ns - before_ns);
        if (!goes_on) break;
    }
    walk_free(walk);
    return NULL;
}

static bool spawn(void) {
    struct walk *walk = walk_new();
    if (!walk) return false;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    /* It inherits the mask, so none of the program's signals can be delivered to it. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    should_stop = false;
    bool started = pthread_create(&handle, &attributes, watch, walk) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    if (!started) walk_free(walk);
    return started;
}

void watcher_start(void) {
    if (!LOAD(session.active) || getpid() != session.pid || !lock_acquire(&control)) return;
    if (!running) STORE(running, spawn());
    lock_release(&control);
    if (!watcher_is_running() && session_enter()) {
        journal_note(PROBLEM_NO_WATCHER);
        session_leave();
    }
}

bool watcher_stop(void) {
    if (!watcher_is_running() || getpid() != session.pid || !lock_acquire(&control)) return false;
    bool was_running = running;
    if (was_running) {
        int saved_errno = errno;
        STORE(should_stop, true);
        futex_wake(&should_stop);
        pthread_join(handle, NULL);
        /* The join returns a moment before the kernel takes the thread off its list. */
        int64_t deadline = now_ns() + EXIT_PATIENCE_NS;
        while (syscall(SYS_tgkill, session.pid, watcher_tid, 0) == 0 && now_ns() < deadline) sched_yield();
        STORE(running, false);
        errno = saved_errno;
    }
    lock_release(&control);
    return was_running;
}

void watcher_forget(void) {
    control = (struct lock){0};
    running = false;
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

const struct hook watcher_hooks[] = {{"unshare", hook_unshare, NULL}, {"setns", hook_setns, NULL}, {NULL, NULL, NULL}};
