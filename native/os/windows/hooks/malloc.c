/* What Microsoft's C runtime adds to the allocator of ISO C, and the system's heaps. Rust allocates from those, and so
 * does a library with a C runtime of its own. */
#include "os/hooks/malloc.h"

#include <malloc.h>

#include "os/windows/hooks/hooks.h"

static size_t size_of(void *block) { return _msize(block); }

void *(*real_memcpy)(void *, const void *, size_t), *(*real_memmove)(void *, const void *, size_t);

void c_runtime_prepare(void) {
    STORE(malloc_size_of, size_of);
    STORE(real_memcpy, imports_real("memcpy"));
    STORE(real_memmove, imports_real("memmove"));
}

static void *hook__aligned_malloc(size_t size, size_t alignment) {
    return allocator_tally(_aligned_malloc(size, alignment), size, CALLER);
}

static void hook__aligned_free(void *block) {
    allocator_forget(block);
    _aligned_free(block);
}

/* Evaluate a call that resizes a block, which makes one out of NULL and frees it at a size of 0. */
#define RESIZE(block, old_size, size, call)                                                                            \
    ({                                                                                                                 \
        void *result;                                                                                                  \
        if (!(block) || !(size) || local.in_allocator) {                                                               \
            if (!(size)) allocator_forget(block);                                                                      \
            result = allocator_tally(call, (block) ? 0 : (size), CALLER);                                              \
        } else {                                                                                                       \
            struct resizing resizing = allocator_begin_resize(block, old_size, size, CALLER);                          \
            result = WHILE_FILLING(size, allocator_end_resize(&resizing, call));                                       \
        }                                                                                                              \
        result;                                                                                                        \
    })

static void *hook__aligned_realloc(void *block, size_t size, size_t alignment) {
    return RESIZE(block, _aligned_msize(block, alignment, 0), size, _aligned_realloc(block, size, alignment));
}

static void *hook__recalloc(void *block, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes)) return _recalloc(block, count, size);
    return RESIZE(block, _msize(block), bytes, _recalloc(block, count, size));
}

const struct hook c_runtime_hooks[] = {HOOK(_aligned_malloc), HOOK(_aligned_realloc), HOOK(_recalloc), {0}};
const struct hook c_runtime_free_hooks[] = {HOOK(_aligned_free), {0}};

/* A private heap can be destroyed with all its blocks, so only the process's own is followed. */
static bool is_followed(HANDLE heap) { return heap == GetProcessHeap(); }

static void *WINAPI hook_HeapAlloc(HANDLE heap, DWORD flags, SIZE_T size) {
    if (!is_followed(heap) || LIKELY(!allocation_is_picked(size))) return HeapAlloc(heap, flags, size);
    return allocator_record(HeapAlloc(heap, flags, size), size, CALLER);
}

static void *WINAPI hook_HeapReAlloc(HANDLE heap, DWORD flags, void *block, SIZE_T size) {
    if (!is_followed(heap) || !block || flags & HEAP_GENERATE_EXCEPTIONS) return HeapReAlloc(heap, flags, block, size);
    return RESIZE(block, HeapSize(heap, 0, block), size, HeapReAlloc(heap, flags, block, size));
}

static BOOL WINAPI hook_HeapFree(HANDLE heap, DWORD flags, void *block) {
    allocator_forget(block);
    return HeapFree(heap, flags, block);
}

const struct hook heap_hooks[] = {HOOK(HeapAlloc), HOOK(HeapReAlloc), HOOK(HeapFree), {0}};
