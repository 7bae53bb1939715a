/* Redirect calls to C functions in a running process, by rewriting each object's global offset table.
 *
 * The recorder's own table is left alone, so a hook reaches the real function by calling it by name. A hook must never
 * take that function's address: in a non-PIE program that yields the program's own stub, which leads back to the hook.
 */
#pragma once

#include <link.h>

#include "base/base.h"

/* A list of hooks ends with a NULL name. */
struct hook {
    const char *name;
    void *replacement;
    const char *real_name; /* what the replacement calls, if that is not `name` */
};

/* For functions of libraries that the recorder does not link. What it hands out stays when the hooks come out. */
struct diverter {
    bool (*wants)(const char *name);
    /* A function to call in place of `real`, which is NULL if it has not been bound yet; or NULL. */
    void *(*divert)(const char *name, void *real);
};

/* Forget the hooks that were added. No object may be being patched. */
void got_reset(void);

/* Libraries that keep the real functions. The allocator is the one that defines malloc. */
enum spared { SPARE_NONE = 0, SPARE_ALLOCATOR = 1, SPARE_CUPTI = 2 };

void got_add(const struct hook *hooks, enum spared spared);

void got_divert(const struct diverter *diverter);

/* The diverter if it wants that function, else NULL. */
const struct diverter *got_diverter_of(const char *name);

/* Both need the loader's list held, as it is in a `dl_iterate_phdr` callback. Return false if a page was locked. */
bool got_patch(const struct dl_phdr_info *object);
bool got_restore(const struct dl_phdr_info *object);

/* The address that the recorder's own calls to `name` go to, or 0. */
uintptr_t got_real(const char *name);

/* The hook that stands for the function `name`, and that function's address; NULL if there is none. */
void *got_replacement(const char *name, uintptr_t *real);
