#include "recorder.h"

#include <stdio.h>
#include <string.h>

#include "cpu/attribution.h"
#include "cpu/handover.h"
#include "cpu/kind.h"
#include "cpu/lifecycle.h"
#include "cpu/names.h"
#include "cpu/tasks.h"
#include "cpu/usage.h"
#include "cpu/watcher.h"
#include "cpython/interpreter.h"
#include "gpu/tracer.h"
#include "journal/intern.h"
#include "journal/recursion.h"
#include "journal/timeline.h"
#include "memory/copies.h"
#include "memory/heap.h"
#include "memory/holders.h"
#include "memory/python_allocators.h"
#include "memory/reconcile.h"
#include "memory/resident.h"
#include "stack/codes.h"

static struct {
    char folder[OS_LONGEST_PATH];
    char description[4 * OS_LONGEST_PATH];
    struct heatline_options options;
} settings;

static bool is_hooked;
static bool filter_forbids_copying, filter_forbids_residency,
    filter_forbids_recording; /* one that the program installed itself */

static uint32_t measurable_metrics(void) {
    uint32_t time = 1 << METRIC_PYTHON | 1 << METRIC_NATIVE | 1 << METRIC_SYSTEM | os_has_timers() << METRIC_PREEMPTED;
    uint32_t memory = 1 << METRIC_ALLOC_NATIVE | 1 << METRIC_ALLOC_PYTHON | os_has_hooks() << METRIC_COPY;
    return time | watcher_metrics() | (python.gc_collecting ? 1 << METRIC_GC : 0) | (session.with_memory ? memory : 0);
}

static void close_tables(void) {
    lifecycle_close();
    os_sampling_stop();
    tracer_close();
    heap_close();
    regions_close();
    holders_close();
    handover_close();
    codes_close();
    walk_free(shared_walk);
    shared_walk = NULL;
    timeline_close();
    recursion_close();
    intern_close();
}

/* Nothing is freed first: after a fork, what the parent's tables were is unknown. */
static enum heatline_result open_tables(void) {
    if (!journal_open(settings.folder)) return HEATLINE_NO_JOURNAL;
    timeline_open();
    recursion_open();
    handover_open(settings.folder);
    holders_open();
    heap_open(settings.options.allocation_interval_bytes);
    copies_open();
    tracer_open(settings.folder, settings.description);
    reconcile_open();
    cpu_open((int)settings.options.cpu_interval_ms);
    os_sampling_start();
    bool has_journal = intern_open() && (journal->description = intern_text(settings.description)) != NO_RECORD;
    shared_walk = walk_new();
    bool has_codes = codes_open(), has_threads = lifecycle_open(); /* both, so that both can be closed */
    if (has_journal && shared_walk && has_codes && has_threads && !journal->problems) {
        journal->measured = measurable_metrics();
        if (!session.can_copy) journal_note(PROBLEM_NO_FAST_READS);
        if (session.with_memory && !os_has_hooks()) journal_note(PROBLEM_NO_HOOKS);
        return HEATLINE_OK;
    }
    close_tables();
    journal_discard();
    return has_journal ? HEATLINE_NO_MEMORY : HEATLINE_NO_JOURNAL;
}

static enum heatline_result begin_session(void) {
    os_notice_own_exit();
    STORE(session.pid, os_process_id());
    if (!session_enter_to_close()) return HEATLINE_ALREADY_RUNNING;
    STORE(session.number, session.number + 1);
    bool may_try = !os_is_sandboxed() || settings.options.sandbox_allows_copy;
    session.can_copy = may_try && !filter_forbids_copying && os_can_copy_memory();
    STORE(session.can_ask_residency, may_try && !filter_forbids_residency);
    sampler_seed((uint64_t)os_now_ns() ^ (uint64_t)session.pid << 40);
    /* A forked child would otherwise pick the same bytes as its parent and its siblings. */
    local.allocations = local.copies = (struct sampler){0};
    enum heatline_result result = open_tables();
    STORE(session.active, result == HEATLINE_OK);
    session_leave();
    if (result == HEATLINE_OK) tasks_open();
    return result;
}

static void take_hooks_out(void) {
    if (!is_hooked) return;
    os_hooks_remove();
    python_allocators_unhook();
    codes_unhook();
    names_unhook();
    handover_unhook();
    tasks_close();
    STORE(is_hooked, false);
}

