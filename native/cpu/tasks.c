/* A task drives its coroutine through the coroutine type's `am_send` slot, whatever the event loop. Wrapping that slot
 * lists the tasks' coroutines without knowing anything of asyncio's own structures, which differ in every version. */
#include "cpu/tasks.h"

#include "base/filter.h"
#include "cpu/lifecycle.h"
#include "cpython/interpreter.h"
#include "cpython/slots.h"
#include "journal/timeline.h"
#include "stack/coroutines.h"

#define SUSPENDED 1       /* PYGEN_NEXT */
#define TASKS_PER_TICK 16 /* more tasks than this take turns, and each stands for its share of the rest */

/* They have a lock of their own, which is taken at every step of a task. */
static struct lock tasks_lock;
static struct map tasks; /* coroutine -> its thread's record */
static struct filter listed;
static bool is_open;
static size_t next_slot;
static struct map hint; /* a copy of `tasks` for those without the lock, who only prefetch from it */

static struct slot_hook send_hook, dealloc_hook;

static uint16_t own_thread_record(void) {
    static _Thread_local struct {
        uint32_t session;
        uint16_t record;
    } known;
    if (known.session != PEEK(session.number) && session_enter()) {
        const struct thread *thread = own_thread();
        known.record = thread ? thread->record : SHARED_THREAD_RECORD;
        known.session = session.number;
        session_leave();
    }
    return known.record;
}

static void list(uintptr_t coroutine) {
    uint16_t thread = own_thread_record();
    if (!LOAD(session.active) || !lock_acquire(&tasks_lock)) return;
    if (is_open && !map_find(&tasks, coroutine) && map_insert(&tasks, coroutine, thread))
        filter_add(&listed, coroutine);
    STORE(hint.entries, tasks.entries);
    STORE(hint.capacity, tasks.capacity);
    lock_release(&tasks_lock);
}

static void unlist(uintptr_t coroutine) {
    if (!filter_may_hold(&listed, coroutine) || !LOAD(session.active) || !lock_acquire(&tasks_lock)) return;
    if (map_remove(&tasks, coroutine, NULL)) filter_remove(&listed, coroutine);
    lock_release(&tasks_lock);
}

/* With many tasks the list is not in the cache. It can be fetched while the task takes its step. */
static void prefetch_listing(uintptr_t coroutine) {
    struct map seen = {.entries = PEEK(hint.entries), .capacity = PEEK(hint.capacity)};
    if (seen.entries && seen.capacity) __builtin_prefetch(seen.entries + map_home(&seen, coroutine), 1);
    __builtin_prefetch(&listed.counts[filter_slot(coroutine)], 1);
}

static int send_and_list(void *coroutine, void *value, void **result) {
    int (*original)(void *, void *, void **) = send_hook.original;
    if (is_inside_await()) return original(coroutine, value, result);
    prefetch_listing((uintptr_t)coroutine);
    int status = original(coroutine, value, result);
    (status == SUSPENDED ? list : unlist)((uintptr_t)coroutine);
    return status;
}

static void unlist_then_dealloc(void *coroutine) {
    unlist((uintptr_t)coroutine);
    ((void (*)(void *))dealloc_hook.original)(coroutine);
}

void tasks_open(void) {
    const struct layout *layout = &python.layout;
    /* After a fork, another thread may have left these half changed. */
    tasks_lock = (struct lock){0};
    tasks = (struct map){0};
    filter_clear(&listed);
    is_open = true;
    uintptr_t async_methods = word_at((const void *)python.coroutine_type, layout->type_as_async);
    slot_hook(&dealloc_hook, python.coroutine_type + layout->type_dealloc, unlist_then_dealloc);
    slot_hook(&send_hook, async_methods + layout->async_send, send_and_list);
}

void tasks_close(void) {
    slot_unhook(&send_hook);
    slot_unhook(&dealloc_hook);
    if (!lock_acquire(&tasks_lock)) return;
    is_open = false;
    map_clear(&tasks);
    lock_release(&tasks_lock);
}

void tasks_sample(struct tick *tick) {
    struct map_entry chosen[TASKS_PER_TICK];
    if (!tick->can_read_stacks || !lock_acquire(&tasks_lock)) return;
    size_t total = tasks.count, count = 0;
    while (count < MIN(total, TASKS_PER_TICK)) {
        next_slot = (next_slot + 1) & (tasks.capacity - 1);
        if (tasks.entries[next_slot].key) chosen[count++] = tasks.entries[next_slot];
    }
    lock_release(&tasks_lock);
    tick->is_eventful |= total && tick->ran_ns;

    for (const struct map_entry *task = chosen; task < chosen + count; task++) {
        walk_begin(tick->walk, tick->method);
        if (!walk_coroutine(tick->walk, task->key) || !timeline_enter()) continue;
        int64_t weight = tick->length_ns * (int64_t)total / (int64_t)count;
        timeline_add((struct cost){walk_intern(tick->walk), (uint16_t)task->value, METRIC_AWAIT, 0, 1, weight});
        session_leave();
    }
}
