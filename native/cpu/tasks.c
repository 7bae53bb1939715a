/* Whatever the event loop, a task drives its coroutine, or one step of an asynchronous generator, through that type's
 * `am_send` slot, `tp_iternext` slot or `send` method. Wrapping those lists the tasks without knowing anything of a
 * loop's own structures. */
#include "cpu/tasks.h"

#include "base/map.h"
#include "core/session.h"
#include "cpu/greenlets.h"
#include "cpu/suspended.h"
#include "cpython/heap_walk.h"
#include "cpython/interpreter.h"
#include "cpython/slots.h"
#include "stack/coroutines.h"

#define SUSPENDED 1 /* PYGEN_NEXT */

enum { SEND_SLOT, SEND_METHOD, DEALLOC, STEP_NEXT, STEP_SEND_SLOT, STEP_SEND_METHOD, STEP_DEALLOC, HOOK_COUNT };

static struct slot_hook hooks[HOOK_COUNT];

/* The last step on this thread that ended in a suspension. Both are only compared. */
static _Thread_local struct step {
    uintptr_t coroutine;
    const void *yielded;
} last_step __attribute__((tls_model("initial-exec")));

static void begin_step(void *coroutine) {
    last_step.yielded = NULL;
    suspended_prefetch((uintptr_t)coroutine);
}

/* One that hands on what another has just yielded is driving that one by hand. */
static void *end_step(void *coroutine, void *yielded) {
    if (yielded)
        suspended_add_task((uintptr_t)coroutine, yielded == last_step.yielded ? last_step.coroutine : 0);
    else
        suspended_remove((uintptr_t)coroutine);
    last_step = (struct step){(uintptr_t)coroutine, yielded};
    return yielded;
}

static int send_through_slot(int (*original)(void *, void *, void **), void *coroutine, void *value, void **result) {
    if (is_inside_await()) return original(coroutine, value, result);
    begin_step(coroutine);
    int status = original(coroutine, value, result);
    end_step(coroutine, status == SUSPENDED ? *result : NULL);
    return status;
}

static int send_slot(void *coroutine, void *value, void **result) {
    return send_through_slot(hooks[SEND_SLOT].original, coroutine, value, result);
}

static int step_send_slot(void *step, void *value, void **result) {
    return send_through_slot(hooks[STEP_SEND_SLOT].original, step, value, result);
}

static void *send_through(void *(*original)(void *, void *), void *coroutine, void *value) {
    if (is_inside_await()) return original(coroutine, value);
    begin_step(coroutine);
    return end_step(coroutine, original(coroutine, value));
}

static void *send_method(void *coroutine, void *value) {
    return send_through(hooks[SEND_METHOD].original, coroutine, value);
}

static void *step_send_method(void *step, void *value) {
    return send_through(hooks[STEP_SEND_METHOD].original, step, value);
}

static void *step_next(void *step) {
    void *(*original)(void *) = hooks[STEP_NEXT].original;
    if (is_inside_await()) return original(step);
    begin_step(step);
    return end_step(step, original(step));
}

static void dealloc(void *coroutine) {
    suspended_remove((uintptr_t)coroutine);
    ((void (*)(void *))hooks[DEALLOC].original)(coroutine);
}

static void step_dealloc(void *step) {
    suspended_remove((uintptr_t)step);
    ((void (*)(void *))hooks[STEP_DEALLOC].original)(step);
}

/* The search for what was suspended before the recording began. */
static struct reader *reader;
static struct map found;

static void add_if_suspended(uintptr_t object) {
    if (word_at((const void *)object, python.layout.object_type) != python.coroutine_type) {
        greenlets_add_if_suspended(reader, object);
    } else if (coroutine_awaited(reader, object) && map_insert(&found, object, 0)) {
        suspended_add_task(object, 0);
    }
}

static void add_running(uintptr_t coroutine) { suspended_add_task(coroutine, 0); }

static void remove_awaited_by(uintptr_t coroutine) {
    uintptr_t inner = coroutine_awaited(reader, coroutine);
    /* What lies beyond another that was found is that one's to remove. */
    for (int steps = 0; inner && steps < LONGEST_CHAIN && !map_find(&found, inner); steps++)
        inner = coroutine_awaited(reader, inner);
    if (inner) suspended_remove(inner);
}

static void add_existing(void) {
    if (!(reader = pages_new(sizeof *reader))) return;
    reader->pid = session.pid;
    reader_begin(reader, session.can_copy ? READ_COPIED : READ_PROBED);
    heap_walk(add_if_suspended);
    for (size_t slot = 0; slot < found.capacity; slot++)
        if (found.entries[slot].key) remove_awaited_by(found.entries[slot].key);
    coroutines_each_running(reader, add_running);
    map_clear(&found);
    pages_free(reader, sizeof *reader);
}

static void hook_send_slot(struct slot_hook *hook, uintptr_t type, void *wrapper) {
    uintptr_t slot = word_at((const void *)type, python.layout.type_as_async) + python.layout.async_send;
    if (*(void **)slot) slot_hook(hook, slot, wrapper);
}

void tasks_open(void) {
    static os_id opened_in;
    const struct layout *layout = &python.layout;
    /* The child of a fork leaves its parent's tasks behind. */
    bool follows_fork = hooks[SEND_SLOT].slot && opened_in != session.pid;
    opened_in = session.pid;
    suspended_open();
    if (follows_fork) return;
    uintptr_t coroutine = python.coroutine_type, step = python.async_step_type;
    slot_hook(&hooks[DEALLOC], coroutine + layout->type_dealloc, dealloc);
    slot_hook(&hooks[STEP_DEALLOC], step + layout->type_dealloc, step_dealloc);
    hook_send_slot(&hooks[SEND_SLOT], coroutine, send_slot);
    hook_send_slot(&hooks[STEP_SEND_SLOT], step, step_send_slot);
    slot_hook(&hooks[STEP_NEXT], step + layout->type_iternext, step_next);
    method_hook(&hooks[SEND_METHOD], coroutine, "send", METH_O, send_method);
    method_hook(&hooks[STEP_SEND_METHOD], step, "send", METH_O, step_send_method);
    greenlets_hook();
    add_existing();
}

void tasks_close(void) {
    for (size_t index = 0; index < HOOK_COUNT; index++) slot_unhook(&hooks[index]);
    greenlets_unhook();
    suspended_close();
}
