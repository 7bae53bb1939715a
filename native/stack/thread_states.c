#include "stack/thread_states.h"

#include "cpython/interpreter.h"

#define MOST_STATES 65536
#define MOST_BYTES_TO_CALLER 65536

/* The list runs from the newest state to the oldest, and those with a number up to this one need no further look. */
static uint64_t settled;

void thread_states_forget(void) { settled = 0; }

/* Before 3.11 a state has only what `threading.get_ident()` gives. */
static os_id id_of(struct reader *reader, uintptr_t state) {
    const struct layout *layout = &python.layout;
    const os_id *place = layout->thread_tid != ABSENT
                             ? (const os_id *)(state + layout->thread_tid)
                             : os_thread_id_place(reader_word(reader, state + layout->thread_pthread));
    os_id id;
    return reader_copy(reader, (uintptr_t)place, &id, sizeof id) ? id : 0;
}

static struct thread *thread_of(struct reader *reader, uintptr_t state) {
    os_id id = id_of(reader, state);
    FOR_EACH_THREAD (thread)
        if (LOAD(thread->life) == THREAD_ALIVE && thread->id == id) return thread;
    return NULL;
}

static void match(struct reader *reader, uintptr_t state) {
    struct thread *thread = thread_of(reader, state);
    if (!thread) return;
    STORE(thread->states->main, state);
    STORE(thread->states->current, state);
}

static void match_main_interpreter(struct reader *reader) {
    uintptr_t state = (uintptr_t)python.first_thread_state(python.state);
    uint64_t newly_settled = state ? reader_word(reader, state + python.layout.thread_number) : 0;
    for (int steps = 0; state && steps < MOST_STATES; steps++) {
        uint64_t number = reader_word(reader, state + python.layout.thread_number);
        if (number <= settled) break;
        /* Until its thread runs Python code, a state may carry the ids of the thread that made it. */
        if (walk_top_frame(reader, state))
            match(reader, state);
        else
            newly_settled = MIN(newly_settled, number - 1);
        state = reader_word(reader, state + python.layout.thread_next);
    }
    /* A walk that ran into a freed state has not seen the rest. */
    if (!state || reader_word(reader, state + python.layout.thread_number)) settled = MAX(settled, newly_settled);
}

/* In 3.11 and 3.12, whichever thread calls into a sub-interpreter borrows a state that has another thread's ids. But
 * there a state points into the C stack that it runs on, a little below where its caller's does. */
static struct thread *thread_in_subinterpreter(struct reader *reader, uintptr_t state) {
    struct thread *named = thread_of(reader, state), *caller = NULL;
    if (python.layout.cframe_frame == ABSENT || (named && !named->states->main)) return named;
    uintptr_t place = reader_word(reader, state + python.layout.thread_frame), nearest = MOST_BYTES_TO_CALLER;
    FOR_EACH_THREAD (thread) {
        if (LOAD(thread->life) != THREAD_ALIVE || !thread->states->main) continue;
        uintptr_t distance = reader_word(reader, thread->states->main + python.layout.thread_frame) - place;
        if (distance >= nearest) continue;
        nearest = distance;
        caller = thread;
    }
    return caller;
}

/* Threads enter and leave these at any time, so nothing is remembered. The main one is last in the list. */
static void match_subinterpreters(struct reader *reader) {
    static bool has_matched;
    if (has_matched)
        FOR_EACH_THREAD (thread) STORE(thread->states->current, thread->states->main);
    has_matched = false;
    uintptr_t interpreter = (uintptr_t)python.newest_interpreter();
    for (int steps = 0; interpreter && interpreter != (uintptr_t)python.state && steps < MOST_STATES; steps++) {
        uintptr_t state = reader_word(reader, interpreter + python.interpreter_threads);
        for (; state && steps < MOST_STATES; steps++) {
            struct thread *thread = walk_top_frame(reader, state) ? thread_in_subinterpreter(reader, state) : NULL;
            if (thread && thread->states->current == thread->states->main) {
                STORE(thread->states->current, state);
                has_matched = true;
            }
            state = reader_word(reader, state + python.layout.thread_next);
        }
        interpreter = reader_word(reader, interpreter + python.interpreter_next);
    }
}

void thread_states_match(struct reader *reader) {
    match_main_interpreter(reader);
    match_subinterpreters(reader);
}
