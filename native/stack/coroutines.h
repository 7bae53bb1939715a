#pragma once

#include "stack/walk.h"

/* Read the frames of a suspended coroutine and of all that it awaits. Returns false if it is not suspended. */
bool walk_coroutine(struct walk *walk, uintptr_t coroutine);

/* Whether the calling thread's innermost frame is passing a value on to a coroutine that it awaits. Needs the GIL. */
bool is_inside_await(void);
