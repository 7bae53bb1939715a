#include "cpu/watcher.h"

#include "cpu/attribution.h"
#include "cpu/lifecycle.h"
#include "cpu/polling.h"
#include "cpu/suspended.h"
#include "cpu/usage.h"
#include "cpython/interpreter.h"
#include "journal/timeline.h"
#include "stack/thread_states.h"

/* A search finds the rare threads that no hook saw start. Its cost grows with the number of all threads. */
#define SEARCH_INTERVAL_NS SECONDS
#define SEARCH_INTERVAL_PER_THREAD_NS (10 * MILLISECONDS)
#define LEAST_UNEXPLAINED_NS MILLISECONDS
#define STACK_BYTES (1 << 20)

static struct lock control; /* held while the thread is being started or stopped */
static uintptr_t handle;
static os_id watcher_id;
static bool running, should_search, could_see_waits;
static int should_stop;

/* They outlast the thread, so that a program that forks more often than it ticks is still watched. */
static int64_t until_tick_ns, until_sweep_ns, last_tick_ns;
static uint32_t ticking_session;

static void (*end_of_tick)(struct tick *tick);
static sample_taker *take_sample = cpu_sample;

void watcher_extend(void (*look)(struct tick *tick), sample_taker *taker) {
    end_of_tick = look;
    take_sample = taker;
}

bool watcher_is_running(void) { return LOAD(running); }

void watcher_look_for_threads(void) { STORE(should_search, true); }

uint32_t watcher_metrics(void) {
    /* The watcher does not try this on itself. If it had entries in /proc when the process exits, the parent's wait
     * could spin in the kernel for a whole time slice while those are removed. */
    struct thread_activity unused;
    could_see_waits = os_thread_wait(os_thread_id(), &unused);
    int memory = session.can_copy ? -1 : os_memory_file_open();
    if (memory >= 0) os_file_close(memory);
    if (!session.can_copy && memory < 0) return 0;
    bool tells_gil_waits = (could_see_waits && python.runtime.start) || !os_has_hooks(); /* see cpu/gil_waits.h */
    return 1 << METRIC_AWAIT | 1 << METRIC_WAIT | tells_gil_waits << METRIC_GIL_WAIT;
}

static void add_found(os_id id) {
    if (id == watcher_id || !session_enter()) return;
    lifecycle_add_found(id);
    session_leave();
}

static void search_if_due(size_t thread_count) {
    static int64_t searched_ns;
    int64_t due_ns = searched_ns + MAX(SEARCH_INTERVAL_NS, (int64_t)thread_count * SEARCH_INTERVAL_PER_THREAD_NS);
    if (!__atomic_exchange_n(&should_search, false, __ATOMIC_ACQ_REL) && os_now_ns() < due_ns) return;
    searched_ns = os_now_ns();
    os_each_thread(add_found);
    if (!session_enter()) return;
    static size_t matched_threads;
    if (thread_counts.ever != matched_threads) thread_states_forget();
    matched_threads = thread_counts.ever;
    session_leave();
}

/* Where no hook tells of a library's new threads, CPU time that no listed thread has used does. */
static void search_if_unexplained(const struct tick *tick) {
    static int64_t used_ns;
    int64_t before_ns = used_ns;
    used_ns = os_process_cpu_ns() - os_cpu_ns(watcher_id);
    if (used_ns - before_ns - tick->ran_ns > LEAST_UNEXPLAINED_NS) watcher_look_for_threads();
}

static void visit(struct thread *thread, struct tick *tick) {
    int64_t cpu = os_cpu_ns(thread->id);
    if (cpu < 0 && session_enter()) {
        lifecycle_end(thread);
        threads_remove(thread);
        session_leave();
    }
    if (cpu < 0 || LOAD(thread->life) != THREAD_ALIVE) return;
    bool is_unknown = LOAD(thread->predates) || (!os_has_hooks() && LOAD(thread->role) == ROLE_LIBRARY);
    if (is_unknown && thread->states->current && session_enter()) {
        lifecycle_recognise(thread);
        session_leave();
    }
    polling_look_at(thread, tick, cpu);
}

/* Returns false when there is nothing left to watch. */
static bool run_tick(struct tick *tick) {
    search_if_due(tick->thread_count);
    if (python.is_finalizing() || !session_enter()) return false;
    int64_t now = timeline_advance();
    tick->length_ns = now - MAX(last_tick_ns, journal->started_ns);
    tick->now_ns = last_tick_ns = now;
    tick->thread_count = thread_counts.alive;
    tick->is_eventful = tick->is_memory_growing = tick->has_runner = false;
    tick->ran_ns = 0;
    usage_read_mail();
    if (os_sampling_was_lost())
        FOR_EACH_THREAD (thread) cpu_stop_timer(thread);
    session_leave();

    if (tick->can_read_stacks) {
        walk_begin(tick->walk, tick->method);
        thread_states_match(&tick->walk->reader);
    }
    FOR_EACH_THREAD (thread)
        if (LOAD(thread->life) != THREAD_UNUSED && polling_is_due(thread, tick)) visit(thread, tick);
    if (!os_has_hooks()) search_if_unexplained(tick);
    suspended_sample(tick);
    if (end_of_tick) end_of_tick(tick);
    return tick->thread_count > 0;
}

