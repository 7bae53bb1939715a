/* Read a chain of Python frames, trusting no pointer, and give it a stack number in the journal.
 *
 * Reading needs no lock, so that the watcher's system calls hold nobody up. Interning needs the session's lock. */
#pragma once

#include "core/reader.h"

#define MOST_FRAMES 32768

struct raw_frame {
    uintptr_t code;
    uintptr_t instruction; /* an address or, if the layout has no `frame_instruction`, an offset */
    int32_t bytecode_copy;
    bool is_generator;
    bool entered_from_c;
};

/* A frame of the walk that was last interned, and the stack that ends with it. */
struct known_frame {
    uintptr_t code, instruction;
    uint32_t stack;
};

struct walk {
    struct reader reader;
    uint32_t origin;     /* the stack that the frames lie on: see journal/origins.h */
    uintptr_t top_frame; /* of a thread */
    size_t depth;
    struct raw_frame frames[MOST_FRAMES]; /* the innermost first */
    uint32_t interned[MOST_FRAMES];

    /* Walks that follow each other share most of their outer frames, which then need no looking up. */
    struct known_frame known[MOST_FRAMES]; /* the outermost first */
    size_t known_depth;
    uint32_t known_origin;
    uint32_t known_at_deaths; /* once a code object has died, an address may mean another */

    /* Set by `walk_intern`. An address of 0 means that there is none. */
    uintptr_t innermost_instruction;
    uintptr_t python_call; /* the instruction that called the innermost frame, if it ran no C code to speak of */
    bool builds_instance;  /* the innermost frame is an `__init__` or `__new__` */
};

struct walk *walk_new(void);
void walk_free(struct walk *walk);

void walk_begin(struct walk *walk, enum read_method method);

/* The frame that a thread is running, or 0. */
uintptr_t walk_top_frame(struct reader *reader, uintptr_t thread_state);

/* Add one frame, unless it is the interpreter's own, and tell its caller. Returns false if it is unreadable. */
bool walk_frame(struct walk *walk, uintptr_t frame, uintptr_t *caller);

/* Add all of a thread's frames. Returns false if the chain is broken, as it is for moments while it changes.
 * In a sub-interpreter they go on with those of `main_state`, the thread's state in the main one, if that is not 0. */
bool walk_thread(struct walk *walk, uintptr_t thread_state, uintptr_t main_state);
bool walk_thread_from(struct walk *walk, uintptr_t top_frame, uintptr_t thread_state, uintptr_t main_state);

/* Returns the stack, or NO_RECORD if the frames made no sense. */
uint32_t walk_intern(struct walk *walk);

/* The walk that whoever holds the session's lock may use. */
extern struct walk *shared_walk;

enum stack_use {
    FOR_EVENT, /* what is counted in full needs its very own stack */
    FOR_SAMPLE /* one of many may be charged to a variant of it: see journal/recursion.h */
};

uint32_t walk_intern_as(struct walk *walk, enum stack_use use);

/* A thread's stack, read into `shared_walk`. */
uint32_t capture_stack_on(uint32_t origin, uintptr_t thread_state, uintptr_t main_state, enum read_method method,
                          enum stack_use use);

static inline uint32_t capture_stack(uintptr_t thread_state, uintptr_t main_state, enum read_method method,
                                     enum stack_use use) {
    return capture_stack_on(0, thread_state, main_state, method, use);
}
