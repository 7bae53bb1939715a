#include "gpu/tracer.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "base/session.h"
#include "gpu/buffers.h"
#include "gpu/calls.h"
#include "gpu/cupti.h"
#include "gpu/driver.h"
#include "gpu/memory.h"
#include "gpu/search.h"
#include "gpu/staff.h"
#include "gpu/trial.h"
#include "hooks/loader.h"

#define FLUSH_INTERVAL_NS (500 * MILLISECONDS)
#define DRAIN_PATIENCE_NS (2 * SECONDS)
#define PATIENCE_NS (5 * SECONDS)

enum state { IDLE, ATTACHING, ATTACHED, RELEASING, OFF, INHERITED };

static int state;
static bool has_rival;
static bool can_detach; /* CUPTI has been used, and all the work that it traced has ended */

static bool change_state(int from, int to) {
    return __atomic_compare_exchange_n(&state, &from, to, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

static void wait_while(int passing, int64_t since_ns) {
    int64_t deadline = since_ns + PATIENCE_NS;
    while (__atomic_load_n(&state, __ATOMIC_SEQ_CST) == passing && now_ns() < deadline) nap();
}

/* Synchronising could hang on a kernel that never ends, or break a graph that another thread is capturing. A flush
 * gives back only the buffers whose work has all ended, so waiting for those does the same job. Returns whether all
 * work has ended, and no thread is queueing more. */
static bool drain(void) {
    int64_t deadline = now_ns() + DRAIN_PATIENCE_NS;
    bool is_quiet = true;
    calls_queued_more();
    for (; cupti.flush(0) == 0 && now_ns() < deadline; nap()) {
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
    staff_join();
    for (int seen; (seen = LOAD(state)) != RELEASING;) {
        if (futex_wait(&state, seen, FLUSH_INTERVAL_NS)) continue;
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
    sigset_t all, previous;
    pthread_t handle;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool started = pthread_create(&handle, NULL, collect, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (!started) return false;
    pthread_detach(handle);
    /* If C code calls `exit`, the collector has to be gone before CUPTI's destructors run. */
    atexit(tracer_release);
    return true;
}

static struct outcome attach(int device) {
    if (__atomic_load_n(&has_rival, __ATOMIC_SEQ_CST)) return (struct outcome){.status = GPU_YIELDED};
    if (!driver_major_version()) return (struct outcome){.status = GPU_NO_DRIVER};
    char path[PATH_MAX];
    int major = 0;
    if (!search_for_cupti(path, &major)) return (struct outcome){GPU_NO_LIBRARY, (uint32_t)major, NULL};
    struct outcome outcome = trial_verdict(path, device != UNKNOWN_DEVICE ? device : driver_current_device());
    if (outcome.status != GPU_TRACED) return outcome;
    /* A trial takes long enough for the recording to end, or for another profiler to start. */
    if (!LOAD(session.active) || LOAD(has_rival)) return (struct outcome){.status = GPU_YIELDED};
    if ((outcome = cupti_load(path)).status != GPU_TRACED) return outcome;
    loader_hook_new(); /* to see CUPTI start its threads */
    int error = cupti_start(calls_observe, buffers_give, buffers_take);
    if (error) return refusal(error);
    if (start_collector()) return outcome;
    cupti_stop();
    return (struct outcome){.status = GPU_NO_THREAD};
}

/* What a second thread of the program's did meanwhile would go unseen. CUPTI's own calls must not wait. */
static void await_attachment(void) {
    for (int64_t since_ns = now_ns(); !local.in_allocator && LOAD(state) == ATTACHING; nap()) {
        if (trial_is_under_way()) since_ns = now_ns(); /* it has a time limit of its own */
        if (now_ns() > since_ns + PATIENCE_NS) return;
    }
}

bool tracer_attach(int device) {
    if (LOAD(state) > ATTACHING || !LOAD(session.active) || getpid() != LOAD(session.pid)) return false;
    int saved_errno = errno;
    if (!change_state(IDLE, ATTACHING)) {
        await_attachment();
        errno = saved_errno;
        return false;
    }
    uint8_t was_in_allocator = local.in_allocator;
    local.in_allocator = true; /* what CUPTI takes in order to start is not this line's memory */
    struct outcome outcome = attach(device);
    local.in_allocator = was_in_allocator;
    status_report(outcome);
    change_state(ATTACHING, outcome.status == GPU_TRACED ? ATTACHED : OFF);
    errno = saved_errno;
    return true;
}

/* Returns whether this call is the one that ended the tracing. */
static bool release(void) {
    if (tracer_is_idle() || getpid() != LOAD(session.pid)) return false;
    int saved_errno = errno;
    wait_while(ATTACHING, now_ns());
    static int64_t asked_ns; /* a collector that is stuck is waited for only once */
    if (LOAD(state) == ATTACHED) STORE(asked_ns, now_ns());
    bool was_attached = change_state(ATTACHED, RELEASING);
    futex_wake(&state);
    wait_while(RELEASING, LOAD(asked_ns));
    errno = saved_errno;
    return was_attached;
}

void tracer_release(void) { release(); }

void tracer_yield(void) {
    __atomic_store_n(&has_rival, true, __ATOMIC_SEQ_CST);
    if (release()) status_report((struct outcome){.status = GPU_YIELDED});
    /* A profiler that gives a used CUPTI another clock gets its first kernels with the wrong one, and drops them. The
     * recording may have ended long ago, as that of a notebook's earlier cell has. */
    bool has_let_go = LOAD(state) == OFF || tracer_is_idle();
    if (has_let_go && __atomic_exchange_n(&can_detach, false, __ATOMIC_ACQ_REL)) cupti_detach();
}

bool tracer_is_idle(void) { return __atomic_load_n(&state, __ATOMIC_SEQ_CST) == IDLE; }

void tracer_reset(void) { change_state(OFF, IDLE); }

void tracer_forget(void) {
    if (state != IDLE) state = INHERITED;
    can_detach = false;
}
