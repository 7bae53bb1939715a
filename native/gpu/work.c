#include "gpu/work.h"

#include "gpu/busy.h"
#include "gpu/call_site.h"
#include "gpu/waits.h"
#include "journal/intern.h"

#define GPU_FILE "<gpu>"
#define TIME_METRICS (((1 << (METRIC_GPU_TO_HOST - METRIC_GPU + 1)) - 1) << METRIC_GPU)

/* It just fills a map of 4 MB. */
#define CALLS_PER_GENERATION 196000

union call {
    struct {
        uint32_t stack : 24;
        uint32_t flags : 6;
        uint32_t is_launch : 1;
        uint32_t was_paused : 1;
        uint16_t thread;
        struct moment moment;
    };
    uint64_t packed;
};
_Static_assert(sizeof(union call) == sizeof(uint64_t), "it is a value in a map");

/* Calls by correlation id. One is forgotten only when two generations of others have come after it and stayed. */
struct calls {
    struct map recent, older;
};

/* A call is `waiting` for its first record, which may be very late: a thread's own buffer comes back only when it is
 * full or has no work pending. Those that are captured into a graph, or fail, wait for ever. After that a call is
 * `answered`, and is kept for a while, since a graph's launch has any number of records. */
static struct calls waiting, answered;

void work_open(void) {
    waiting = answered = (struct calls){0};
    busy_open();
}

static void forget_all(struct calls *calls) {
    map_clear(&calls->recent);
    map_clear(&calls->older);
}

void work_close(void) {
    forget_all(&waiting);
    forget_all(&answered);
    busy_close();
}

static uint64_t key_of(uint32_t correlation) { return (uint64_t)correlation + 1; }

static void remember(struct calls *calls, uint64_t key, union call call) {
    if (calls->recent.count >= CALLS_PER_GENERATION) {
        map_clear(&calls->older);
        *calls = (struct calls){.older = calls->recent};
    }
    uint64_t *known = map_find(&calls->recent, key);
    if (known)
        *known = call.packed;
    else
        map_insert(&calls->recent, key, call.packed); /* if it fails, the records count as unplaced */
}

static union call recall(uint32_t correlation) {
    uint64_t key = key_of(correlation), *known;
    union call call;
    if (map_remove(&waiting.recent, key, &call.packed) || map_remove(&waiting.older, key, &call.packed)) {
        /* A launch counts only now that it is known to have run something. */
        if (call.is_launch)
            timeline_add_at(call.moment, (struct cost){call.stack, call.thread, METRIC_GPU_LAUNCH, call.flags, 1, 1});
        remember(&answered, key, call);
        return call;
    }
    if ((known = map_find(&answered.recent, key)) || (known = map_find(&answered.older, key)))
        return (union call){.packed = *known};
    journal->gpu.unplaced += !is_paused();
    return (union call){.stack = EMPTY_STACK, .was_paused = is_paused(), .moment = timeline_moment()};
}

void work_queued(uint32_t correlation, bool is_launch) {
    if (!session_enter()) return;
    union call call = {.was_paused = is_paused()};
    if (!call.was_paused) {
        timeline_advance();
        struct cost cost = is_launch ? call_site_of_launch() : call_site();
        call =
            (union call){.stack = cost.stack, .flags = cost.flags, .thread = cost.thread, .moment = timeline_moment()};
        call.is_launch = is_launch;
        journal->measured |= TIME_METRICS;
    }
    remember(&waiting, key_of(correlation), call);
    session_leave();
}

/* Names of templates run to kilobytes, so they get only part of the journal. */
static uint32_t with_name(uint32_t stack, const char *name) {
    if (journal->tables[TABLE_STACKS].count > journal_capacity(TABLE_STACKS) / 2) return stack;
    if (!name || journal->tables[TABLE_TEXT].count > journal_capacity(TABLE_TEXT) / 4 * 3) name = "other kernels";
    return intern_leaf(stack, FUNCTION_KERNEL, name, GPU_FILE);
}

void work_finished(const struct activity *record) {
    ASSERT_LOCKED();
    struct operation operation;
    if (!operation_read(record, &operation)) return;
    if (operation.is_timed) waits_explain(&operation);
    union call call = recall(operation.correlation);
    if (call.was_paused) return;
    journal->measured |= TIME_METRICS;
    if (!operation.is_timed) {
        journal->gpu.untimed++;
        return;
    }
    int64_t duration = MAX((int64_t)(operation.end_ns - operation.start_ns), 1);
    struct cost cost = {
        with_name(call.stack, operation.name), call.thread, METRIC_GPU, call.flags | CELL_EXACT, 1, duration};
    timeline_add_at(call.moment, cost);
    if (operation.direction) {
        cost.metric = METRIC_GPU_TRANSFER;
        timeline_add_at(call.moment, cost);
        cost.metric = operation.direction;
        cost.weight = (int64_t)operation.bytes;
        timeline_add_at(call.moment, cost);
    }
    int64_t busy_ns = busy_add(operation.device, operation.start_ns, operation.end_ns);
    timeline_add_at(call.moment, (struct cost){EMPTY_STACK, 0, METRIC_GPU_BUSY, CELL_EXACT, 1, busy_ns});
}
