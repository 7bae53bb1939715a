/* What the files of hooks offer to each other. install.c puts them all in. */
#pragma once

#include "os/linux/hooks/got.h"
#include "os/posix/hooks/hooks.h"

extern const struct hook loader_hooks[], thread_hooks[], signal_hooks[], sandbox_hooks[], child_hooks[], folder_hooks[];
extern const struct hook aligned_hooks[], mapping_hooks[], checked_copy_hooks[];

/* Apply the hooks that `got_add` was given. */
void loader_hook_all(void);

/* Call it before `child_hooks` go in. */
void children_prepare(bool with_gpu);

/* Learn which allocator the process uses, once the hooks' real functions are known. */
void malloc_identify(void);
