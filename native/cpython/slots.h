/* Wrap a C slot of a built-in type. Python code cannot see the slots that the recorder wraps. */
#pragma once

#include "cpython/interpreter.h"

struct slot_hook {
    void **slot; /* NULL while the hook is out */
    void *original;
    void *wrapper;
};

static inline void slot_hook(struct slot_hook *hook, uintptr_t slot, void *wrapper) {
    if (hook->slot) return;
    *hook = (struct slot_hook){(void **)slot, *(void **)slot, wrapper};
    STORE(*hook->slot, wrapper);
}

/* The same for the C function of a type's own method, if it has that one with those flags. */
static inline void method_hook(struct slot_hook *hook, uintptr_t type, const char *name, int flags, void *wrapper) {
    const struct python_method *method = (const void *)word_at((const void *)type, python.layout.type_methods);
    for (; method && method->name; method++)
        if (strcmp(method->name, name) == 0 && method->flags == flags)
            slot_hook(hook, (uintptr_t)&method->call, wrapper);
}

/* If another tool has wrapped the slot since, the hook stays in its chain. */
static inline void slot_unhook(struct slot_hook *hook) {
    if (!hook->slot || *hook->slot != hook->wrapper) return;
    STORE(*hook->slot, hook->original);
    hook->slot = NULL;
}
