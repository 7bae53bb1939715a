#include "gpu/waits.h"

#include <string.h>

#include "gpu/call_site.h"
#include "gpu/cupti.h"

#define SHORTEST_WAIT_NS (200 * MICROSECONDS)
#define STAGING_NS MILLISECONDS /* before an upload starts on an idle device; captures of an A100 show 0.26 ms */
#define MOST_SLOW_CALLS 4096
#define CLOCK_ERROR_NS MILLISECONDS /* of the device's times, which CUPTI converts to the host's */
#define MOST_LEAVING_LATER 32       /* other threads' calls that end between some work and a call that waited for it */
#define ANY_DEVICE UINT32_MAX

/* A ring, in the order of their ends. Times are on CUPTI's clock. */
static struct slow_call {
    uint64_t entered_ns, left_ns, charged_until_ns;
    uint32_t correlation, device;
    bool is_free;
    struct cost cost;
    struct moment moment;
} * calls;
static uint64_t call_count;

/* The work that ended last on each device. It may be handed over before a call that waited for it has returned. */
static struct operation latest[MOST_GPUS];

void waits_open(void) {
    call_count = 0;
    memset(latest, 0, sizeof latest);
}

static struct cost cost_of_wait(uint32_t count, int64_t duration_ns) {
    timeline_advance();
    struct cost site = call_site_of_wait();
    return (struct cost){site.stack, site.thread, METRIC_GPU_SYNC, site.flags, count, duration_ns};
}

void waits_add(int64_t duration_ns) {
    if (!session_enter()) return;
    if (!is_paused()) timeline_add(cost_of_wait(1, duration_ns));
    session_leave();
}

/* 0 if the call did not wait for this work. */
static uint64_t awaited_until(const struct slow_call *call, const struct operation *operation) {
    int32_t calls_later = (int32_t)(operation->correlation - call->correlation);
    bool shares_device = call->device == operation->device || call->device == ANY_DEVICE;
    if (call->is_free) return calls_later < 0 && shares_device ? MIN(operation->end_ns, call->left_ns) : 0;
    if (calls_later || !operation->is_pageable) return 0;
    if (operation->direction == METRIC_GPU_TO_HOST) return call->left_ns;
    /* An upload goes through a staging buffer. One that fits there returns before the device has come to it. */
    return operation->start_ns > call->entered_ns + STAGING_NS && operation->start_ns < call->left_ns
               ? operation->start_ns
               : 0;
}

static void charge(struct slow_call *call, const struct operation *operation) {
    uint64_t until_ns = awaited_until(call, operation);
    if (until_ns <= MAX(call->charged_until_ns, call->entered_ns + SHORTEST_WAIT_NS)) return;
    call->cost.weight = (int64_t)(until_ns - call->charged_until_ns);
    call->charged_until_ns = until_ns;
    timeline_add_at(call->moment, call->cost);
}

void waits_consider(int64_t duration_ns, uint32_t correlation, void *context, bool is_free) {
    uint64_t left_ns;
    uint32_t device;
    if (duration_ns < SHORTEST_WAIT_NS || cupti.get_time(&left_ns) != 0) return;
    if (!is_free || !context || cupti.get_device(context, &device) != 0) device = ANY_DEVICE;
    if (!session_enter()) return;
    if (!is_paused() && (calls || (calls = pages_new(MOST_SLOW_CALLS * sizeof *calls)))) {
        struct slow_call *call = &calls[call_count++ % MOST_SLOW_CALLS];
        uint64_t entered_ns = left_ns - (uint64_t)duration_ns;
        /* It is not counted as a call, since a synchronisation follows such a copy. */
        *call = (struct slow_call){
            entered_ns, left_ns, entered_ns, correlation, device, is_free, .cost = cost_of_wait(0, 0)};
        call->moment = timeline_moment();
        for (const struct operation *operation = latest; operation < latest + MOST_GPUS; operation++)
            charge(call, operation);
    }
    session_leave();
}

static uint64_t first_to_leave_after(uint64_t time_ns) {
    uint64_t low = call_count - MIN(call_count, MOST_SLOW_CALLS), high = call_count;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        if (calls[middle % MOST_SLOW_CALLS].left_ns > time_ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void waits_explain(const struct operation *operation) {
    ASSERT_LOCKED();
    if (operation->device < MOST_GPUS && operation->end_ns > latest[operation->device].end_ns)
        latest[operation->device] = *operation;
    uint64_t end = MIN(call_count, first_to_leave_after(operation->end_ns) + MOST_LEAVING_LATER);
    for (uint64_t number = first_to_leave_after(operation->start_ns - CLOCK_ERROR_NS); number < end; number++)
        charge(&calls[number % MOST_SLOW_CALLS], operation);
}
