#include "cpython/wrappers.h"

#include "core/session.h"
#include "cpython/interpreter.h"
#include "cpython/objects.h"

enum { METH_FASTCALL = 0x80, METH_METHOD = 0x200 };

/* In PyTypeObject, likewise, from `tp_descr_set`. */
#define WORDS_TO_INITIALIZER 2
#define WORDS_TO_HASH 5 /* from `tp_as_async` */
#define LARGEST_FUNCTION_WORDS 16

static struct wrapper *ever_installed;
static struct slot_hook hash_hook;

/* A built-in function's hash comes from its C function. It may be in a set already, such as `os.supports_fd`, so the
 * hash is taken of a copy that has the original. This hook stays, and does nothing for a function that is not wrapped.
 */
static intptr_t hash_as_before(void *function) {
    intptr_t (*hash)(void *) = hash_hook.original;
    size_t place = (size_t)python.layout.builtin_method;
    struct python_method *definition = (void *)word_at(function, (int)place);
    const struct wrapper *hook = LOAD(ever_installed);
    while (hook && (void *)hook->call != (void *)definition->call) hook = hook->earlier;
    if (!hook) return hash(function);
    struct python_method original = *definition;
    original.call = hook->slot.original;
    void *copy[LARGEST_FUNCTION_WORDS];
    memcpy(copy, function, place + 2 * sizeof *copy); /* up to `m_self` */
    copy[place / sizeof *copy] = &original;
    return hash(copy);
}

static void keep_hash(struct wrapper *hook) {
    slot_hook(&hash_hook, python.builtin_type + python.layout.type_as_async + WORDS_TO_HASH * sizeof hook,
              hash_as_before);
    if (hook->slot.wrapper) return; /* it is listed already */
    hook->earlier = ever_installed;
    STORE(ever_installed, hook);
}

/* NULL if the program has put something else in its place. */
static struct python_method *definition_of(void *function) {
    const struct layout *layout = &python.layout;
    uintptr_t type = function ? word_at(function, layout->object_type) : 0;
    if (type == python.builtin_type) return (void *)word_at(function, layout->builtin_method);
    if (type != python.method_descriptor_type) return NULL;
    return (void *)word_at(function, layout->object_size + WORDS_BEFORE_DEFINITION * (int)sizeof type);
}

void wrapper_install(struct wrapper *hook) {
    if (LOAD(hook->slot.slot)) return;
    void *owner = object_module(hook->module);
    if (hook->class) owner = object_take_attribute(owner, hook->class);
    void *function = hook->class ? object_class_member(owner, hook->name) : object_attribute(owner, hook->name);
    struct python_method *definition = definition_of(function);
    /* Without a GIL, two threads may be here at once. */
    if (definition && strcmp(definition->name, hook->name) == 0 && session_enter()) {
        hook->flags = definition->flags;
        keep_hash(hook);
        slot_hook(&hook->slot, (uintptr_t)&definition->call, hook->call);
        session_leave();
    }
    object_release(function);
    object_release(owner);
}

void wrapper_install_initializer(struct slot_hook *hook, const char *module, const char *class,
                                 int (*initialize)(void *, void *, void *)) {
    if (LOAD(hook->slot)) return;
    void *found = object_take_attribute(object_module(module), class), *member = object_class_member(found, "__init__");
    if (member && word_at(member, python.layout.object_type) == python.slot_wrapper_type && session_enter()) {
        slot_hook(hook, (uintptr_t)found + python.layout.type_descr_set + WORDS_TO_INITIALIZER * sizeof found,
                  initialize);
        session_leave();
        found = NULL; /* the reference is kept, since the hook may be taken out without the GIL */
    }
    object_release(member);
    object_release(found);
}

void *wrapper_argument(const struct wrapper *hook, struct call call, size_t index) {
    if (hook->flags & METH_O) return index == 0 ? call.second : NULL;
    if (hook->flags & METH_VARARGS) return object_item_of_tuple(call.second, index);
    if (!(hook->flags & METH_FASTCALL)) return NULL;
    bool has_class = hook->flags & METH_METHOD;
    void **arguments = has_class ? call.third : call.second;
    return index < (size_t)(has_class ? call.fourth : call.third) ? arguments[index] : NULL;
}
