/* Hooks for Python's own allocator. Both calls need the GIL. */
#pragma once

#include <stdbool.h>

bool python_allocators_hook(void); /* returns whether it is pymalloc */
void python_allocators_unhook(void);
