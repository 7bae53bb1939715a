#include "gpu/tracer.h"

#include <stdlib.h>

#include "gpu/buffers.h"
#include "gpu/call_site.h"
#include "gpu/calls.h"
#include "gpu/cupti.h"
#include "gpu/driver.h"
#include "gpu/memory.h"
#include "gpu/trial.h"
#include "gpu/waits.h"
#include "gpu/work.h"

#define FLUSH_INTERVAL_NS (500 * MILLISECONDS)
#define DRAIN_TIMEOUT_NS (2 * SECONDS)
#define STATE_TIMEOUT_NS (5 * SECONDS)

enum state { IDLE, ATTACHING, ATTACHED, RELEASING, OFF, INHERITED };

static const char *run_folder, *description;
static int state;
static bool has_other_profiler;
static bool can_detach; /* CUPTI has been used, and all the work that it traced has ended */

static bool change_state(int from, int to) {
    return __atomic_compare_exchange_n(&state, &from, to, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

static bool is_idle(void) { return __atomic_load_n(&state, __ATOMIC_SEQ_CST) == IDLE; }

static void wait_while(int passing, int64_t since_ns) {
    int64_t deadline = since_ns + STATE_TIMEOUT_NS;
    while (__atomic_load_n(&state, __ATOMIC_SEQ_CST) == passing && os_now_ns() < deadline) os_nap();
}

/* Synchronising could hang on a kernel that never ends, or break a graph that another thread is capturing. A flush
 * gives back only the buffers whose work has all ended, so waiting for those does the same job. Returns whether all
 * work has ended, and no thread is queueing more. */
static bool drain(void) {
    int64_t deadline = os_now_ns() + DRAIN_TIMEOUT_NS;
    bool is_quiet = true;
    calls_queued_more();
    for (; cupti.flush(0) == 0 && os_now_ns() < deadline; os_nap()) {
        if (calls_queued_more()) {
            cupti_stop_records(); /* or a thread that goes on launching would never let this end */
            is_quiet = false;
        }
        if (!buffers_hold_records()) return is_quiet;
    }
    return false;
}

/* It flushes as the run goes, for live figures and in case the process is killed. The last flush is its job too, so
 * that whoever asks for that can give up waiting. */
static void *collect(void *unused) {
    calls_mark_if_profiler_thread();
    for (int seen; (seen = LOAD(state)) != RELEASING;) {
        if (os_wait(&state, seen, FLUSH_INTERVAL_NS)) continue;
        cupti.flush(0);
        memory_settle_overdue();
    }
    STORE(can_detach, drain());
    cupti_stop();
    buffers_count_dropped(NULL, 0);
    memory_settle_all();
    if (session_enter()) {
        journal->gpu.is_collecting = false;
        session_leave();
    }
    STORE(state, OFF);
    return unused;
}

static bool start_collector(void) {
    if (!os_thread_start(collect, NULL, 0, NULL)) return false;
    /* If C code calls `exit`, the collector has to be gone before CUPTI's destructors run. */
    atexit(tracer_release);
    return true;
}

static struct outcome attach(int device) {
    if (__atomic_load_n(&has_other_profiler, __ATOMIC_SEQ_CST)) return (struct outcome){.status = GPU_YIELDED};
    int driver_major = driver_major_version(), major = 0;
    if (!driver_major) return (struct outcome){.status = GPU_NO_DRIVER};
    char path[OS_LONGEST_PATH];
    if (!os_cupti_find(description, driver_major, path, &major))
        return (struct outcome){GPU_NO_LIBRARY, (uint32_t)major, NULL};
    struct outcome outcome =
        trial_verdict(run_folder, path, device != UNKNOWN_DEVICE ? device : driver_current_device());
    if (outcome.status != GPU_TRACED) return outcome;
    /* A trial takes long enough for the recording to end, or for another profiler to start. */
    if (!LOAD(session.active) || LOAD(has_other_profiler)) return (struct outcome){.status = GPU_YIELDED};
    if ((outcome = cupti_load(path)).status != GPU_TRACED) return outcome;
    os_hooks_refresh(); /* to see CUPTI start its threads */
    int error = cupti_start(calls_observe, buffers_give, buffers_take);
    if (error) return refusal(error);
    if (start_collector()) return outcome;
    cupti_stop();
    return (struct outcome){.status = GPU_NO_THREAD};
}

/* What a second thread of the program's did meanwhile would go unseen. CUPTI's own calls must not wait. */
static void await_attachment(void) {
    for (int64_t since_ns = os_now_ns(); !local.in_allocator && LOAD(state) == ATTACHING; os_nap()) {
        if (trial_is_under_way()) since_ns = os_now_ns(); /* it has a time limit of its own */
        if (os_now_ns() > since_ns + STATE_TIMEOUT_NS) return;
    }
}

bool tracer_attach(int device) {
    if (LOAD(state) > ATTACHING || !LOAD(session.active) || !session_is_ours()) return false;
    int64_t errors = os_save_errors();
    if (!change_state(IDLE, ATTACHING)) {
        await_attachment();
        os_restore_errors(errors);
        return false;
    }
    uint8_t was_in_allocator = local.in_allocator;
    local.in_allocator = true; /* what CUPTI takes in order to start is not this line's memory */
    struct outcome outcome = attach(device);
    local.in_allocator = was_in_allocator;
    cupti_report(outcome);
    change_state(ATTACHING, outcome.status == GPU_TRACED ? ATTACHED : OFF);
    os_restore_errors(errors);
    return true;
}

/* Returns whether this call is the one that ended the tracing. */
static bool release(void) {
    if (is_idle() || !session_is_ours()) return false;
    int64_t errors = os_save_errors();
    wait_while(ATTACHING, os_now_ns());
    static int64_t asked_ns; /* a collector that is stuck is waited for only once */
    if (LOAD(state) == ATTACHED) STORE(asked_ns, os_now_ns());
    bool was_attached = change_state(ATTACHED, RELEASING);
    os_wake(&state);
    wait_while(RELEASING, LOAD(asked_ns));
    os_restore_errors(errors);
    return was_attached;
}

void tracer_release(void) { release(); }

void tracer_yield(void) {
    __atomic_store_n(&has_other_profiler, true, __ATOMIC_SEQ_CST);
    if (release()) cupti_report((struct outcome){.status = GPU_YIELDED});
    /* A profiler that gives a used CUPTI another clock gets its first kernels with the wrong one, and drops them. The
     * recording may have ended long ago, as that of a notebook's earlier cell has. */
    bool has_let_go = LOAD(state) == OFF || is_idle();
    if (has_let_go && __atomic_exchange_n(&can_detach, false, __ATOMIC_ACQ_REL)) cupti_detach();
}

void tracer_open(const char *its_run_folder, const char *its_description) {
    ASSERT_LOCKED();
    run_folder = its_run_folder;
    description = its_description;
    change_state(OFF, IDLE);
    call_site_open();
    work_open();
    waits_open();
    memory_open();
}

void tracer_close(void) {
    ASSERT_LOCKED();
    work_close();
    memory_close();
}

void tracer_start(void) {
    if (driver_note_active_devices() >= 0) tracer_attach(UNKNOWN_DEVICE);
}

void tracer_stop(void) {
    /* A library's initialiser can reach the driver before the library is hooked. */
    if (is_idle() && driver_note_active_devices() > 0) cupti_report((struct outcome){.status = GPU_UNSEEN});
    release();
}

void tracer_forget(void) {
    if (state != IDLE) state = INHERITED;
    can_detach = false;
}
