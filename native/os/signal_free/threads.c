/* A `threading.Thread` is started through `_thread`, and the first thing that it does is to ask for its own id. Both
 * know the `Thread` object, by which the origin of its work passes from one to the other. Any other thread is found by
 * the watcher. */
#include "cpu/handover.h"
#include "cpu/lifecycle.h"
#include "cpu/watcher.h"
#include "cpython/objects.h"
#include "os/signal_free/wrappers.h"
#include "stack/callers.h"
#include "stack/coroutines.h"

enum { START, START_JOINABLE, GET_NATIVE_ID };

/* `Thread.start` waits until its thread has begun, so only threads that start others at the same moment take room. */
static struct start {
    uintptr_t thread_object;
    uint64_t origin;
} starts[64];
static size_t start_count;

/* In both `Thread.start` and `Thread._set_native_id`, it is `self`. It is only compared. */
static uintptr_t first_variable_of_caller(void) {
    uintptr_t frame = find_caller(CALLER_THREADING, 1);
    return frame ? caller_variable(frame, 0) : 0;
}

static void *note_then_start(int which, struct call call) {
    struct start start = {first_variable_of_caller(), 0};
    if (start.thread_object) start.origin = handover_start_thread();
    if (start.thread_object && session_enter()) {
        starts[start_count++ % LENGTH(starts)] = start;
        session_leave();
    }
    void *result = wrapper_call_original(&thread_wrappers[which], call);
    if (!start.thread_object) watcher_look_for_threads();
    return result;
}

static void *start(CALL_PARAMETERS) { return note_then_start(START, THIS_CALL); }
static void *start_joinable(CALL_PARAMETERS) { return note_then_start(START_JOINABLE, THIS_CALL); }

/* Returns false for a thread that has begun before, as one that runs gevent's `Thread`s has. */
static bool take_start(uintptr_t thread_object, uint64_t *origin) {
    if (!thread_object || !session_enter()) return false;
    struct start *found = NULL;
    for (size_t age = 1; age <= LENGTH(starts) && !found; age++) {
        struct start *each = &starts[(start_count - age) % LENGTH(starts)];
        if (each->thread_object == thread_object) found = each;
    }
    if (found) *origin = found->origin, found->thread_object = 0;
    session_leave();
    return found;
}

static void *begin_then_get_native_id(CALL_PARAMETERS) {
    uint64_t origin;
    if (take_start(first_variable_of_caller(), &origin)) {
        os_notice_own_exit();
        lifecycle_begin_own(ROLE_PYTHON, false);
        handover_begin_thread(origin);
    }
    return wrapper_call_original(&thread_wrappers[GET_NATIVE_ID], THIS_CALL);
}

struct wrapper thread_wrappers[] = {
    [START] = {"_thread", NULL, "start_new_thread", .call = start},
    [START_JOINABLE] = {"_thread", NULL, "start_joinable_thread", .call = start_joinable},
    [GET_NATIVE_ID] = {"_thread", NULL, "get_native_id", .call = begin_then_get_native_id},
    {0},
};
