"""Every C allocator keeps its alignment, its usable size and its way of failing."""

import ctypes

libc, size_t, pointer = ctypes.CDLL(None, use_errno=True), ctypes.c_size_t, ctypes.c_void_p
libc.aligned_alloc.restype = libc.memalign.restype = libc.calloc.restype = pointer
libc.malloc_usable_size.restype = size_t
good = True
for align in (16, 64, 4096, 1 << 21):
    for size in (align, 3 * align, 1 << 22):
        third = pointer()
        libc.posix_memalign(ctypes.byref(third), size_t(align), size_t(size))
        for block in (
            libc.aligned_alloc(size_t(align), size_t(size)),
            libc.memalign(size_t(align), size_t(size)),
            third.value,
        ):
            good &= block % align == 0 and libc.malloc_usable_size(pointer(block)) >= size
            libc.free(pointer(block))
print(good, libc.calloc(size_t(1 << 40), size_t(1 << 40)), ctypes.get_errno())
