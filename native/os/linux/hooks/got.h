/* Redirect calls to C functions in a running process, by rewriting each object's global offset table.
 *
 * The recorder's own table is left alone, so a hook reaches the real function by calling it by name. A hook must never
 * take that function's address: in a non-PIE program that yields the program's own stub, which leads back to the hook.
 */
#pragma once

#include <link.h>

#include "os/hooks/hook.h"
#include "os/linux/linux.h"

/* Forget the hooks that were added. No object may be being patched. With a GPU, CUDA is interposed on too. */
void got_reset(bool with_gpu);

/* Libraries that keep the real functions. The allocator is the one that defines malloc. */
enum excluded { EXCLUDE_NONE = 0, EXCLUDE_ALLOCATOR = 1, EXCLUDE_CUPTI = 2, EXCLUDE_INTERPRETER = 4 };

void got_add(const struct hook *hooks, enum excluded excluded);

/* Whether calls to that function go through one of the trampolines of gpu/interposers.h. */
bool got_interposes(const char *name);

/* Both need the loader's list held, as it is in a `dl_iterate_phdr` callback. Return false if a page was locked. */
bool got_patch(const struct dl_phdr_info *object);
bool got_restore(const struct dl_phdr_info *object);

/* The address that the recorder's own calls to `name` go to, or 0. */
uintptr_t got_real(const char *name);

/* The hook that stands for the function `name`, and that function's address; NULL if there is none. */
void *got_replacement(const char *name, uintptr_t *real);
