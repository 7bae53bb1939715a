#include "gpu/call_site.h"

#include "cpu/library_threads.h"
#include "cpu/lifecycle.h"
#include "cpython/interpreter.h"
#include "journal/intern.h"
#include "stack/thread_states.h"

static struct client {
    os_id id; /* 0 if no Python thread has launched */
    const struct thread *thread;
    uintptr_t state;
    uint32_t stack;
    int64_t launched_ns;
    int64_t cpu_ns; /* its clock when `stack` was read from outside; while that stands still, so does the stack */
} client;

void call_site_open(void) { client = (struct client){0}; }

static bool client_is_still(void) { return client.id && os_cpu_ns(client.id) == client.cpu_ns; }

/* The watcher may not have looked since the thread woke, so a wait from before its last launch says nothing. */
static uint32_t last_known_stack(void) {
    const struct wait_state *wait = client.thread->wait;
    return wait->blocked && wait->since_ns > client.launched_ns ? wait->stack : client.stack;
}

/* NO_RECORD if there is no client, or it has ended. */
static uint32_t stack_of_client(void) {
    int64_t cpu_ns = client.id ? os_cpu_ns(client.id) : -1;
    if (cpu_ns < 0) return NO_RECORD;
    if (!session.can_copy) return last_known_stack();
    /* A clock that moves only at the kernel's ticks can stand still for many lines. */
    if (cpu_ns != client.cpu_ns || !os_cpu_clocks_are_exact()) {
        uint32_t stack = capture_thread(client.thread, client.state, READ_COPIED, FOR_EVENT);
        if (stack != NO_RECORD) client.stack = stack;
        client.cpu_ns = cpu_ns;
    }
    return client.stack;
}

/* A custom backward function runs Python code on autograd's thread, and a compiled model's has none of the user's. */
static uint32_t put_on_top(uint32_t base, uint32_t top) {
    uint32_t *frames = shared_walk->interned;
    size_t depth = 0;
    for (uint32_t stack = top; stack != EMPTY_STACK; stack = STACKS[stack].parent)
        frames[depth++] = STACKS[stack].frame;
    if (!intern_has_room(depth)) return base;
    while (depth) base = intern_child(base, frames[--depth]);
    return base;
}

static struct cost find_site(bool is_launch) {
    const struct thread *thread = own_thread();
    uintptr_t state = own_thread_state();
    uint32_t own = capture_thread(thread, state, READ_PROBED_ONCE, FOR_EVENT);
    if (own == NO_RECORD) own = EMPTY_STACK;
    struct cost cost = {own, thread ? thread->record : SHARED_THREAD_RECORD, 0, CELL_EXACT, 1, 0};
    if (thread && thread->role != ROLE_LIBRARY) {
        if (is_launch) client = (struct client){thread->id, thread, state, own, journal->latest_ns, -1};
        return cost;
    }
    uint32_t base = stack_of_client();
    if (base == NO_RECORD && own == EMPTY_STACK) base = library_threads_stack_now();
    if (base == NO_RECORD || (base = put_on_top(base, own)) == NO_RECORD) return cost;
    cost.stack = base;
    cost.flags |= CELL_INFERRED;
    return cost;
}

struct cost call_site(void) {
    return find_site(false);
}

struct cost call_site_of_launch(void) {
    return find_site(true);
}

struct cost call_site_of_wait(void) {
    bool holds_up_client = client_is_still();
    struct cost cost = call_site();
    if (cost.flags & CELL_INFERRED && !holds_up_client) cost.stack = NO_RECORD;
    return cost;
}
