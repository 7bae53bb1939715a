#pragma once

#include "base/base.h"

/* Visit each object that the garbage collector tracks. It needs the GIL, and `visit` must not make or free objects. */
void heap_walk(void (*visit)(uintptr_t object));
