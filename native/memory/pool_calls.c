#include "memory/pool_calls.h"

#include <string.h>

#include "memory/caller.h"

#define MOST_LIBRARIES 64

/* Looking at a call costs a microsecond or two, and a few more if it had faults. */
#define NS_PER_CALL (500 * MICROSECONDS)
#define MOST_SAVED_CALLS 256
#define LONG_CALL_NS (3 * MILLISECONDS)

/* A call weighs as much as its faults can have taken, and no more than the samples may have missed of it. */
#define LONGEST_FAULT_NS (200 * MICROSECONDS)
#define HEAVIEST_NS (4 * MILLISECONDS)

static size_t known_libraries;
static struct range callers[MOST_LIBRARIES]; /* the hooks read these without the lock; a torn one does no harm */
static size_t caller_count;
static int calls_left;

void pool_calls_open(void) { STORE(calls_left, MOST_SAVED_CALLS); } /* the rest holds for the child of a fork too */

static bool calls_any_library(const struct library *library) {
    return strstr(library->path, "/_ctypes.") || strstr(library->path, "/_cffi_backend.");
}

static void list_callers(void) {
    size_t count = 0;
    known_libraries = libraries_count();
    for (size_t index = 0; index < known_libraries && count < MOST_LIBRARIES; index++) {
        const struct library *library = libraries_at(index);
        if (!calls_any_library(library) && !touches_has_pool(touches_folder_of(library->path))) continue;
        STORE(callers[count].start, library->text.start);
        STORE(callers[count++].end, library->text.end);
    }
    STORE(caller_count, count);
}

void pool_calls_note_mapper(const struct library *mapper) {
    ASSERT_LOCKED();
    if (touches_note_pool(touches_folder_of(mapper->path))) list_callers();
}

void pool_calls_allow(int64_t elapsed_ns) {
    ASSERT_LOCKED();
    if (caller_count && known_libraries != libraries_count()) list_callers();
    STORE(calls_left, (int)MIN(MAX(PEEK(calls_left), 0) + elapsed_ns / NS_PER_CALL, MOST_SAVED_CALLS));
}

void pool_calls_begin(uintptr_t caller) {
    if (PEEK(calls_left) <= 0) return;
    for (size_t index = PEEK(caller_count); index--;) {
        if (!range_holds((struct range){PEEK(callers[index].start), PEEK(callers[index].end)}, caller)) continue;
        if (!LOAD(session.active)) return;
        __atomic_sub_fetch(&calls_left, 1, __ATOMIC_RELAXED);
        local.faults_before_call = os_memory_counts().page_faults;
        local.call_started_ns = os_now_ns();
        return;
    }
}

bool pool_calls_end(uintptr_t caller) {
    int64_t started_ns = local.call_started_ns;
    if (!started_ns) return false;
    local.call_started_ns = 0;
    long faults = LOAD(session.active) ? os_memory_counts().page_faults - local.faults_before_call : 0;
    if (faults <= 0 || !enter_for_memory()) return false;
    const struct library *library = libraries_find(caller);
    struct touch touch = caller_as_toucher();
    touch.is_in_fault = true;
    touch.folder = library && !calls_any_library(library) ? touches_folder_of(library->path) : ANY_FOLDER;
    int64_t took_ns = journal->latest_ns - started_ns;
    touch.weight = MIN(MIN(took_ns, faults * LONGEST_FAULT_NS), HEAVIEST_NS);
    touches_add(touch);
    session_leave();
    return took_ns >= LONG_CALL_NS;
}
