#include "gpu/calls.h"

#include "cpu/lifecycle.h"
#include "cpython/interpreter.h"
#include "gpu/cupti.h"
#include "gpu/memory.h"
#include "gpu/waits.h"
#include "gpu/work.h"

static bool has_new_work;

/* The runtime calls the driver, and only the outer call counts. */
static _Thread_local struct {
    int64_t entered_ns;
    uint32_t correlation;
    uint16_t name;  /* 0 outside any call */
    uint16_t start; /* of `cupti.starts`: CUPTI may have been let go of before the call came out */
} outer __attribute__((tls_model("initial-exec")));

void calls_mark_if_profiler_thread(void) {
    /* CUPTI also hands back buffers on a thread of the program's that resets a device, but that one has made calls. */
    if (outer.start || !session_enter()) return;
    struct thread *thread = own_thread();
    if (thread && thread->role == ROLE_LIBRARY && !own_thread_state()) mark_profiler_thread();
    session_leave();
}

bool calls_queued_more(void) { return __atomic_exchange_n(&has_new_work, false, __ATOMIC_ACQ_REL); }

static bool queues_work(enum call_kind kind) { return kind >= CALL_LAUNCH && kind <= CALL_BLOCKING_COPY; }

static void enter(enum call_kind kind, const struct callback_data *data) {
    const struct range_parameters *range = data->parameters;
    if (kind < CALL_ALLOCATE || kind > CALL_RELEASE) memory_settle_own();
    if (queues_work(kind)) {
        STORE(has_new_work, true);
        work_queued(data->correlation, kind == CALL_LAUNCH);
    }
    /* Before the real release, or another thread could get the address or handle first. */
    if (kind == CALL_FREE || kind == CALL_ASYNC_FREE) memory_freed(range->address, 1);
    if (kind == CALL_UNMAP) memory_freed(range->address, range->size);
    if (kind == CALL_RELEASE) memory_released(((const struct release_parameters *)data->parameters)->handle);
    if (kind == CALL_RESET) cupti.flush(0);
    if (kind != CALL_LAUNCH) outer.entered_ns = os_now_ns();
}

static void note_allocation(enum call_kind kind, const void *parameters) {
    const struct allocate_parameters *plain = parameters;
    const struct pitched_parameters *pitched = parameters;
    const struct volume_parameters *volume = parameters;
    const struct create_parameters *created = parameters;
    const struct range_parameters *range = parameters;
    if (kind == CALL_ALLOCATE) memory_allocated(*plain->address, plain->size);
    if (kind == CALL_ALLOCATE_PITCHED) memory_allocated(*pitched->address, *pitched->pitch * pitched->height);
    if (kind == CALL_ALLOCATE_VOLUME)
        memory_allocated(volume->pointer->address, volume->pointer->pitch * volume->height * volume->depth);
    if (kind == CALL_CREATE && created->properties->location == LOCATION_DEVICE) memory_created(*created->handle);
    if (kind == CALL_MAP) memory_mapped(range->address, range->size, range->handle);
}

static void leave(enum call_kind kind, const struct callback_data *data) {
    if (kind == CALL_BLOCKING_COPY || kind == CALL_SYNCHRONIZE)
        waits_add(os_now_ns() - outer.entered_ns);
    else if (kind == CALL_ASYNC_COPY || kind == CALL_FREE)
        waits_consider(os_now_ns() - outer.entered_ns, outer.correlation, data->context, kind == CALL_FREE);
    else if (kind >= CALL_ALLOCATE && *data->result == 0)
        note_allocation(kind, data->parameters);
}

void calls_observe(void *user_data, uint32_t domain, uint32_t id, const void *untyped) {
    (void)user_data;
    enum call_kind kind = domain <= DOMAIN_RUNTIME && id < MOST_CALLBACKS ? cupti.kinds[domain][id] : CALL_IGNORED;
    if (kind == CALL_IGNORED) return;
    const struct callback_data *data = untyped;
    uint16_t name = (uint16_t)(domain * MOST_CALLBACKS + id), start = PEEK(cupti.starts);
    if (outer.start != start) outer.name = 0;
    if (data->site == SITE_EXIT) {
        if (outer.name != name) return;
        outer.name = 0;
        leave(kind, data);
    } else if (!outer.name) {
        outer.name = name;
        outer.start = start;
        outer.correlation = data->correlation;
        enter(kind, data);
    } else if (queues_work(kind) && data->correlation != outer.correlation) {
        outer.correlation = data->correlation;
        work_queued(data->correlation, kind == CALL_LAUNCH);
    }
}