int heatline_start(const char *folder, const char *python_name, const char *description,
                   const struct heatline_options *options) {
    if (journal) return HEATLINE_ALREADY_RUNNING;
    if (filter_forbids_recording) return HEATLINE_SANDBOXED;
    enum heatline_result result = interpreter_find(python_name);
    if (result != HEATLINE_OK) return result;
    kind_prepare();
    take_hooks_out(); /* those of a parent that this process was forked from */
    snprintf(settings.folder, sizeof settings.folder, "%s", folder);
    snprintf(settings.description, sizeof settings.description, "%s", description);
    settings.options = (struct heatline_options){0};
    memcpy(&settings.options, options, MIN(options->size, sizeof settings.options));
    STORE(session.with_memory, settings.options.with_memory);
    STORE(session.is_child, settings.options.is_child);
    cpu_count_afresh();
    usage_prepare();
    session_open_pause_switch(settings.folder);
    if ((result = begin_session()) != HEATLINE_OK) return result;
    codes_hook();
    names_hook();
    handover_hook();
    bool has_pymalloc = session.with_memory && python_allocators_hook();
    os_hooks_install(session.with_memory, settings.options.with_gpu);
    STORE(is_hooked, true);
    if (has_pymalloc) resident_adopt_pools();
    watcher_extend(reconcile_at_tick, touches_take_sample);
    watcher_start();
    if (settings.options.with_gpu) tracer_start();
    return HEATLINE_OK;
}

void heatline_stop(const char *outcome) {
    if (!is_hooked) return;
    watcher_stop();
    if (settings.options.with_gpu) tracer_stop();
    if (session_enter_to_close()) {
        if (journal) {
            bool is_whole = session.active;
            STORE(session.active, false);
            if (is_whole) {
                timeline_advance();
                reconcile_at_end();
            }
            uint32_t text = intern_text(outcome);
            journal->outcome = text == NO_RECORD ? 0 : text;
            close_tables();
            STORE(journal->finished, true);
            journal_close();
            session_close_pause_switch();
        }
        session_leave();
    }
    take_hooks_out();
}

void recorder_abandon_parent(void) {
    session.active = false;
    session.lock = (struct lock){0};
    journal = NULL; /* its mapping is not inherited */
    watcher_forget();
    tracer_forget();
    if (is_hooked) os_sampling_stop();
}

void recorder_follow_fork(void) {
    if (!is_hooked || journal) return;
    STORE(session.is_child, true);
    enum heatline_result result = begin_session();
    if (result == HEATLINE_OK) watcher_start();
    if (result == HEATLINE_NO_JOURNAL) usage_tell(os_parent_process_id(), PROBLEM_LOST_FORKS);
}

bool recorder_is_hooked(void) { return LOAD(is_hooked); }

void recorder_expect_filter(bool allows_copying) {
    if (allows_copying) {
        if (session.can_copy) settings.options.sandbox_allows_copy = true;
        return;
    }
    filter_forbids_copying = true;
    bool was_watching = watcher_stop();
    if (session_enter()) {
        session.can_copy = false;
        journal_note(PROBLEM_NO_FAST_READS);
        session_leave();
    }
    if (was_watching) watcher_start();
}

void recorder_forgo_residency(void) {
    filter_forbids_residency = true;
    if (!session_enter()) return;
    STORE(session.can_ask_residency, false);
    session_leave();
}

void recorder_stop_for_sandbox(void) {
    filter_forbids_recording = true;
    journal_lock_and_note(PROBLEM_SANDBOXED);
    heatline_stop("");
}

const char *heatline_explain(int result) {
    switch ((enum heatline_result)result) {
    case HEATLINE_OK: return "it is recording";
    case HEATLINE_ALREADY_RUNNING: return "it is already recording";
    case HEATLINE_UNSUPPORTED_PYTHON: return "this version of Python is not supported";
    case HEATLINE_MISSING_SYMBOL: return "the interpreter does not export CPython's C interface";
    case HEATLINE_NO_JOURNAL: return "its journal could not be written: its folder is full or not writable";
    case HEATLINE_NO_MEMORY: return "there was not enough memory";
    case HEATLINE_SANDBOXED: return "the program's seccomp filter forbids system calls that the recorder needs";
    }
    return "the reason is unknown";
}

const char *heatline_layout_name(int index) {
    const struct layout *layout = layout_at(index);
    return layout ? layout->name : NULL;
}

int heatline_capabilities(void) {
    struct thread_activity unused;
    int memory = os_memory_file_open(), timer = os_timer_new(os_thread_id());
    if (memory >= 0) os_file_close(memory);
    return (timer >= 0 && os_timer_free(timer) ? HEATLINE_CAN_TIME_THREADS : 0) |
           (memory >= 0 ? HEATLINE_CAN_READ_PROC_MEM : 0) |
           (os_thread_state(os_thread_id(), &unused) ? HEATLINE_CAN_SEE_THREAD_STATE : 0) |
           (os_thread_wait(os_thread_id(), &unused) ? HEATLINE_CAN_SEE_SYSTEM_CALLS : 0);
}
