#include "memory/touches.h"

#include <string.h>

#include "cpu/attribution.h"
#include "cpu/library_threads.h"
#include "journal/intern.h"

#define BURST_BYTES (3 << 20) /* more than one huge page */
#define MANY_FAULTS 128
#define UNHOOKED_MEMORY_NS (5 * SECONDS) /* for how long a line that ran a library is suspected */
#define UNKNOWN_FOLDER 2                 /* only touches with ANY_FOLDER fit it */
#define BURST_GAP_NS (50 * MILLISECONDS)

static struct touch ring[MOST_TOUCHES];
static uint64_t count;
static struct touch latest_unhooked;
static uintptr_t hooked_library;
static uint64_t pool_folders[16]; /* they hold for the child of a fork too */
static size_t pool_count;
static struct {
    int64_t cpu_ns, system_ns;
    uint32_t client;
} library_threads;

void touches_open(void) {
    count = 0;
    latest_unhooked.weight = 0;
    library_threads.cpu_ns = -1;
    library_threads.client = EMPTY_STACK;
}

uint64_t touches_count(void) { return count; }

uint64_t touches_folder_of(const char *path) {
    const char *end = strrchr(path, '/');
    if (!end || strstr(path, "/lib-dynload/") || strstr(path, "/DLLs/")) return NO_FOLDER;
    uint64_t hash = 0;
    while (path < end) hash = mix(hash + (unsigned char)*path++);
    return hash | 2;
}

bool touches_has_pool(uint64_t folder) {
    for (size_t index = 0; index < pool_count; index++)
        if (pool_folders[index] == folder) return true;
    return false;
}

bool touches_note_pool(uint64_t folder) {
    if (folder == NO_FOLDER || touches_has_pool(folder) || pool_count == LENGTH(pool_folders)) return false;
    pool_folders[pool_count++] = folder;
    return true;
}

static uint64_t folder_of_stack(uint32_t stack) {
    if (stack == EMPTY_STACK) return NO_FOLDER;
    const struct function_record *function = &FUNCTIONS[FRAMES[STACKS[stack].frame].function];
    if (function->kind != FUNCTION_LIBRARY) return NO_FOLDER;
    return touches_folder_of(RECORDS(char, TABLE_TEXT) + FILES[function->file].path);
}

void touches_add(struct touch touch) {
    ASSERT_LOCKED();
    touch.ns = journal->latest_ns;
    if (touch.stack == NO_RECORD || touch.weight <= 0) return;
    ring[count++ % MOST_TOUCHES] = touch;
    bool is_stale = touch.ns - latest_unhooked.ns > UNHOOKED_MEMORY_NS;
    if (touch.folder == ANY_FOLDER && touch.weight > 1 &&
        (touch.is_in_fault || !latest_unhooked.is_in_fault || is_stale))
        latest_unhooked = touch;
}

void touches_note_hooked_library(uintptr_t address) { STORE(hooked_library, address); }

bool touches_is_hooked_library(uintptr_t address) {
    return address && libraries_find(address) == libraries_find(LOAD(hooked_library));
}

struct clue touches_clue_to_unhooked(uint64_t since) {
    if (os_has_hooks()) return (struct clue){since, ANY_FOLDER, NULL, false};
    bool is_known = latest_unhooked.weight && journal->latest_ns - latest_unhooked.ns <= UNHOOKED_MEMORY_NS;
    return (struct clue){since, UNKNOWN_FOLDER, is_known ? &latest_unhooked : NULL, false};
}

/* Without hooks, it matters only whether the code can have had memory that the allocators' wrappers do not see. */
static uint64_t folder_of_sample(const struct sampling *sampling) {
    if (os_has_hooks()) return folder_of_stack(sampling->stack);
    return sampling->in_library && !touches_is_hooked_library(sampling->library) ? ANY_FOLDER : NO_FOLDER;
}

void touches_take_sample(struct thread *thread, const struct interruption *interruption) {
    struct sampling before = *thread->sampling;
    cpu_sample(thread, interruption);
    long page_faults = interruption->page_faults - before.page_faults;
    if (!session.with_memory || thread->sampling->count == before.count || page_faults <= 0) return;
    bool is_stopped = interruption->instruction_pointer;
    struct cpu_times earlier = is_stopped ? before.charged : before.seen;
    int64_t user_ns = interruption->times.ticked_user - earlier.ticked_user;
    int64_t system_ns = interruption->times.ticked_total - earlier.ticked_total - user_ns;
    uint32_t stack = thread->sampling->stack;
    uint64_t folder = folder_of_sample(thread->sampling);
    /* Without registers, only many faults and much system time say that the thread is still at it. */
    bool is_in_fault = is_stopped ? system_ns > 0 && (user_ns <= 0 || interruption->has_faulted)
                                  : system_ns > user_ns / 2 && page_faults >= MANY_FAULTS;
    int64_t weight = is_in_fault ? system_ns : page_faults * MICROSECONDS;
    /* Few of a sweep's samples meet one of the kernel's ticks, but its count of faults is that of the last moments. */
    if (is_stopped && !os_has_timers()) is_in_fault = page_faults >= MANY_FAULTS, weight = page_faults * MICROSECONDS;
    touches_add((struct touch){stack, thread->record, is_in_fault, folder, weight, 0});
}

