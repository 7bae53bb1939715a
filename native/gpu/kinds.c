#include "gpu/kinds.h"

#include <string.h>

#include "base/base.h"

/* The first that matches counts. The runtime's names end in a version, as cudaMalloc_v3020 does. */
static const struct {
    enum call_kind kind;
    const char *patterns[4]; /* of what follows "cu" or "cuda" */
} kinds[] = {
    {CALL_IGNORED, {"LaunchHostFunc*"}},
    {CALL_LAUNCH, {"Launch*", "GraphLaunch*"}},
    {CALL_MEMSET, {"Memset*"}},
    {CALL_ASYNC_COPY, {"Memcpy*Async*"}},
    {CALL_BLOCKING_COPY, {"Memcpy*"}},
    {CALL_SYNCHRONIZE, {"*Synchronize", "*Synchronize_*"}},
    {CALL_ALLOCATE, {"MemAlloc_v2", "MemAllocManaged*", "MemAllocAsync*", "MemAllocFromPoolAsync*"}},
    {CALL_ALLOCATE, {"Malloc_v*", "MallocManaged*", "MallocAsync*", "MallocFromPoolAsync*"}},
    {CALL_ALLOCATE_PITCHED, {"MemAllocPitch_v2", "MallocPitch_v*"}},
    {CALL_ALLOCATE_VOLUME, {"Malloc3D_v*"}},
    {CALL_CREATE, {"MemCreate"}},
    {CALL_MAP, {"MemMap"}},
    {CALL_RELEASE, {"MemRelease"}},
    {CALL_FREE, {"MemFree_v2", "Free_v*"}},
    {CALL_ASYNC_FREE, {"MemFreeAsync*", "FreeAsync*"}},
    {CALL_UNMAP, {"MemUnmap"}},
    {CALL_RESET, {"DeviceReset*", "CtxDestroy*", "DevicePrimaryCtxReset*"}},
};

static bool matches(const char *pattern, const char *name) {
    if (*pattern == '*') return matches(pattern + 1, name) || (*name && matches(pattern, name + 1));
    return *pattern == *name && (!*name || matches(pattern + 1, name + 1));
}

enum call_kind kind_of_call(const char *name) {
    name += strspn(name, "_");
    if (strncmp(name, "cu", 2) != 0) return CALL_IGNORED;
    name += strncmp(name, "cuda", 4) == 0 ? 4 : 2;
    for (size_t row = 0; row < LENGTH(kinds); row++)
        for (size_t index = 0; index < LENGTH(kinds->patterns) && kinds[row].patterns[index]; index++)
            if (matches(kinds[row].patterns[index], name)) return kinds[row].kind;
    return CALL_IGNORED;
}
