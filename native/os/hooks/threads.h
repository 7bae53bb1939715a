/* What the hook of a call that starts a thread hands on to that thread. */
#pragma once

#include "journal/journal.h"

struct launch {
    void *run, *argument;
    enum thread_role role;
    bool is_profiler_thread;
    uint64_t start;
};

/* `caller` is an address in the code that starts the thread. Threads of the library whose path has `profiler_file`
 * work for the recording. Returns a block from malloc, or NULL. */
struct launch *launch_new(void *run, void *argument, uintptr_t caller, const char *profiler_file);

/* The first thing that the new thread does. It frees the block. */
struct launch launch_begin(struct launch *block);
