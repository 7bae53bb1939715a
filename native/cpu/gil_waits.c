/* A jump cannot block by itself. At any other instruction the sign is that a thread which wants the GIL wakes at every
 * switch interval to ask for it, so that its clock never stands still for long. */
#include "cpu/gil_waits.h"

#include "cpython/interpreter.h"
#include "stack/running.h"

#define RECENTLY_NS (100 * MILLISECONDS)

static bool has_another_the_gil(const struct thread *waiter, const struct tick *tick) {
    FOR_EACH_THREAD (thread) {
        if (thread == waiter || thread->life != THREAD_ALIVE || !thread->states->current) continue;
        bool has_run = tick->now_ns - thread->sweeping->moved_ns < RECENTLY_NS;
        if (has_run && running_has_gil(&tick->walk->reader, thread->states->current)) return true;
    }
    return false;
}

enum gil_wait gil_waits_judge(const struct thread *thread, const struct tick *tick) {
    struct reader *reader = &tick->walk->reader;
    bool is_free_threaded = python.layout.object_shared_refcount != ABSENT;
    if (is_free_threaded || tick->thread_count < 2 || running_has_gil(reader, thread->states->current))
        return NOT_FOR_GIL;
    if (bytecode_role(reader, tick->walk->innermost_instruction) == LOOPS) return SURELY_FOR_GIL;
    if (!has_another_the_gil(thread, tick)) return NOT_FOR_GIL;
    thread->sweeping->pause = PAUSE_OPEN;
    return PERHAPS_FOR_GIL;
}

bool gil_waits_confirm(const struct thread *thread) { return thread->sweeping->pause == PAUSE_BRIEF; }
