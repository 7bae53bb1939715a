/* Wrap a function or a method that is written in C. Python code sees the same object as before, and no frame. */
#pragma once

#include "cpython/slots.h"

/* Whatever its calling convention, such a function takes at most five words, and ignores those that it lacks. */
#define CALL_PARAMETERS void *self, void *second, void *third, void *fourth, void *fifth
#define THIS_CALL ((struct call){self, second, third, fourth, fifth})

struct call {
    void *self, *second, *third, *fourth, *fifth;
};

struct wrapper {
    const char *module, *class, *name; /* a module's own function has no class */
    void *(*call)(CALL_PARAMETERS);
    int flags; /* its calling convention */
    struct slot_hook slot;
    struct wrapper *earlier; /* in the list of all that have been installed */
};

/* It does nothing if the module has not been imported. It needs the GIL, and not the session's lock. */
void wrapper_install(struct wrapper *hook);

/* The same for the `tp_init` of a class, which only gets such a wrapper if it is written in C. */
void wrapper_install_initializer(struct slot_hook *hook, const char *module, const char *class,
                                 int (*initialize)(void *self, void *arguments, void *keywords));

static inline void *wrapper_call_original(const struct wrapper *hook, struct call call) {
    void *(*original)(CALL_PARAMETERS) = hook->slot.original;
    return original(call.self, call.second, call.third, call.fourth, call.fifth);
}

/* A positional argument, without a new reference; or NULL. */
void *wrapper_argument(const struct wrapper *hook, struct call call, size_t index);
