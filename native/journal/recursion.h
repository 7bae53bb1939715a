/* Recursion makes new stacks without end, most of which differ only in the order of the same few calls.
 *
 * Two stacks are variants of each other if they agree in the innermost frame of each file, and in every frame whose
 * function has never been seen to call itself, directly or not. Once many variants are stored, only a random few of the
 * new ones are, and each stands in for those that follow it. Own figures stay exact, and so do the totals of code that
 * is not recursive. The totals of recursive functions rest on fewer samples. Needs the session's lock. */
#pragma once

#include "base/base.h"

void recursion_open(void);
void recursion_close(void);

/* The stack to charge one sample to: `parent` with `frames` on top, which is not stored yet, or a variant of that.
 * `frames` runs from the innermost to the outermost, and has room for the parent's too, but for those of
 * `origin`, which the parent starts with and every variant keeps. */
uint32_t recursion_intern(uint32_t origin, uint32_t parent, uint32_t *frames, size_t count);
