#include "cpu/lifecycle.h"

#include "cpu/attribution.h"
#include "cpu/polling.h"
#include "cpu/sweep.h"
#include "cpu/usage.h"
#include "journal/timeline.h"
#include "stack/thread_states.h"

struct slot {
    struct thread thread;
    struct thread_states states;
    struct sampling sampling;
    struct wait_state wait;
    struct polling polling;
    struct sweeping sweeping;
};

static uint16_t new_record(os_id id, enum thread_role role) {
    if (journal->tables[TABLE_THREADS].count == journal_capacity(TABLE_THREADS)) return SHARED_THREAD_RECORD;
    uint32_t record = journal_append(TABLE_THREADS, &(struct thread_record){.tid = id, .role = role});
    return record == NO_RECORD ? SHARED_THREAD_RECORD : (uint16_t)record;
}

/* It counts as a library's until more is known. The CPU time that it used before the recording is left out. */
static void add(os_id id, bool predates) {
    struct thread *thread = threads_reserve(id);
    if (!thread) return;
    struct slot *slot = (struct slot *)thread;
    if (!thread->states) { /* in a slot that is used again, the watcher may be reading these */
        thread->states = &slot->states;
        thread->sampling = &slot->sampling;
        thread->wait = &slot->wait;
        thread->polling = &slot->polling;
        thread->sweeping = &slot->sweeping;
    }
    thread->role = ROLE_LIBRARY;
    thread->record = new_record(id, ROLE_LIBRARY);
    thread->predates = predates;
    thread->waits_for_recorder = false;
    slot->states = (struct thread_states){0};
    slot->sampling = (struct sampling){.timer = -1, .charged = predates ? os_cpu_times(id) : (struct cpu_times){0}};
    slot->sampling.seen = slot->sampling.charged;
    slot->wait = (struct wait_state){0};
    slot->polling = (struct polling){.seen_ns = os_now_ns(), .seen_cpu = slot->sampling.charged.exact};
    slot->sweeping =
        (struct sweeping){.cpu = slot->polling.seen_cpu, .moved_ns = slot->polling.seen_ns, .was_running = true};
    threads_publish(thread);
}

void lifecycle_add_found(os_id id) {
    if (!threads_find(id)) add(id, false);
}

void lifecycle_end(struct thread *thread) {
    if (thread->life != THREAD_ALIVE) return;
    polling_finish_thread(thread);
    cpu_finish_thread(thread);
    threads_mark_ending(thread);
}

struct thread *own_thread(void) {
    ASSERT_LOCKED();
    if (local.thread_session != session.number) {
        os_id id = os_thread_id();
        lifecycle_add_found(id);
        local.thread = threads_find(id);
        local.thread_session = session.number;
    }
    return local.thread;
}

void mark_profiler_thread(void) {
    if (own_thread()) threads_mark_ending(own_thread());
    local.in_allocator = true;
}

static void set_role(struct thread *thread, enum thread_role role) {
    ASSERT_LOCKED();
    STORE(thread->role, role);
    if (thread->record != SHARED_THREAD_RECORD) THREADS[thread->record].role = role;
    STORE(thread->predates, false);
}

static enum thread_role python_role(os_id id) { return os_is_main_thread(id) ? ROLE_MAIN : ROLE_PYTHON; }

void lifecycle_recognise(struct thread *thread) { set_role(thread, python_role(thread->id)); }

static void introduce_self(enum thread_role role) {
    struct thread *thread = own_thread();
    if (!thread) return;
    set_role(thread, role);
    cpu_set_blocks_samples(thread, os_blocks_samples());
}

void lifecycle_begin_own(enum thread_role role, bool is_profiler_thread) {
    if (!session_enter()) return;
    /* An ended thread that the watcher has yet to remove may have had this id. */
    struct thread *namesake = threads_find(os_thread_id());
    if (namesake && namesake->life == THREAD_ENDING) add(namesake->id, false);
    introduce_self(role);
    if (is_profiler_thread) mark_profiler_thread();
    session_leave();
}

static void add_existing(os_id id) { add(id, true); }

bool lifecycle_open(void) {
    if (!threads_open(sizeof(struct slot)) || new_record(0, ROLE_MANY) != SHARED_THREAD_RECORD) return false;
    usage_open();
    os_each_thread(add_existing);
    if (!threads_find(os_thread_id())) add_existing(os_thread_id());
    introduce_self(python_role(os_thread_id()));
    return true;
}

static void end_all(void) {
    FOR_EACH_THREAD (thread) lifecycle_end(thread);
    usage_note_end("");
}

void lifecycle_close(void) {
    end_all();
    threads_close();
}

void lifecycle_before_exit(void) {
    if (!timeline_enter()) return;
    end_all();
    session_leave();
}

void lifecycle_before_exec(const char *program) {
    if (!session_is_ours() || !timeline_enter()) return;
    FOR_EACH_THREAD (thread)
        if (thread->life == THREAD_ALIVE) cpu_charge_rest(thread);
    usage_note_end(program);
    session_leave();
}
