#include "time/threads.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/procfs.h"
#include "base/session.h"
#include "cpython/interpreter.h"
#include "hooks/libraries.h"
#include "journal/journal.h"
#include "journal/timeline.h"
#include "time/cpu.h"
#include "time/signals.h"
#include "time/watch.h"
#include "time/watcher.h"

#define MOST_THREADS 32768
#define BLOCK_THREADS 128
#define BLOCK_BYTES (BLOCK_THREADS * sizeof(struct thread))

static struct thread *blocks[MOST_THREADS / BLOCK_THREADS];
static size_t slots_used, first_unused, alive, ever;
static struct map by_tid;
static pthread_key_t exit_key;

struct thread *threads_at(size_t slot) {
    return slot < LOAD(slots_used) ? &blocks[slot / BLOCK_THREADS][slot % BLOCK_THREADS] : NULL;
}

size_t threads_alive(void) { return alive; }

size_t threads_ever(void) { return ever; }

static struct thread *find(pid_t tid) {
    const uint64_t *slot = map_find(&by_tid, (uint64_t)tid);
    return slot ? threads_at(*slot) : NULL;
}

static uint16_t new_record(pid_t tid, enum thread_role role) {
    if (journal->tables[TABLE_THREADS].count == journal_capacity(TABLE_THREADS)) return SHARED_THREAD_RECORD;
    uint32_t record = journal_append(TABLE_THREADS, &(struct thread_record){tid, role});
    return record == NO_RECORD ? SHARED_THREAD_RECORD : (uint16_t)record;
}

/* CPU time before `charged` is not part of the recording. */
static struct thread *add(pid_t tid, enum thread_role role, struct cpu_clocks charged) {
    while (first_unused < slots_used && threads_at(first_unused)->life != THREAD_UNUSED) first_unused++;
    if (first_unused == MOST_THREADS) return NULL;
    struct thread **block = &blocks[first_unused / BLOCK_THREADS];
    if (!*block && !(*block = pages_new(BLOCK_BYTES))) return NULL;
    if (!map_insert(&by_tid, (uint64_t)tid, first_unused)) return NULL;
    struct thread *thread = &(*block)[first_unused % BLOCK_THREADS];
    if (first_unused == slots_used) thread->slot = (uint32_t)first_unused;
    thread->tid = tid;
    thread->role = role;
    thread->record = new_record(tid, role);
    thread->waits_for_recorder = false;
    thread->sampling = (struct sampling){.timer = -1, .charged = charged};
    thread->block = (struct block_state){0};
    thread->watch = (struct watch){.seen_ns = now_ns(), .seen_cpu = charged.exact};
    STORE(thread->life, THREAD_ALIVE);
    STORE(slots_used, MAX(slots_used, first_unused + 1));
    alive++;
    ever++;
    return thread;
}

void threads_add_found(pid_t tid) {
    if (!find(tid)) add(tid, ROLE_LIBRARY, (struct cpu_clocks){0});
}

static void leave_out(struct thread *thread) {
    if (thread->life != THREAD_ALIVE) return;
    STORE(thread->life, THREAD_ENDING);
    alive--;
}

static void mark_ending(struct thread *thread) {
    if (thread->life != THREAD_ALIVE) return;
    watch_finish_thread(thread);
    cpu_finish_thread(thread);
    leave_out(thread);
}

void threads_retire(struct thread *thread) {
    mark_ending(thread);
    if (find(thread->tid) == thread) map_remove(&by_tid, (uint64_t)thread->tid, NULL);
    STORE(thread->life, THREAD_UNUSED);
    first_unused = MIN(first_unused, thread->slot);
}

struct thread *threads_own(void) {
    if (local.thread_session != session.number) {
        pid_t tid = current_tid();
        threads_add_found(tid);
        local.thread = find(tid);
        local.thread_session = session.number;
    }
    return local.thread;
}

void threads_leave_out_own(void) {
    if (threads_own()) leave_out(threads_own());
    local.in_allocator = true;
}

