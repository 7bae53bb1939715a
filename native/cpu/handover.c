/* Every pool passes some object from the line that submits a task to the worker that runs it, through functions that
 * are written in C. Those are wrapped, so that an origin travels with the object:
 *
 * - an item of a `SimpleQueue`, in `ThreadPoolExecutor` and the pools of `multiprocessing`;
 * - a copy of the context, in anyio and trio;
 * - the keyword arguments of `submit`, in `ProcessPoolExecutor` and loky, as far as the thread that pickles them;
 * - a pickle, on its way to another process and back.
 *
 * A coroutine such as `to_thread` may be a task by itself, with no line of the user's in it. It then passes on the
 * origin that the task was made with.
 *
 * For any other caller, a wrapper only costs a look at the calling frame. */
#include "cpu/handover.h"

#include "core/messages.h"
#include "cpu/lifecycle.h"
#include "cpython/interpreter.h"
#include "cpython/objects.h"
#include "cpython/wrappers.h"
#include "journal/origins.h"
#include "stack/callers.h"
#include "stack/thread_states.h"

#define NEARBY 7          /* frames, from a pool's own function to the call that sends or receives */
#define KWARGS_VARIABLE 3 /* in `submit(self, fn, *args, **kwargs)` */
#define LENGTH_BYTES 4    /* which a connection sends before a message, in the same write if that is short */

enum {
    PUT,
    PUT_NOWAIT,
    GET,
    GET_NOWAIT,
    COPY_CONTEXT,
    RUN,
    WRITE,
    WRITE_FILE,
    READ,
    DUMP,
    LOADS,
    EXEC_BUILTIN,
    EXEC_DYNAMIC,
    HOOKS
};

static struct wrapper hooks[HOOKS];
static struct slot_hook new_task_hook;

/* That of the task that trio is running, or ran last. */
static _Thread_local void *trio_context;

/* By an object's address. That of a context or a cancelled task stays until the address is used again. */
static struct map pending;

void handover_open(const char *folder) {
    pending = (struct map){0};
    origins_open();
    messages_open(folder);
}

void handover_close(void) {
    map_clear(&pending);
    messages_close();
}

static uint32_t own_origin(void) {
    const struct thread *thread = own_thread();
    return thread ? thread->states->origin : EMPTY_STACK;
}

static void set_own_origin(uint32_t origin) {
    struct thread *thread = own_thread();
    if (thread) STORE(thread->states->origin, origin);
}

static uint32_t origin_here(enum handed_over what) {
    uint32_t base = origin_to_extend(own_origin());
    return origin_new(capture_stack_on(base, own_thread_state(), 0, READ_PROBED_ONCE, FOR_SAMPLE), what);
}

/* What the running task is known by in `pending`, if all that it does is hand this work over; else 0. */
static uintptr_t offloading_task(void) {
    uintptr_t frame = find_caller(CALLER_OFFLOADS, NEARBY);
    if (!frame) return 0;
    while (is_caller(outer_frame(frame), CALLER_OFFLOADS | CALLER_CONTEXTS)) frame = outer_frame(frame);
    if (is_caller(outer_frame(frame), CALLER_TRIO)) return (uintptr_t)trio_context;
    return is_caller(outer_frame(frame), CALLER_ASYNCIO) ? frame : 0;
}

static void give(uintptr_t object) {
    uintptr_t task = offloading_task();
    bool relays = find_caller(CALLER_RELAYS, 1);
    if (!object || !session_enter_from_python()) return;
    const uint64_t *of_task = task ? map_find(&pending, task) : NULL;
    uint32_t origin = of_task ? (uint32_t)*of_task : relays ? own_origin() : origin_here(HANDED_TASK);
    uint64_t *earlier = map_find(&pending, object);
    if (earlier)
        *earlier = origin;
    else
        map_insert(&pending, object, origin);
    session_leave();
}

/* Work for whoever gave the object, or for nobody. The main thread only takes tasks to cancel them. */
static void take(void *object) {
    if (!session_enter_from_python()) return;
    uint64_t origin = EMPTY_STACK;
    if (object) map_remove(&pending, (uintptr_t)object, &origin);
    if (own_thread() && own_thread()->role != ROLE_MAIN) set_own_origin((uint32_t)origin);
    session_leave();
}

