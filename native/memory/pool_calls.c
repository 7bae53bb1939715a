#include "memory/pool_calls.h"

#include <string.h>

#include "memory/budget.h"
#include "memory/caller.h"
#include "memory/ledger.h"
#include "memory/reuse.h"

#define MOST_LIBRARIES 64

/* Looking at a call costs a microsecond or two, and a few more if it had faults. */
#define NS_PER_CALL (500 * MICROSECONDS)
#define MOST_SAVED_CALLS 256
#define SHORTEST_FILLING_NS (20 * MICROSECONDS) /* in which a call can write half of a piece */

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
    if (PEEK(calls_left) <= 0) reuse_skip(elapsed_ns / 2);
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

/* Here the line is certain, and the next one has not begun. */
static void look_at_pools(uint64_t folder, int64_t took_ns, bool had_faults) {
    if (!ledger_has_regions() || LOAD(threads_discarding) || budget_left_ns() <= 0) {
        reuse_skip(took_ns);
        return;
    }
    if (had_faults) regions_look_at_latest(false, ledger_allows_without_size);
    ledger_note_peak();
    if (folder != ANY_FOLDER) reuse_look(folder, took_ns, caller_as_toucher);
    budget_spend();
}

void pool_calls_end(uintptr_t caller) {
    int64_t started_ns = local.call_started_ns;
    if (!started_ns) return;
    local.call_started_ns = 0;
    if (!LOAD(session.active)) return;
    int64_t took_ns = os_now_ns() - started_ns;
    long faults = os_memory_counts().page_faults - local.faults_before_call;
    if ((faults <= 0 && took_ns < SHORTEST_FILLING_NS) || !enter_for_memory()) return;
    const struct library *library = libraries_find(caller);
    uint64_t folder = library && !calls_any_library(library) ? touches_folder_of(library->path) : ANY_FOLDER;
    if (faults > 0) {
        struct touch touch = caller_as_toucher();
        touch.is_in_fault = true;
        touch.folder = folder;
        touch.weight = MIN(MIN(took_ns, faults * LONGEST_FAULT_NS), HEAVIEST_NS);
        touches_add(touch);
    }
    if (took_ns >= SHORTEST_FILLING_NS) look_at_pools(folder, took_ns, faults > 0);
    session_leave();
}
