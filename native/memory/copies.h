/* Hooks that measure copy volume. The copying itself is still done by libc's tuned routines. */
#pragma once

#include "hooks/got.h"

extern const struct hook copy_hooks[];

void copies_open(void);
