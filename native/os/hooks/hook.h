/* Hooks that are the same on every system that can redirect a library's calls. A back end puts them in. */
#pragma once

#include "base/base.h"

struct hook {
    const char *name;
    void *replacement;
    const char *real_name; /* what the replacement calls, if that is not `name` */
};

/* The usual entry, whose replacement is `hook_NAME`. A list of hooks ends with `{0}`. */
#define HOOK(name)                                                                                                     \
    { #name, hook_##name, NULL }

#define CALLER ((uintptr_t)__builtin_return_address(0))

/* Zig links slower copying functions of its own into a library for Windows, so there the back end finds the real ones.
 */
#ifdef _WIN32
extern void *(*real_memcpy)(void *, const void *, size_t), *(*real_memmove)(void *, const void *, size_t);
#define REAL_COPY(name) real_##name
#else
#define REAL_COPY(name) name
#endif

extern const struct hook malloc_hooks[], free_hooks[], copy_hooks[];
const struct hook *gil_hooks(void);
