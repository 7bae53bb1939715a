/* Keep every loaded object hooked, those that arrive later too. */
#pragma once

#include "hooks/got.h"

extern const struct hook loader_hooks[];

/* Apply the hooks that `got_add` was given, or take them out. */
void loader_hook_all(void);
void loader_unhook_all(void);

/* The recorder's own `dlopen` is not hooked, so it calls this afterwards. */
void loader_hook_new(void);

/* Call these around a fork: a child would inherit the loader's list lock held, and never get it. */
void loader_before_fork(void);
void loader_after_fork(bool in_child);
