/* What the files of hooks offer to each other. install.c puts them all in. */
#pragma once

#include "os/linux/hooks/got.h"

extern const struct hook loader_hooks[], thread_hooks[], signal_hooks[], sandbox_hooks[], child_hooks[], folder_hooks[];
extern const struct hook aligned_hooks[], mapping_hooks[], checked_copy_hooks[];

/* Apply the hooks that `got_add` was given. */
void loader_hook_all(void);

/* Call these around a fork: a child would inherit the loader's list lock held, and never get it. */
void loader_before_fork(void);
void loader_after_fork(bool in_child);

/* Keep any fork, also one that Python does not know of, from carrying the parent's recording into the child. */
void fork_register_handlers(void);

/* Call it before `child_hooks` go in. */
void children_prepare(bool with_gpu);

/* Learn which allocator the process uses, once the hooks' real functions are known. */
void malloc_identify(void);