static void *give_then_put(int hook, struct call call) {
    if (find_caller(CALLER_QUEUES, 1)) give((uintptr_t)wrapper_argument(&hooks[hook], call, 0));
    return wrapper_call_original(&hooks[hook], call);
}

static void *get_then_take(int hook, struct call call) {
    if (!find_caller(CALLER_QUEUES, 1)) return wrapper_call_original(&hooks[hook], call);
    if (hook == GET) take(NULL); /* it may now be idle */
    void *item = wrapper_call_original(&hooks[hook], call);
    take(item);
    return item;
}

static void *put(CALL_PARAMETERS) { return give_then_put(PUT, THIS_CALL); }
static void *put_nowait(CALL_PARAMETERS) { return give_then_put(PUT_NOWAIT, THIS_CALL); }
static void *get(CALL_PARAMETERS) { return get_then_take(GET, THIS_CALL); }
static void *get_nowait(CALL_PARAMETERS) { return get_then_take(GET_NOWAIT, THIS_CALL); }

static void *copy_context_then_give(CALL_PARAMETERS) {
    void *context = wrapper_call_original(&hooks[COPY_CONTEXT], THIS_CALL);
    if (context && find_caller(CALLER_CONTEXTS, 1)) give((uintptr_t)context);
    return context;
}

/* The entry stays, because the submitter runs something in the context too. */
static void *borrow_while_running(CALL_PARAMETERS) {
    uintptr_t caller = find_caller(CALLER_CONTEXTS | CALLER_TRIO, 1);
    if (is_caller(caller, CALLER_TRIO)) trio_context = self;
    if (!is_caller(caller, CALLER_CONTEXTS) || !session_enter_from_python())
        return wrapper_call_original(&hooks[RUN], THIS_CALL);
    uint32_t recording = session.number, before = own_origin();
    const uint64_t *origin = map_find(&pending, (uintptr_t)self);
    if (origin) set_own_origin((uint32_t)*origin);
    session_leave();
    void *result = wrapper_call_original(&hooks[RUN], THIS_CALL);
    if (origin && session_enter_from_python()) {
        if (recording == session.number) set_own_origin(before);
        session_leave();
    }
    return result;
}

static void *take_then_dump(CALL_PARAMETERS) {
    if (PEEK(pending.capacity) && find_caller(CALLER_FEEDS, NEARBY)) {
        void *keywords = object_attribute(wrapper_argument(&hooks[DUMP], THIS_CALL, 0), "kwargs");
        take(keywords);
        object_release(keywords);
    }
    return wrapper_call_original(&hooks[DUMP], THIS_CALL);
}

static void attach_origin(const unsigned char *bytes, size_t size) {
    if (size < LENGTH_BYTES) return;
    size_t length = 0;
    for (int index = 0; index < LENGTH_BYTES; index++) length = length << 8 | bytes[index];
    if (size == LENGTH_BYTES && !length) return; /* an empty message only wakes a thread */
    bool has_length = length == size - LENGTH_BYTES;
    uint64_t digest = has_length ? message_digest(bytes + LENGTH_BYTES, length) : message_digest(bytes, size);
    if (!session_enter_from_python()) return;
    if (own_origin() != EMPTY_STACK) message_attach(digest, origin_export(own_origin()));
    session_leave();
}

static void detach_origin(const unsigned char *bytes, size_t size) {
    uint64_t digest = message_digest(bytes, size);
    if (!session_enter_from_python()) return;
    set_own_origin(origin_import(message_detach(digest)));
    session_leave();
}

/* `submit` queues its task in Python, and then writes to wake the thread that sends it. */
static void *give_then_send(int hook, struct call call) {
    if (find_caller(CALLER_TRANSPORT, 1)) {
        uintptr_t submit = find_caller(CALLER_SUBMITS, NEARBY);
        if (submit)
            give(caller_variable(submit, KWARGS_VARIABLE));
        else if (find_caller(CALLER_RELAYS, NEARBY))
            object_visit_bytes(wrapper_argument(&hooks[hook], call, 1), attach_origin);
    }
    return wrapper_call_original(&hooks[hook], call);
}

