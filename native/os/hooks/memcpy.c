/* The copying itself is still done by the C library's tuned routines. */
#include <string.h>

#include "memory/copies.h"
#include "os/hooks/hook.h"

#define LONGEST_TINY 16

/* Both ends are read before either is written, so the ranges may overlap. */
#define MOVE_ENDS(type, to, from, size)                                                                                \
    do {                                                                                                               \
        type first, last;                                                                                              \
        __builtin_memcpy(&first, from, sizeof first);                                                                  \
        __builtin_memcpy(&last, (const char *)from + size - sizeof last, sizeof last);                                 \
        __builtin_memcpy(to, &first, sizeof first);                                                                    \
        __builtin_memcpy((char *)to + size - sizeof last, &last, sizeof last);                                         \
    } while (0)

/* Most copies are of a few bytes, and take less time than the jumps on to libc would. */
static inline void *move_tiny(void *to, const void *from, size_t size) {
    if (size >= 8)
        MOVE_ENDS(uint64_t, to, from, size);
    else if (size >= 4)
        MOVE_ENDS(uint32_t, to, from, size);
    else if (size >= 2)
        MOVE_ENDS(uint16_t, to, from, size);
    else if (size)
        *(char *)to = *(const char *)from;
    return to;
}

/* The slow paths are functions of their own, so that the fast ones save no registers. */
#define DEFINE_HOOK(name)                                                                                              \
    static SLOW_PATH void *record_##name(void *to, const void *from, size_t size) {                                    \
        return REAL_COPY(name)(copy_record(to, size), from, size);                                                     \
    }                                                                                                                  \
    static void *hook_##name(void *to, const void *from, size_t size) {                                                \
        if (UNLIKELY(copy_is_picked(size))) return record_##name(to, from, size);                                      \
        return size <= LONGEST_TINY ? move_tiny(to, from, size) : REAL_COPY(name)(to, from, size);                     \
    }

DEFINE_HOOK(memcpy)
DEFINE_HOOK(memmove)

const struct hook copy_hooks[] = {HOOK(memcpy), HOOK(memmove), {0}};
