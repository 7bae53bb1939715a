#include "memory/origin.h"

#include "base/session.h"
#include "cpython/walk.h"
#include "journal/intern.h"
#include "time/helpers.h"
#include "time/threads.h"

struct cost origin_of_call(bool is_exact) {
    const struct thread *thread = threads_own();
    uint32_t stack = threads_capture_own(thread, READ_PROBED, is_exact ? FOR_EVENT : FOR_SAMPLE);
    struct cost cost = {.stack = stack, .flags = is_exact ? CELL_EXACT : 0, .count = 1};
    if (cost.stack == EMPTY_STACK && thread && thread->role == ROLE_LIBRARY) {
        cost.stack = helpers_stack_for_memory();
        cost.flags |= CELL_INFERRED;
    }
    if (cost.stack == NO_RECORD) cost.stack = EMPTY_STACK;
    cost.thread = thread ? thread->record : SHARED_THREAD_RECORD;
    return cost;
}
