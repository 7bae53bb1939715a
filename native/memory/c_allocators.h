#pragma once

#include "hooks/got.h"

extern const struct hook c_allocator_hooks[], c_release_hooks[];

/* Learn which allocator the process uses. Call it once the hooks' real functions are known. */
void c_allocators_identify(void);