void touches_note_library_threads(void) {
    int64_t cpu_ns = 0, system_ns = 0;
    FOR_EACH_THREAD (thread) {
        if (thread->life == THREAD_UNUSED || thread->role != ROLE_LIBRARY) continue;
        const struct cpu_times *times = &thread->sampling->charged;
        cpu_ns += times->exact;
        system_ns += times->ticked_total - times->ticked_user;
    }
    uint32_t before = library_threads.client;
    library_threads.client = EMPTY_STACK;
    if (library_threads.cpu_ns >= 0 && cpu_ns > library_threads.cpu_ns) {
        bool is_in_fault = system_ns > library_threads.system_ns;
        int64_t weight = is_in_fault ? system_ns - library_threads.system_ns : (cpu_ns - library_threads.cpu_ns) / 8;
        library_threads.client = library_threads_stack();
        /* If the client has moved on since the last tick, that was halfway on average. */
        uint32_t clients[] = {before, library_threads.client};
        bool are_two = before != EMPTY_STACK && clients[1] != EMPTY_STACK && before != clients[1];
        if (!are_two) clients[0] = clients[1] ?: before ?: library_threads_stack_now();
        for (int index = 0; index <= are_two; index++)
            touches_add(
                (struct touch){clients[index], SHARED_THREAD_RECORD, is_in_fault, ANY_FOLDER, weight >> are_two, 0});
    }
    library_threads.cpu_ns = cpu_ns;
    library_threads.system_ns = system_ns;
}

void touches_note_running(void) {
    touches_add((struct touch){library_threads_stack_now(), SHARED_THREAD_RECORD, false, ANY_FOLDER, 1, 0});
}

/* With NO_FOLDER, those in libraries without a pool. */
static bool fits(const struct touch *touch, uint64_t folder) {
    if (folder == ANY_FOLDER || touch->folder == ANY_FOLDER) return true;
    return folder == NO_FOLDER ? !touches_has_pool(touch->folder) : touch->folder == folder;
}

static size_t gather(uint64_t since, bool is_in_fault, uint64_t folder, struct touch *found) {
    size_t length = 0;
    for (uint64_t number = MAX(since, count - MIN(count, MOST_TOUCHES)); number < count; number++) {
        const struct touch *touch = &ring[number % MOST_TOUCHES];
        if (fits(touch, folder) && touch->is_in_fault == is_in_fault) found[length++] = *touch;
    }
    return length;
}

/* A library's memory is nearly always touched first by that library. If no sample caught it at that, the last that did
 * is still a fair sample for a trickle, and the right one for the end of a burst. It says nothing of a new burst. */
static size_t choose(struct clue clue, int64_t bytes, struct touch *found) {
    uint64_t folder = clue.folder;
    bool is_trickle = folder == UNKNOWN_FOLDER && bytes < 2 * BURST_BYTES; /* there it is charged in larger steps */
    bool is_old = !clue.last || (!is_trickle && journal->latest_ns - clue.last->ns > BURST_GAP_NS);
    bool is_weak = !clue.last || !clue.last->is_in_fault;
    size_t length = gather(clue.since, true, folder, found);
    if (clue.is_cached) {
        length += gather(clue.since, false, folder, found + length);
        for (size_t index = 0; index < length; index++) found[index].weight = MIN(found[index].weight, MICROSECONDS);
    }
    if (!length && (is_weak ? is_old || folder : is_old && bytes >= BURST_BYTES))
        length = gather(clue.since, false, folder, found);
    if (!length && folder && bytes >= 2 * BURST_BYTES) length = gather(clue.since, true, NO_FOLDER, found);
    if (length) return length;
    struct touch nobody = {EMPTY_STACK, SHARED_THREAD_RECORD, false, NO_FOLDER, 0, 0};
    found[0] = clue.last ? *clue.last : count ? ring[(count - 1) % MOST_TOUCHES] : nobody;
    found[0].weight = 1;
    return 1;
}

size_t touches_divide(struct clue clue, int64_t bytes, struct touch shares[MOST_TOUCHES]) {
    ASSERT_LOCKED();
    size_t length = choose(clue, bytes, shares);
    int64_t whole = 0;
    for (size_t index = 0; index < length; index++) whole += shares[index].weight;
    for (size_t index = 0; index < length; index++) {
        int64_t weight = shares[index].weight;
        shares[index].weight = index + 1 < length ? (int64_t)((double)bytes * (double)weight / (double)whole) : bytes;
        bytes -= shares[index].weight;
        whole -= weight;
    }
    return length;
}