/* Returns false if it was told to stop. */
static bool sleep_until_tick(const struct tick *tick) {
    bool sweeps = !os_has_timers() && session.can_copy;
    for (int64_t start = os_now_ns();;) {
        bool is_for_sweep = sweeps && until_sweep_ns < until_tick_ns;
        os_wait(&should_stop, false, is_for_sweep ? until_sweep_ns : until_tick_ns);
        int64_t now = os_now_ns();
        until_tick_ns = MAX(until_tick_ns - (now - start), 1);
        until_sweep_ns = MAX(until_sweep_ns - (now - start), 1);
        start = now;
        if (LOAD(should_stop)) return false;
        /* Under a coarse clock a tick suspends working threads too, and would let a long system call end unsampled. */
        bool must_sweep = is_for_sweep || (sweeps && !os_cpu_clocks_are_exact());
        if (!must_sweep || python.is_finalizing()) return true;
        until_sweep_ns = sweep_threads(tick, take_sample);
        if (!is_for_sweep || until_tick_ns == 1) return true;
    }
}

static void *watch(void *walk) {
    local.in_allocator = true; /* nothing that this thread allocates is the program's */
    STORE(watcher_id, os_thread_id());
    bool has_own_files = os_thread_isolate();
    struct tick tick = {.walk = walk, .can_read_stacks = true, .sees_waits = could_see_waits};
    tick.method = session.can_copy ? READ_COPIED : READ_FROM_FILE;
    int *memory = &tick.walk->reader.memory_file;
    *memory = -1;
    thread_states_forget();
    if (ticking_session != LOAD(session.number)) {
        until_tick_ns = tick_first_sleep(&tick, session.is_child);
        until_sweep_ns = 1 + (int64_t)(random_word() % cpu_interval_ns()); /* as if they had always gone on */
        if (!os_has_timers()) sweep_open();
    }
    ticking_session = LOAD(session.number);
    for (int64_t used_ns = os_cpu_ns(watcher_id); sleep_until_tick(&tick);) {
        if (!os_has_timers()) used_ns = os_cpu_ns(watcher_id); /* sweeps keep to a budget of their own */
        if (!session.can_copy && *memory < 0) tick.can_read_stacks = (*memory = os_memory_file_open()) >= 0;
        bool goes_on = run_tick(&tick);
        tick.worth_ns = 0;
        if (!has_own_files && *memory >= 0) {
            os_file_close(*memory);
            *memory = -1;
        }
        int64_t before_ns = used_ns;
        cpu_note_watchers_time(used_ns = os_cpu_ns(watcher_id));
        until_tick_ns = tick_next_sleep(&tick, used_ns - before_ns);
        if (!goes_on) break;
    }
    walk_free(walk);
    return NULL;
}

static bool spawn(void) {
    struct walk *walk = walk_new();
    if (!walk) return false;
    should_stop = false;
    bool started = os_thread_start(watch, walk, STACK_BYTES, &handle);
    if (!started) walk_free(walk);
    return started;
}

void watcher_start(void) {
    if (!LOAD(session.active) || !session_is_ours() || !lock_acquire(&control)) return;
    if (!running) STORE(running, spawn());
    lock_release(&control);
    if (!watcher_is_running()) journal_lock_and_note(PROBLEM_NO_WATCHER);
}

bool watcher_stop(void) {
    ASSERT(!local.in_recorder); /* the watcher may be waiting for the lock */
    if (!watcher_is_running() || !session_is_ours() || !lock_acquire(&control)) return false;
    bool was_running = running;
    if (was_running) {
        int64_t saved_errors = os_save_errors();
        struct thread *caller = local.thread_session == LOAD(session.number) ? local.thread : NULL;
        if (caller) STORE(caller->waits_for_recorder, true);
        STORE(should_stop, true);
        os_wake(&should_stop);
        os_thread_join(handle, &watcher_id);
        if (caller) STORE(caller->waits_for_recorder, false);
        STORE(running, false);
        os_restore_errors(saved_errors);
    }
    lock_release(&control);
    return was_running;
}

void watcher_note_thread_exit(void) {
    suspended_end_thread();
    if (!timeline_enter()) return;
    struct thread *thread = own_thread();
    /* The slot stays until the system has let go, or the watcher would find the thread again. */
    if (thread) lifecycle_end(thread);
    if (thread && !watcher_is_running()) threads_remove(thread);
    local.thread = NULL;
    bool was_last = thread_counts.alive == 0;
    session_leave();
    if (was_last) watcher_stop(); /* or it would keep the process alive */
}

void watcher_forget(void) {
    control = (struct lock){0};
    running = false;
}