static void *give_then_write(CALL_PARAMETERS) { return give_then_send(WRITE, THIS_CALL); }
/* The pipes of Windows keep messages apart, so no length comes first. */
static void *give_then_write_file(CALL_PARAMETERS) { return give_then_send(WRITE_FILE, THIS_CALL); }

static bool is_relaying(void) { return find_caller(CALLER_TRANSPORT, 1) && find_caller(CALLER_RELAYS, NEARBY); }

static void detach_if_length(const unsigned char *bytes, size_t size) {
    if (size == LENGTH_BYTES) detach_origin(bytes, size);
}

/* A long message takes a while to receive, so its length, which is then sent by itself, has the origin too. */
static void *read_then_take(CALL_PARAMETERS) {
    void *bytes = wrapper_call_original(&hooks[READ], THIS_CALL);
    if (bytes && is_relaying()) object_visit_bytes(bytes, detach_if_length);
    return bytes;
}

static void *take_then_load(CALL_PARAMETERS) {
    if (is_relaying()) object_visit_bytes(wrapper_argument(&hooks[LOADS], THIS_CALL, 0), detach_origin);
    return wrapper_call_original(&hooks[LOADS], THIS_CALL);
}

static int give_then_make_task(void *task, void *arguments, void *keywords) {
    uintptr_t frame = LOAD(session.active) ? coroutine_frame(object_item_of_tuple(arguments, 0)) : 0;
    if (is_caller(frame, CALLER_OFFLOADS)) give(frame);
    return ((int (*)(void *, void *, void *))new_task_hook.original)(task, arguments, keywords);
}

/* Most of these modules are only imported once the program runs. */
static void *import_then_hook(int hook, struct call call) {
    void *result = wrapper_call_original(&hooks[hook], call);
    if (result && LOAD(session.active)) handover_hook();
    return result;
}

static void *exec_builtin(CALL_PARAMETERS) { return import_then_hook(EXEC_BUILTIN, THIS_CALL); }
static void *exec_dynamic(CALL_PARAMETERS) { return import_then_hook(EXEC_DYNAMIC, THIS_CALL); }

static struct wrapper hooks[HOOKS] = {
    [PUT] = {"_queue", "SimpleQueue", "put", .call = put},
    [PUT_NOWAIT] = {"_queue", "SimpleQueue", "put_nowait", .call = put_nowait},
    [GET] = {"_queue", "SimpleQueue", "get", .call = get},
    [GET_NOWAIT] = {"_queue", "SimpleQueue", "get_nowait", .call = get_nowait},
    [COPY_CONTEXT] = {"_contextvars", NULL, "copy_context", .call = copy_context_then_give},
    [RUN] = {"_contextvars", "Context", "run", .call = borrow_while_running},
    [WRITE] = {"os", NULL, "write", .call = give_then_write},
    [WRITE_FILE] = {"_winapi", NULL, "WriteFile", .call = give_then_write_file},
    [READ] = {"os", NULL, "read", .call = read_then_take},
    [DUMP] = {"_pickle", "Pickler", "dump", .call = take_then_dump},
    [LOADS] = {"_pickle", NULL, "loads", .call = take_then_load},
    [EXEC_BUILTIN] = {"_imp", NULL, "exec_builtin", .call = exec_builtin},
    [EXEC_DYNAMIC] = {"_imp", NULL, "exec_dynamic", .call = exec_dynamic},
};

void handover_hook(void) {
    for (int hook = 0; hook < HOOKS; hook++) wrapper_install(&hooks[hook]);
    wrapper_install_initializer(&new_task_hook, "_asyncio", "Task", give_then_make_task);
}

void handover_unhook(void) {
    for (int hook = 0; hook < HOOKS; hook++) slot_unhook(&hooks[hook].slot);
    slot_unhook(&new_task_hook);
}

uint64_t handover_start_thread(void) {
    if (!session_enter_from_python()) return 0;
    uint64_t start = (uint64_t)session.number << 32 | origin_here(HANDED_THREAD);
    session_leave();
    return start;
}

void handover_begin_thread(uint64_t start) {
    if (!(uint32_t)start || !session_enter_from_python()) return;
    if (start >> 32 == session.number) set_own_origin((uint32_t)start);
    session_leave();
}
