#include "gpu/kinds.h"

#include <fnmatch.h>

#include "base/base.h"

/* The first that matches counts. The runtime's names end in a version, as cudaMalloc_v3020 does. */
static const struct {
    const char *pattern;
    enum call_kind kind;
} patterns[] = {
    {"@(cu|cuda)LaunchHostFunc*", CALL_IGNORED},
    {"?(__)@(cu|cuda)?(Graph)Launch*", CALL_LAUNCH},
    {"@(cu|cuda)Memset*", CALL_MEMSET},
    {"@(cu|cuda)Memcpy*Async*", CALL_ASYNC_COPY},
    {"@(cu|cuda)Memcpy*", CALL_BLOCKING_COPY},
    {"cu*Synchronize?(_*)", CALL_SYNCHRONIZE},
    {"@(cuMemAlloc_v2|cudaMalloc_v*|@(cuMemAlloc|cudaMalloc)@(Managed|Async|FromPoolAsync)*)", CALL_ALLOCATE},
    {"@(cuMemAllocPitch_v2|cudaMallocPitch_v*)", CALL_ALLOCATE_PITCHED},
    {"cudaMalloc3D_v*", CALL_ALLOCATE_VOLUME},
    {"cuMemCreate", CALL_CREATE},
    {"cuMemMap", CALL_MAP},
    {"cuMemRelease", CALL_RELEASE},
    {"@(cuMemFree_v2|cudaFree_v*)", CALL_FREE},
    {"@(cuMem|cuda)FreeAsync*", CALL_ASYNC_FREE},
    {"cuMemUnmap", CALL_UNMAP},
    {"@(cudaDeviceReset|cuCtxDestroy|cuDevicePrimaryCtxReset)*", CALL_RESET},
};

enum call_kind kind_of_call(const char *name) {
    for (size_t index = 0; index < LENGTH(patterns); index++)
        if (fnmatch(patterns[index].pattern, name, FNM_EXTMATCH) == 0) return patterns[index].kind;
    return CALL_IGNORED;
}
