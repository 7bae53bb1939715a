#include "cpu/library_threads.h"

#include "journal/intern.h"
#include "stack/thread_states.h"

/* A loop of short library calls is not in the library at every sample. */
#define RECENTLY_NS (20 * MILLISECONDS)

/* Of the CPU time of libraries' threads, this much and this part must have had rival clients to deserve a warning. */
#define LEAST_SHARED_NS (250 * MILLISECONDS)
#define LEAST_SHARED_PART 10

/* The evidence that a thread is the one being worked for, the weakest first. */
enum evidence { NO_EVIDENCE, MAIN_AWAITS_RESULT, BLOCKED_IN_LIBRARY, RUNS_IN_LIBRARY, IN_WORKERS_LIBRARY };

struct client {
    enum evidence evidence;
    int64_t since_ns;
    uint32_t stack;
    const struct thread *thread;
    bool has_rival; /* another line is as likely */
};

static struct client consider(const struct thread *thread, uintptr_t employer) {
    const struct sampling *sampling = thread->sampling;
    const struct wait_state *wait = thread->wait;
    bool is_waiting = wait->blocked && wait->metric == METRIC_WAIT;
    if (is_waiting && wait->in_library) {
        enum evidence evidence = wait->library == employer ? IN_WORKERS_LIBRARY : BLOCKED_IN_LIBRARY;
        return (struct client){evidence, wait->since_ns, wait->stack, thread, false};
    }
    if (!is_waiting && (sampling->in_library || journal->latest_ns - sampling->library_ns < RECENTLY_NS)) {
        enum evidence evidence = sampling->library == employer ? IN_WORKERS_LIBRARY : RUNS_IN_LIBRARY;
        return (struct client){evidence, sampling->library_ns, sampling->library_stack, thread, false};
    }
    if (is_waiting && wait->on_lock && thread->role == ROLE_MAIN)
        return (struct client){MAIN_AWAITS_RESULT, wait->since_ns, wait->stack, thread, false};
    return (struct client){NO_EVIDENCE, 0, EMPTY_STACK, thread->role == ROLE_MAIN ? thread : NULL, false};
}

/* `worker` may be NULL. */
static struct client find_client(const struct thread *worker) {
    ASSERT_LOCKED();
    uintptr_t employer = worker ? worker->wait->library : 0;
    struct client best = {0};
    bool python_is_running = false;
    uint64_t equals = 0;
    FOR_EACH_THREAD (thread) {
        if (thread->life != THREAD_ALIVE || (thread->role == ROLE_LIBRARY && thread->sampling->stack == EMPTY_STACK))
            continue;
        struct client client = consider(thread, employer);
        python_is_running |= !thread->wait->blocked;
        if (!best.thread || client.evidence > best.evidence) {
            best = client;
            equals = 1;
        } else if (client.evidence == best.evidence) {
            /* Of two that are blocked in other libraries, the earlier is often parked there for good. */
            bool takes_turns = client.evidence >= RUNS_IN_LIBRARY;
            best.has_rival = client.has_rival = best.has_rival || (takes_turns && client.stack != best.stack);
            if (takes_turns ? random_word() % ++equals == 0 : client.since_ns > best.since_ns) best = client;
        }
    }
    /* The main thread is then more likely to be waiting for its own Python threads. */
    if (best.evidence == MAIN_AWAITS_RESULT && python_is_running) best.stack = EMPTY_STACK;
    return best;
}

uint32_t library_threads_stack(void) { return find_client(NULL).stack; }

uint32_t library_threads_stack_for(const struct thread *worker, int64_t cpu_ns) {
    static struct {
        uint32_t session;
        int64_t all_ns, shared_ns;
    } time;
    if (time.session != session.number) time.all_ns = time.shared_ns = 0;
    time.session = session.number;
    struct client client = find_client(worker);
    time.all_ns += cpu_ns;
    time.shared_ns += client.has_rival ? cpu_ns : 0;
    if (time.shared_ns > MAX(LEAST_SHARED_NS, time.all_ns / LEAST_SHARED_PART))
        journal_note(PROBLEM_SHARED_LIBRARY_THREADS);
    return client.stack;
}

uint32_t library_threads_stack_now(void) {
    struct client client = find_client(local.thread_session == session.number ? local.thread : NULL);
    /* A job's first allocations come before any sample of the call that started it, so look at the thread now. */
    uintptr_t state = client.thread ? LOAD(client.thread->states->current) : 0;
    if (!state || !session.can_copy) return client.stack;
    uint32_t stack = capture_thread(client.thread, state, READ_COPIED, FOR_EVENT);
    return stack == NO_RECORD ? client.stack : stack;
}
