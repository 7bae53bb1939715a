/* A greenlet is suspended inside `switch` or `throw`, and resumes by returning from it. Wrapping both, as methods and
 * in the C interface that gevent calls, needs none of greenlet's private structures. Its frames stay readable
 * meanwhile. */
#include "cpu/greenlets.h"

#include "core/session.h"
#include "cpu/suspended.h"
#include "cpython/objects.h"
#include "cpython/slots.h"
#include "stack/coroutines.h"

/* From greenlet.h: places in the C interface, and the word after an object's header that points to its state. */
enum { API_TYPE = 0, API_THROW = 5, API_SWITCH = 6 };
#define STATE_WORD 2
#define STATE_WORDS_SEARCHED 32

enum { SWITCH_METHOD, THROW_METHOD, SWITCH_FUNCTION, THROW_FUNCTION, HOOK_COUNT };

static struct slot_hook hooks[HOOK_COUNT];
static uintptr_t greenlet_type;
static void *(*initialize)(void);

static uintptr_t suspend(void) {
    uintptr_t frame = (uintptr_t)own_top_frame();
    if (frame) suspended_add_greenlet(frame, 0);
    return frame;
}

static void *resume(uintptr_t frame, void *result) {
    if (frame) suspended_remove(frame);
    return result;
}

static void *switch_through(void *(*original)(void *, void *, void *), void *greenlet, void *arguments,
                            void *keywords) {
    uintptr_t frame = suspend();
    return resume(frame, original(greenlet, arguments, keywords));
}

static void *switch_method(void *greenlet, void *arguments, void *keywords) {
    return switch_through(hooks[SWITCH_METHOD].original, greenlet, arguments, keywords);
}

static void *switch_function(void *greenlet, void *arguments, void *keywords) {
    return switch_through(hooks[SWITCH_FUNCTION].original, greenlet, arguments, keywords);
}

static void *throw_method(void *greenlet, void *arguments) {
    void *(*original)(void *, void *) = hooks[THROW_METHOD].original;
    uintptr_t frame = suspend();
    return resume(frame, original(greenlet, arguments));
}

static void *throw_function(void *greenlet, void *type, void *value, void *traceback) {
    void *(*original)(void *, void *, void *, void *) = hooks[THROW_FUNCTION].original;
    uintptr_t frame = suspend();
    return resume(frame, original(greenlet, type, value, traceback));
}

static void hook_module(void *module) {
    void *capsule = object_attribute(module, "_C_API");
    void **api = capsule ? python.capsule_pointer(capsule, "greenlet._C_API") : NULL;
    if (capsule && !api) python.clear_error();
    object_release(capsule);
    if (!api) return;
    greenlet_type = (uintptr_t)api[API_TYPE];
    method_hook(&hooks[SWITCH_METHOD], greenlet_type, "switch", METH_VARARGS | METH_KEYWORDS, switch_method);
    method_hook(&hooks[THROW_METHOD], greenlet_type, "throw", METH_VARARGS, throw_method);
    slot_hook(&hooks[SWITCH_FUNCTION], (uintptr_t)&api[API_SWITCH], switch_function);
    slot_hook(&hooks[THROW_FUNCTION], (uintptr_t)&api[API_THROW], throw_function);
}

void greenlets_hook(void) {
    void *module = object_module("greenlet._greenlet");
    hook_module(module);
    object_release(module);
}

void greenlets_unhook(void) {
    for (size_t index = 0; index < HOOK_COUNT; index++) slot_unhook(&hooks[index]);
}

static void *initialize_then_hook(void) {
    void *module = initialize();
    if (LOAD(session.active)) hook_module(module);
    return module;
}

void *greenlets_wrap_initializer(void *initializer) {
    if (!initializer) return NULL;
    initialize = initializer;
    return initialize_then_hook;
}

/* Through the type's own getter, since a subclass may have put the program's code in its place. */
static void *frame_object_of(uintptr_t greenlet) {
    const struct python_getter *getter = (const void *)word_at((const void *)greenlet_type, python.layout.type_getset);
    while (getter && getter->name && strcmp(getter->name, "gr_frame") != 0) getter++;
    void *found = getter && getter->name ? getter->get((void *)greenlet, getter->context) : NULL;
    if (!found) python.clear_error();
    return found;
}

/* It will resume without a wrapper to see it. But the word of its state that holds its frame is then cleared. */
void greenlets_add_if_suspended(struct reader *reader, uintptr_t object) {
    const struct layout *layout = &python.layout;
    if (!greenlet_type ||
        !python.is_subtype((void *)word_at((const void *)object, layout->object_type), (void *)greenlet_type))
        return;
    uintptr_t state = reader_word(reader, object + layout->object_size + STATE_WORD * sizeof state);
    uintptr_t frame_object = state ? (uintptr_t)frame_object_of(object) : 0;
    for (uintptr_t holder = state; frame_object && holder < state + STATE_WORDS_SEARCHED * sizeof state;
         holder += sizeof holder) {
        if (reader_word(reader, holder) != frame_object) continue;
        suspended_add_greenlet(frame_of_object(reader, frame_object), holder);
        break;
    }
    object_release((void *)frame_object);
}
