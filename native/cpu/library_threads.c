#include "cpu/library_threads.h"

#include "journal/intern.h"
#include "stack/thread_states.h"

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
    const struct sampling *sampling = thread->sampling;
    const struct wait_state *wait = thread->wait;
    bool is_waiting = wait->blocked && wait->metric == METRIC_WAIT;
    if (is_waiting && wait->in_library) return (struct client){BLOCKED_IN_LIBRARY, wait->since_ns, wait->stack, thread};
    if (!is_waiting && (sampling->in_library || journal->latest_ns - sampling->library_ns < RECENTLY_NS))
        return (struct client){RUNS_IN_LIBRARY, sampling->library_ns, sampling->library_stack, thread};
    if (is_waiting && wait->on_lock && thread->role == ROLE_MAIN)
        return (struct client){MAIN_AWAITS_RESULT, wait->since_ns, wait->stack, thread};
    return (struct client){NO_EVIDENCE, 0, EMPTY_STACK, thread->role == ROLE_MAIN ? thread : NULL};
}

static struct client find_client(void) {
    ASSERT_LOCKED();
    struct client best = {0};
    bool python_is_running = false;
    FOR_EACH_THREAD (thread) {
        if (thread->life != THREAD_ALIVE || (thread->role == ROLE_LIBRARY && thread->sampling->stack == EMPTY_STACK))
            continue;
        struct client client = consider(thread);
        python_is_running |= !thread->wait->blocked;
        if (!best.thread || client.evidence > best.evidence ||
            (client.evidence == best.evidence && client.since_ns > best.since_ns))
            best = client;
    }
    /* The main thread is then more likely to be waiting for its own Python threads. */
    if (best.evidence == MAIN_AWAITS_RESULT && python_is_running) best.stack = EMPTY_STACK;
    return best;
}

uint32_t library_threads_stack(void) { return find_client().stack; }

uint32_t library_threads_stack_now(void) {
    struct client client = find_client();
    /* A job's first allocations come before any sample of the call that started it, so look at the thread now. */
    uintptr_t state = client.thread ? LOAD(client.thread->states->current) : 0;
    if (!state || !session.can_copy) return client.stack;
    uint32_t stack = capture_thread(client.thread, state, READ_COPIED, FOR_EVENT);
    return stack == NO_RECORD ? client.stack : stack;
}
