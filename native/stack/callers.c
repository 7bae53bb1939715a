#include "stack/callers.h"

#include "cpython/interpreter.h"
#include "journal/journal.h"
#include "stack/codes.h"
#include "stack/coroutines.h"
#include "stack/walk.h"

#define KNOWN_BITS 8
#define CALLER_BITS 11
#define BLOCK_STACK_BYTES 240 /* before 3.11, this lies between a frame's fields and its variables */

static const struct {
    const char *file;     /* the end of its name */
    const char *function; /* without its class; NULL for all */
    uint16_t callers;
} parts[] = {
    {"/concurrent/futures/thread.py", NULL, CALLER_QUEUES},
    {"/threading.py", "start", CALLER_THREADING},
    {"/threading.py", "_set_native_id", CALLER_THREADING},
    {"/aiosqlite/core.py", NULL, CALLER_QUEUES},
    {"/anyio/_backends/_asyncio.py", NULL, CALLER_CONTEXTS},
    {"/trio/_threads.py", NULL, CALLER_CONTEXTS},
    {"/outcome/_impl.py", "capture", CALLER_CONTEXTS},
    {"/trio/_core/_run.py", "spawn_impl", CALLER_CONTEXTS},
    {"/trio/_core/_run.py", "unrolled_run", CALLER_TRIO},
    {"/asyncio/events.py", "_run", CALLER_ASYNCIO},
    {"/asyncio/runners.py", "run", CALLER_ASYNCIO},
    {"/asyncio/threads.py", NULL, CALLER_OFFLOADS},
    {"/asyncio/tasks.py", "wait_for", CALLER_OFFLOADS},
    {"/trio/_threads.py", "to_thread_run_sync", CALLER_OFFLOADS},
    {"/anyio/to_thread.py", NULL, CALLER_OFFLOADS},
    {"/anyio/_backends/_trio.py", NULL, CALLER_OFFLOADS},
    {"/anyio/_core/_tasks.py", "_run_coro", CALLER_OFFLOADS},
    {"/starlette/concurrency.py", "run_in_threadpool", CALLER_OFFLOADS},
    {"/multiprocessing/connection.py", NULL, CALLER_TRANSPORT},
    {"/multiprocessing/queues.py", NULL, CALLER_TRANSPORT},
    {"/multiprocessing/queues.py", "_feed", CALLER_FEEDS | CALLER_RELAYS},
    {"/multiprocessing/pool.py", NULL, CALLER_QUEUES},
    {"/multiprocessing/pool.py", "_handle_tasks", CALLER_RELAYS},
    {"/multiprocessing/pool.py", "worker", CALLER_RELAYS},
    {"/multiprocessing/pool.py", "_handle_results", CALLER_RELAYS},
    {"/concurrent/futures/process.py", "submit", CALLER_SUBMITS},
    {"/concurrent/futures/process.py", "_process_worker", CALLER_RELAYS},
    {"/concurrent/futures/process.py", "wait_result_broken_or_wakeup", CALLER_RELAYS},
    {"/loky/backend/queues.py", "_feed", CALLER_FEEDS | CALLER_RELAYS},
    {"/loky/process_executor.py", "submit", CALLER_SUBMITS},
    {"/loky/process_executor.py", "_process_worker", CALLER_RELAYS},
    {"/loky/process_executor.py", "wait_result_broken_or_wakeup", CALLER_RELAYS},
};

/* A code object's address, the low byte of `code_deaths`, and its callers. One word each, so that they need no lock. */
static uint64_t known[1 << KNOWN_BITS];

static bool ends_with(const char *text, const char *end) {
    size_t length = strlen(text), end_length = strlen(end);
    return length >= end_length && strcmp(text + length - end_length, end) == 0;
}

static uint16_t callers_of_function(const struct function_record *function) {
    const char *text = RECORDS(char, TABLE_TEXT), *file = text + FILES[function->file].path;
    const char *last_dot = strrchr(text + function->name, '.'), *name = last_dot ? last_dot + 1 : text + function->name;
    uint16_t callers = 0;
    for (size_t index = 0; index < LENGTH(parts); index++)
        if (ends_with(file, parts[index].file) && (!parts[index].function || strcmp(name, parts[index].function) == 0))
            callers |= parts[index].callers;
    return callers;
}

static uint16_t callers_of(uintptr_t address) {
    uint64_t *place = &known[scramble(address) >> (64 - KNOWN_BITS)], seen = PEEK(*place);
    uint64_t key = address / sizeof address << 8 | (PEEK(code_deaths) & 0xff);
    if (LIKELY(seen >> CALLER_BITS == key)) return seen & ((1 << CALLER_BITS) - 1);
    if (!session_enter()) return 0;
    reader_begin(&shared_walk->reader, READ_PROBED);
    const struct code *code = codes_find(&shared_walk->reader, address);
    uint16_t callers = code ? callers_of_function(&FUNCTIONS[code->function]) : 0;
    session_leave();
    STORE(*place, key << CALLER_BITS | callers);
    return callers;
}

bool is_caller(uintptr_t frame, enum caller caller) {
    const struct layout *layout = &python.layout;
    return frame && callers_of(word_at((const void *)frame, layout->frame_code) & ~layout->reference_tag_mask) & caller;
}

static uintptr_t skip_internal(uintptr_t frame) {
    const struct layout *layout = &python.layout;
    while (frame && layout->frame_owner != ABSENT &&
           ((const unsigned char *)frame)[layout->frame_owner] >= layout->owner_first_internal)
        frame = word_at((const void *)frame, layout->frame_previous);
    return frame;
}

uintptr_t outer_frame(uintptr_t frame) {
    return skip_internal(word_at((const void *)frame, python.layout.frame_previous));
}

uintptr_t find_caller(enum caller caller, int depth) {
    uintptr_t frame = LOAD(session.active) ? skip_internal((uintptr_t)own_top_frame()) : 0;
    while (frame && !is_caller(frame, caller)) frame = --depth ? outer_frame(frame) : 0;
    return frame;
}

uintptr_t caller_variable(uintptr_t frame, int number) {
    const struct layout *layout = &python.layout;
    int first = layout->frame_size + (layout->frame_owner == ABSENT ? BLOCK_STACK_BYTES : 0);
    return word_at((const void *)frame, first + number * (int)sizeof frame) & ~layout->reference_tag_mask;
}

uintptr_t coroutine_frame(void *coroutine) {
    const struct layout *layout = &python.layout;
    if (!coroutine || word_at(coroutine, layout->object_type) != python.coroutine_type) return 0;
    if (layout->generator_state == ABSENT) return word_at(coroutine, layout->generator_frame);
    return (uintptr_t)coroutine + layout->generator_frame;
}