uint32_t threads_capture_own(const struct thread *thread, enum read_method method, enum stack_use use) {
    return capture_stack(own_thread_state(), thread ? LOAD(thread->watch.main_state) : 0, method, use);
}

static void on_thread_exit(void *unused) {
    (void)unused;
    if (!session_enter()) return;
    timeline_advance();
    struct thread *thread = threads_own();
    /* The slot stays until the kernel has let go, or the watcher would find the thread in /proc again. */
    if (thread) mark_ending(thread);
    if (thread && !watcher_is_running()) threads_retire(thread);
    local.thread = NULL;
    bool was_last = alive == 0;
    session_leave();
    if (was_last) watcher_stop(); /* or it would keep the process alive */
}

static void set_role(struct thread *thread, enum thread_role role) {
    STORE(thread->role, role);
    if (thread->record != SHARED_THREAD_RECORD) THREADS[thread->record].role = role;
    STORE(thread->watch.predates, false);
}

void threads_recognise(struct thread *thread) { set_role(thread, thread->tid == session.pid ? ROLE_MAIN : ROLE_PYTHON); }

static void introduce_self(enum thread_role role) {
    struct thread *thread = threads_own();
    if (!thread) return;
    set_role(thread, role);
    thread->sampling.blocks_signal = signals_are_blocked();
    if (role != ROLE_LIBRARY) cpu_sample_thread(thread);
}

static void add_existing(pid_t tid) {
    struct thread *thread = add(tid, ROLE_LIBRARY, cpu_read_clocks(tid));
    if (thread) thread->watch.predates = true;
}

static void create_exit_key(void) { pthread_key_create(&exit_key, on_thread_exit); }

bool threads_open(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    by_tid = (struct map){0};
    slots_used = first_unused = alive = 0;
    memset(blocks, 0, sizeof blocks);
    if (!(blocks[0] = pages_new(BLOCK_BYTES))) return false;
    if (new_record(0, ROLE_MANY) != SHARED_THREAD_RECORD) return false;
    pthread_once(&once, create_exit_key);
    pthread_setspecific(exit_key, &exit_key);
    procfs_each_thread(add_existing);
    if (!find(current_tid())) add_existing(current_tid());
    introduce_self(current_tid() == getpid() ? ROLE_MAIN : ROLE_PYTHON);
    return true;
}

void threads_close(void) {
    FOR_EACH_THREAD (thread) mark_ending(thread);
    map_clear(&by_tid);
    for (size_t block = 0; block < LENGTH(blocks); block++) pages_free(blocks[block], BLOCK_BYTES);
    memset(blocks, 0, sizeof blocks);
    slots_used = 0;
}

struct launch {
    void *(*run)(void *);
    void *argument;
    enum thread_role role;
    bool is_cuptis;
};

static void *run_thread(void *data) {
    struct launch launch = *(struct launch *)data;
    free(data);
    pthread_setspecific(exit_key, &exit_key);
    if (session_enter()) {
        /* An ended thread that the watcher has yet to retire may have had this id. */
        struct thread *namesake = find(current_tid());
        if (namesake && namesake->life == THREAD_ENDING) map_remove(&by_tid, (uint64_t)namesake->tid, NULL);
        introduce_self(launch.role);
        if (launch.is_cuptis) threads_leave_out_own();
        session_leave();
    }
    return launch.run(launch.argument);
}

static int hook_pthread_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*run)(void *),
                               void *argument) {
    struct launch *launch = malloc(sizeof *launch);
    if (!launch) return pthread_create(handle, attributes, run, argument);
    const struct library *caller = libraries_find((uintptr_t)__builtin_return_address(0));
    enum thread_role role = caller && caller->kind == LIBRARY_INTERPRETER ? ROLE_PYTHON : ROLE_LIBRARY;
    *launch = (struct launch){run, argument, role, caller && strstr(caller->path, CUPTI_FILE)};
    int error = pthread_create(handle, attributes, run_thread, launch);
    if (error) free(launch);
    return error;
}

const struct hook thread_hooks[] = {{"pthread_create", hook_pthread_create, NULL}, {NULL, NULL, NULL}};
