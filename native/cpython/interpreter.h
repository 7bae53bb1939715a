/* The running interpreter: its layout, and the few symbols that the recorder looks up by name. */
#pragma once

#include <string.h>

#include "cpython/layout.h"
#include "heatline.h"
#include "os/os.h"

/* PyMemAllocatorEx and PyObjectArenaAllocator, which are public and the same in every version. */
struct python_allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void *(*allocate_zeroed)(void *context, size_t count, size_t size);
    void *(*reallocate)(void *context, void *block, size_t size);
    void (*release)(void *context, void *block);
};

struct arena_allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void (*release)(void *context, void *block, size_t size);
};

/* PyMethodDef, likewise. */
struct python_method {
    const char *name;
    void *(*call)(void *self, void *argument);
    int flags;
    const char *doc;
};

/* In PyMethodDescrObject, likewise, the definition follows a type and two names. */
#define WORDS_BEFORE_DEFINITION 3

/* PyGetSetDef, likewise. */
struct python_getter {
    const char *name;
    void *(*get)(void *self, void *context);
    void *set;
    const char *doc;
    void *context;
};

#define METH_VARARGS 1
#define METH_KEYWORDS 2
#define METH_NOARGS 4
#define METH_O 8

/* Py_buffer, likewise. */
struct python_buffer {
    const unsigned char *bytes;
    void *owner;
    size_t size;
    uintptr_t rest[8];
};

struct interpreter {
    struct layout layout;
    uintptr_t code_type, string_type, bytes_type, list_type, builtin_type, method_descriptor_type, slot_wrapper_type,
        property_type;
    uintptr_t generator_type, coroutine_type, async_generator_type, async_step_type;
    struct range eval_loop;
    struct range runtime;     /* _PyRuntime, which holds the GIL's mutex and condition */
    const int *gc_collecting; /* NULL if it was not found */
    void *state;

    /* Offsets that differ between patch releases, so no layout has them. */
    size_t thread_interpreter, interpreter_next, interpreter_threads;

    /* These five only read memory, so a signal handler may call them. */
    void *(*this_thread_state)(void);
    void *(*first_thread_state)(void *state);
    void *(*newest_interpreter)(void);
    int (*is_finalizing)(void);
    void *(*current_thread_state)(void); /* before 3.12, that of whichever thread has the GIL */

    int (*add_pending_call)(int (*call)(void *), void *argument);
    void *(*new_function)(const void *definition, void *self, void *module);
    void *(*build_value)(const char *format, ...);
    const char *(*allocator_name)(void);
    void (*get_allocator)(int domain, struct python_allocator *);
    void (*set_allocator)(int domain, struct python_allocator *);
    void (*get_arena_allocator)(struct arena_allocator *);
    void (*set_arena_allocator)(struct arena_allocator *);
    unsigned long (*thread_ident)(void);

    /* For cpython/objects.h. */
    void *(*modules)(void);
    void *(*interned_string)(const char *text);
    void *(*generic_attribute)(void *object, void *name);
    void *(*class_attribute)(void *class, void *name); /* it neither takes a reference nor raises */
    void *(*get_item)(void *object, void *key);
    void *(*dictionary_keys)(void *dictionary);
    void *(*dictionary_values)(void *dictionary);
    intptr_t (*list_length)(void *list);
    void *(*list_item)(void *list, intptr_t index);
    unsigned long long (*as_natural_number)(void *number);
    void *(*call_without_arguments)(void *function);
    void *(*capsule_pointer)(void *capsule, const char *name);
    int (*is_subtype)(void *type, void *base);
    void (*visit_objects)(int (*visit)(void *object, void *argument), void *argument); /* NULL before 3.12 */
    void *(*tuple_item)(void *tuple, intptr_t index);
    int (*get_buffer)(void *object, struct python_buffer *buffer, int flags);
    void (*release_buffer)(struct python_buffer *buffer);
    void (*clear_error)(void);
    void (*release)(void *object_or_null);
};

extern struct interpreter python;

/* NULL past the last one. */
const struct layout *layout_at(int index);

enum heatline_result interpreter_find(const char *layout_name);

/* The calling thread's PyThreadState, or 0. Once Python is finalizing, it may have been freed by another thread. */
static inline uintptr_t own_thread_state(void) {
    return python.is_finalizing() ? 0 : (uintptr_t)python.this_thread_state();
}

static inline uintptr_t word_at(const void *bytes, int offset) {
    uintptr_t word;
    memcpy(&word, (const char *)bytes + offset, sizeof word);
    return word;
}

static inline int32_t int_at(const void *bytes, int offset) {
    int32_t number;
    memcpy(&number, (const char *)bytes + offset, sizeof number);
    return number;
}
