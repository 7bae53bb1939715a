#include "cpython/wrappers.h"

#include "core/session.h"
#include "cpython/interpreter.h"
#include "cpython/objects.h"

enum { METH_FASTCALL = 0x80, METH_METHOD = 0x200 };

/* In PyMethodDescrObject, which is public, the definition follows a type and two names. */
#define WORDS_BEFORE_DEFINITION 3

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
        slot_hook(&hook->slot, (uintptr_t)&definition->call, hook->call);
        session_leave();
    }
    object_release(function);
    object_release(owner);
}

void *wrapper_argument(const struct wrapper *hook, struct call call, size_t index) {
    if (hook->flags & METH_O) return index == 0 ? call.second : NULL;
    if (!(hook->flags & METH_FASTCALL)) return NULL;
    bool has_class = hook->flags & METH_METHOD;
    void **arguments = has_class ? call.third : call.second;
    return index < (size_t)(has_class ? call.fourth : call.third) ? arguments[index] : NULL;
}
