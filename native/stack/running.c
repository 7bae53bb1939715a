#include "stack/running.h"

#include "cpython/interpreter.h"
#include "journal/journal.h"

#define MOST_ATTEMPTS 4

bool running_has_gil(struct reader *reader, uintptr_t state) {
    const struct layout *layout = &python.layout;
    if (layout->thread_status == ABSENT) return (uintptr_t)python.current_thread_state() == state;
    uint32_t status;
    return !reader_copy(reader, state + layout->thread_status, &status, sizeof status) ||
           status & layout->thread_active_mask;
}

uint32_t running_capture(const struct thread *thread, uintptr_t state) {
    uint32_t stack = NO_RECORD;
    for (int attempt = 0; attempt < MOST_ATTEMPTS && stack == NO_RECORD; attempt++)
        stack = capture_thread(thread, state, READ_COPIED, FOR_SAMPLE);
    return stack;
}
