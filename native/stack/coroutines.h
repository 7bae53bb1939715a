#pragma once

#include "stack/walk.h"

#define LONGEST_CHAIN 1024

/* Read the frames of a suspended coroutine and of all that it awaits. Returns false if it is not suspended. Where that
 * chain ends at an object that cannot be seen through, it goes on with the next of `coroutines`, which that drives. */
bool walk_coroutines(struct walk *walk, const uintptr_t *coroutines, size_t count);

/* Read the frames of a suspended greenlet, from its innermost. */
bool walk_greenlet(struct walk *walk, uintptr_t frame);

/* The frame behind a frame object; 0 for 0. */
uintptr_t frame_of_object(struct reader *reader, uintptr_t object);

/* What a suspended coroutine or generator awaits, without any wrapper; 0 for any other object. */
uintptr_t coroutine_awaited(struct reader *reader, uintptr_t coroutine);

/* Visit the outermost coroutine of each task that the calling thread is in the middle of. Needs the GIL. */
void coroutines_each_running(struct reader *reader, void (*visit)(uintptr_t coroutine));

/* The calling thread's innermost frame, or NULL. Needs the GIL. */
const void *own_top_frame(void);

/* Whether the calling thread's innermost frame is passing a value on to a coroutine that it awaits. Needs the GIL. */
bool is_inside_await(void);
