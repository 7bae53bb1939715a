#include "recorder.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/pause.h"
#include "base/procfs.h"
#include "base/session.h"
#include "cpython/codes.h"
#include "cpython/interpreter.h"
#include "fork.h"
#include "gpu/doors.h"
#include "gpu/gpu.h"
#include "gpu/tracer.h"
#include "hooks/loader.h"
#include "journal/intern.h"
#include "memory/c_allocators.h"
#include "memory/copies.h"
#include "memory/heap.h"
#include "memory/holders.h"
#include "memory/mappings.h"
#include "memory/python_allocators.h"
#include "sandbox.h"
#include "time/cpu.h"
#include "time/signals.h"
#include "time/tasks.h"
#include "time/watcher.h"

static struct {
    char folder[PATH_MAX];
    char description[4 * PATH_MAX];
    struct heatline_options options;
} settings;

static bool is_hooked;
static bool filter_forbids_copying, filter_forbids_recording; /* one that the program installed itself */

static bool with_gpu(void) { return settings.options.with_gpu; }

static uint32_t measurable_metrics(void) {
    uint32_t time = 1 << METRIC_PYTHON | 1 << METRIC_NATIVE | 1 << METRIC_SYSTEM | 1 << METRIC_PREEMPTED;
    uint32_t memory = 1 << METRIC_ALLOC_NATIVE | 1 << METRIC_ALLOC_PYTHON | 1 << METRIC_COPY;
    return time | watcher_metrics() | (python.gc_collecting ? 1 << METRIC_GC : 0) | (session.with_memory ? memory : 0);
}

static void close_tables(void) {
    threads_close();
    signals_give_back();
    gpu_close();
    heap_close();
    mappings_reset();
    holders_close();
    codes_close();
    walk_free(shared_walk);
    shared_walk = NULL;
    timeline_close();
    intern_close();
}

/* Nothing is freed first: after a fork, what the parent's tables were is unknown. */
static enum heatline_result open_tables(void) {
    if (!journal_open(settings.folder)) return HEATLINE_NO_JOURNAL;
    timeline_open();
    holders_open();
    heap_open();
    copies_open();
    gpu_open(settings.folder, settings.description);
    mappings_reset();
    cpu_open();
    signals_take();
    bool has_journal = intern_open() && (journal->description = intern_text(settings.description)) != NO_RECORD;
    bool has_memory = codes_open() & ((shared_walk = walk_new()) != NULL) & threads_open();
    if (has_journal && has_memory && !journal->problems) {
        journal->measured = measurable_metrics();
        if (!session.can_copy) journal_note(PROBLEM_NO_FAST_READS);
        return HEATLINE_OK;
    }
    close_tables();
    journal_discard();
    return has_journal ? HEATLINE_NO_MEMORY : HEATLINE_NO_JOURNAL;
}

static enum heatline_result begin_session(void) {
    STORE(session.pid, getpid());
    if (!session_enter_to_close()) return HEATLINE_ALREADY_RUNNING;
    STORE(session.number, session.number + 1);
    bool is_sandboxed = prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0;
    bool may_try = !filter_forbids_copying && (!is_sandboxed || settings.options.sandbox_allows_copy);
    session.can_copy = may_try && reader_can_copy();
    sampler_seed((uint64_t)now_ns() ^ (uint64_t)session.pid << 40);
    /* A forked child would otherwise pick the same bytes as its parent and its siblings. */
    local.allocations = local.copies = (struct sampler){0};
    enum heatline_result result = open_tables();
    STORE(session.active, result == HEATLINE_OK);
    session_leave();
    if (result == HEATLINE_OK) tasks_open();
    return result;
}

static void put_hooks_in(void) {
    fork_register_handlers();
    codes_hook();
    got_reset();
    got_add(loader_hooks, SPARE_NONE);
    got_add(thread_hooks, SPARE_NONE);
    got_add(signal_hooks, SPARE_NONE);
    got_add(watcher_hooks, SPARE_NONE);
    got_add(sandbox_hooks, SPARE_NONE);
    if (with_gpu()) {
        got_add(gpu_hooks, SPARE_NONE);
        got_divert(&doors);
    }
    if (session.with_memory) {
        /* CUPTI works for the recording, though on the program's threads. It may free what libc allocated for it. */
        got_add(c_allocator_hooks, SPARE_CUPTI);
        got_add(c_release_hooks, SPARE_NONE);
        got_add(mapping_hooks, SPARE_CUPTI | SPARE_ALLOCATOR); /* an allocator's maps would count its blocks twice */
        got_add(copy_hooks, SPARE_CUPTI);
        python_allocators_hook();
    }
    loader_hook_all();
    if (session.with_memory && session_enter()) {
        c_allocators_identify();
        session_leave();
    }
    STORE(is_hooked, true);
}

static void take_hooks_out(void) {
    if (!is_hooked) return;
    loader_unhook_all();
    python_allocators_unhook();
    codes_unhook();
    tasks_close();
    STORE(is_hooked, false);
}

int heatline_start(const char *folder, const char *python_name, const char *description,
                   const struct heatline_options *options) {
    if (journal) return HEATLINE_ALREADY_RUNNING;
    if (filter_forbids_recording) return HEATLINE_SANDBOXED;
    enum heatline_result result = interpreter_find(python_name);
    if (result != HEATLINE_OK) return result;
    take_hooks_out(); /* those of a parent that this process was forked from */
    snprintf(settings.folder, sizeof settings.folder, "%s", folder);
    snprintf(settings.description, sizeof settings.description, "%s", description);
    settings.options = (struct heatline_options){0};
    memcpy(&settings.options, options, MIN(options->size, sizeof settings.options));
    STORE(session.with_memory, settings.options.with_memory);
    cpu_count_afresh();
    cpu_set_interval((int)settings.options.cpu_interval_ms);
    heap_set_interval(settings.options.allocation_interval_bytes);
    pause_open(settings.folder);
    if ((result = begin_session()) != HEATLINE_OK) return result;
    put_hooks_in();
    watcher_start();
    if (with_gpu()) gpu_start();
    return HEATLINE_OK;
}

void heatline_stop(const char *outcome) {
    if (!is_hooked) return;
    watcher_stop();
    if (with_gpu()) gpu_stop();
    if (session_enter_to_close()) {
        if (journal) {
            bool is_whole = session.active;
            STORE(session.active, false);
            if (is_whole) timeline_advance();
            uint32_t text = intern_text(outcome);
            journal->outcome = text == NO_RECORD ? 0 : text;
            close_tables();
            STORE(journal->finished, true);
            journal_close();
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
    if (is_hooked) signals_give_back();
}

void recorder_follow_fork(void) {
    if (is_hooked && !journal && begin_session() == HEATLINE_OK) watcher_start();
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

void recorder_stop_for_sandbox(void) {
    filter_forbids_recording = true;
    if (session_enter()) {
        journal_note(PROBLEM_SANDBOXED);
        session_leave();
    }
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
    int memory = procfs_open_memory();
    if (memory >= 0) close(memory);
    return (cpu_can_time_threads() ? HEATLINE_CAN_TIME_THREADS : 0) | (memory >= 0 ? HEATLINE_CAN_READ_PROC_MEM : 0) |
           (procfs_read_state(current_tid(), &unused) ? HEATLINE_CAN_SEE_THREAD_STATE : 0) |
           (procfs_read_system_call(current_tid(), &unused) ? HEATLINE_CAN_SEE_SYSTEM_CALLS : 0);
}

int heatline_can_copy_memory(void) {
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    return reader_can_copy();
}
