/* What a back end calls when the program forks, or confines itself. */
#pragma once

#include "base/base.h"

/* In the child of a fork that was being recorded: start a journal of its own. The hooks are still in place. */
void recorder_follow_fork(void);

/* In the child of any fork, before anything else runs. */
void recorder_abandon_parent(void);

bool recorder_is_hooked(void);

/* Before a filter of system calls that forbids at most `os_copy_memory`. What it says holds for forked children too. */
void recorder_expect_filter(bool allows_copying);

/* Before one that forbids asking which pages are resident. */
void recorder_forgo_residency(void);

/* Before one that forbids more: finish the journal, and make no system call in this process again. */
void recorder_stop_for_sandbox(void);
