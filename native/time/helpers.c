#include "time/helpers.h"

#include "base/session.h"
#include "cpython/walk.h"
#include "journal/intern.h"
#include "time/cpu.h"

/* A loop of short library calls is not in the library at every sample. */
#define RECENTLY_NS (20 * MILLISECONDS)

/* The evidence that a thread is the one being worked for, the weakest first. */
enum evidence { NO_EVIDENCE, MAIN_AWAITS_RESULT, BLOCKED_IN_LIBRARY, RUNS_IN_LIBRARY };

struct client {
    enum evidence evidence;
    int64_t since_ns;
    uint32_t stack;
    const struct thread *thread;
};

static struct client consider(const struct thread *thread) {
    const struct sampling *sampling = &thread->sampling;
    const struct block_state *block = &thread->block;
    bool is_waiting = block->blocked && block->metric == METRIC_WAIT;
    if (is_waiting && block->in_library)
        return (struct client){BLOCKED_IN_LIBRARY, block->since_ns, block->stack, thread};
    if (!is_waiting && (sampling->in_library || journal->latest_ns - sampling->library_ns < RECENTLY_NS))
        return (struct client){RUNS_IN_LIBRARY, sampling->library_ns, sampling->library_stack, thread};
    if (is_waiting && block->on_futex && thread->role == ROLE_MAIN)
        return (struct client){MAIN_AWAITS_RESULT, block->since_ns, block->stack, thread};
    return (struct client){NO_EVIDENCE, 0, EMPTY_STACK, thread->role == ROLE_MAIN ? thread : NULL};
}

static struct client find_client(void) {
    struct client best = {0};
    bool python_is_running = false;
    FOR_EACH_THREAD (thread) {
        if (thread->life != THREAD_ALIVE || (thread->role == ROLE_LIBRARY && thread->sampling.stack == EMPTY_STACK))
            continue;
        struct client client = consider(thread);
        python_is_running |= !thread->block.blocked;
        if (!best.thread || client.evidence > best.evidence ||
            (client.evidence == best.evidence && client.since_ns > best.since_ns))
            best = client;
    }
    /* The main thread is then more likely to be waiting for its own Python threads. */
    if (best.evidence == MAIN_AWAITS_RESULT && python_is_running) best.stack = EMPTY_STACK;
    return best;
}

void helpers_charge(struct thread *helper, uint32_t count) {
    uint32_t stack = find_client().stack;
    cpu_charge(helper, (struct cost){stack, 0, METRIC_NATIVE, CELL_INFERRED, count, 0});
}

uint32_t helpers_stack_for_memory(void) {
    struct client client = find_client();
    /* A job's first allocations come before any sample of the call that started it, so look at the thread now. */
    uintptr_t state = client.thread ? LOAD(client.thread->watch.thread_state) : 0;
    if (!state || !session.can_copy) return client.stack;
    uint32_t stack = capture_stack(state, LOAD(client.thread->watch.main_state), READ_COPIED, FOR_EVENT);
    return stack == NO_RECORD ? client.stack : stack;
}
