#include "gpu/cause.h"

#include "base/session.h"
#include "cpython/interpreter.h"
#include "cpython/walk.h"
#include "journal/intern.h"
#include "time/cpu.h"
#include "time/helpers.h"

static struct client {
    pid_t tid; /* 0 if no Python thread has launched */
    const struct thread *thread;
    uintptr_t state;
    uint32_t stack;
    int64_t launched_ns;
    int64_t cpu_ns; /* its clock when `stack` was read from outside; while that stands still, so does the stack */
} client;

void cause_open(void) { client = (struct client){0}; }

static bool client_is_still(void) { return client.tid && cpu_read_exact_clock(client.tid) == client.cpu_ns; }

/* The watcher may not have looked since the thread woke, so a wait from before its last launch says nothing. */
static uint32_t last_known_stack(void) {
    const struct block_state *block = &client.thread->block;
    return block->blocked && block->since_ns > client.launched_ns ? block->stack : client.stack;
}

/* NO_RECORD if there is no client, or it has ended. */
static uint32_t stack_of_client(void) {
    int64_t cpu_ns = client.tid ? cpu_read_exact_clock(client.tid) : -1;
    if (cpu_ns < 0) return NO_RECORD;
    if (!session.can_copy) return last_known_stack();
    if (cpu_ns != client.cpu_ns) {
        uint32_t stack = capture_stack(client.state, LOAD(client.thread->watch.main_state), READ_COPIED, FOR_EVENT);
        if (stack != NO_RECORD) client.stack = stack;
        client.cpu_ns = cpu_ns;
    }
    return client.stack;
}

/* A custom backward function runs Python code on autograd's thread, and a compiled model's has none of the user's. */
static uint32_t graft(uint32_t base, uint32_t top) {
    uint32_t *frames = shared_walk->interned;
    size_t depth = 0;
    for (uint32_t stack = top; stack != EMPTY_STACK; stack = STACKS[stack].parent)
        frames[depth++] = STACKS[stack].frame;
    if (!intern_has_room(depth)) return base;
    while (depth) base = intern_child(base, frames[--depth]);
    return base;
}

static struct cost find_cause(bool is_launch) {
    const struct thread *thread = threads_own();
    uintptr_t state = own_thread_state();
    uint32_t own = threads_capture_own(thread, READ_PROBED_ONCE, FOR_EVENT);
    if (own == NO_RECORD) own = EMPTY_STACK;
    struct cost cost = {own, thread ? thread->record : SHARED_THREAD_RECORD, 0, CELL_EXACT, 1, 0};
    if (thread && thread->role != ROLE_LIBRARY) {
        if (is_launch) client = (struct client){thread->tid, thread, state, own, journal->latest_ns, -1};
        return cost;
    }
    uint32_t base = stack_of_client();
    if (base == NO_RECORD && own == EMPTY_STACK) base = helpers_stack_for_memory();
    if (base == NO_RECORD || (base = graft(base, own)) == NO_RECORD) return cost;
    cost.stack = base;
    cost.flags |= CELL_INFERRED;
    return cost;
}

struct cost cause_of_call(void) { return find_cause(false); }

struct cost cause_of_launch(void) { return find_cause(true); }

struct cost cause_of_wait(void) {
    bool holds_up_client = client_is_still();
    struct cost cost = cause_of_call();
    if (cost.flags & CELL_INFERRED && !holds_up_client) cost.stack = NO_RECORD;
    return cost;
}
