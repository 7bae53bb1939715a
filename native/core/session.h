/* One recording, from start to stop, and the lock that guards all of its tables.
 *
 * The lock is taken in signal handlers and allocator hooks, so whoever holds it must not call malloc, take another
 * lock or call into Python. */
#pragma once

#include "base/sampler.h"
#include "core/lock.h"

struct session {
    bool active;
    bool with_memory;
    bool is_child;          /* of the program's first process */
    bool can_copy;          /* READ_COPIED works */
    bool can_ask_residency; /* no sandbox kills for asking which pages are resident */
    os_id pid;
    uint32_t number; /* tells this session's cached pointers from an earlier one's */
    struct lock lock;
    const uint8_t *pause_switch; /* the first byte of a file in the run folder, which every recorded process maps */
};

/* Initial-exec storage never allocates. A library that is loaded late gets little of it, so keep this small. */
struct per_thread {
    struct sampler allocations;
    struct sampler copies;
    int64_t last_copy_sample_ns;
    int64_t call_started_ns; /* these two are memory/pool_calls.h's */
    long faults_before_call;
    int64_t saved_errors;
    struct thread *thread;
    uint32_t thread_session;
    uint16_t allocation_depth; /* of the stack of its latest sample */
    bool in_recorder;
    uint8_t in_allocator; /* an outer hook is counting this allocation */
    uint8_t for_python;   /* this allocation is for Python's object allocator */
};

extern struct session session;
extern _Thread_local struct per_thread local __attribute__((tls_model("initial-exec")));

/* The flag is set just before the lock is taken, and cleared just after it is released or given up on. */
#define ASSERT_LOCKED() ASSERT(local.in_recorder)

/* False in the child of a fork that ran no handler, as after vfork, which must not write into its parent's journal. */
static inline bool session_is_ours(void) { return os_process_id() == LOAD(session.pid); }

/* Take the lock. Returns false if there is nothing to record into, or this thread is already inside. */
bool session_enter(void);

/* The same without a system call, for a function that Python code calls, which the child of a vfork never does. */
bool session_enter_from_python(void);

/* As `session_enter`, but also after recording has been turned off. */
bool session_enter_to_close(void);

/* The same for the watcher, which must not wait while it has a thread suspended. */
bool session_try_enter(void);

/* Release the lock and restore errno. */
void session_leave(void);

/* Without the file, recording is never paused. */
void session_open_pause_switch(const char *folder);
void session_close_pause_switch(void); /* Windows does not delete a file that is mapped */

/* While it is paused, no cost is charged. Blocks that were sampled earlier are still seen to be freed.
 * It needs the lock. */
static inline bool is_paused(void) { return PEEK(*session.pause_switch); }
