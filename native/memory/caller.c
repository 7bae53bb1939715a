#include "memory/caller.h"

#include "cpu/library_threads.h"
#include "cpu/lifecycle.h"
#include "cpython/interpreter.h"
#include "journal/intern.h"
#include "stack/thread_states.h"

uint32_t charge_caller(enum metric metric, int64_t bytes, bool is_exact) {
    const struct thread *thread = own_thread();
    uint32_t stack = capture_thread(thread, own_thread_state(), READ_PROBED, is_exact ? FOR_EVENT : FOR_SAMPLE);
    struct cost cost = {stack, thread ? thread->record : SHARED_THREAD_RECORD, metric, is_exact ? CELL_EXACT : 0, 1,
                        bytes};
    if (cost.stack == EMPTY_STACK && thread && thread->role == ROLE_LIBRARY) {
        cost.stack = library_threads_stack_now();
        cost.flags |= CELL_INFERRED;
    }
    if (cost.stack == NO_RECORD) cost.stack = EMPTY_STACK;
    timeline_add(cost);
    return cost.stack;
}

struct touch caller_as_toucher(void) {
    uint32_t stack = charge_caller(METRIC_ALLOC_NATIVE, 0, true);
    return (struct touch){.stack = stack, .thread = own_thread() ? own_thread()->record : SHARED_THREAD_RECORD};
}
