/* What /proc tells about this process and its threads. Nothing here calls malloc. */
#pragma once

#include "base/base.h"

struct thread_activity {
    bool blocked;
    uintptr_t futex;         /* the word that it waits on, or 0 */
    uintptr_t stack_pointer; /* 0 if unknown */
};

/* From /proc/self/task/TID/syscall. */
bool procfs_read_system_call(pid_t tid, struct thread_activity *activity);

/* From /proc/self/task/TID/stat, which tells only `blocked` but is readable in more places. */
bool procfs_read_state(pid_t tid, struct thread_activity *activity);

void procfs_each_thread(void (*visit)(pid_t tid));

/* Those sent to a process that none of its threads has taken yet, with signal 1 in the lowest bit. */
uint64_t procfs_pending_signals(pid_t pid);

int procfs_open_memory(void);
