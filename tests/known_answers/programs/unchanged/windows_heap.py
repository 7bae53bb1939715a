"""Every allocator of the C runtime keeps its alignment, its size, its content and its way of failing."""

import ctypes

crt, size_t, pointer = ctypes.CDLL("ucrtbase", use_errno=True, use_last_error=True), ctypes.c_size_t, ctypes.c_void_p
for name in ("_aligned_malloc", "_aligned_realloc", "_recalloc", "malloc", "calloc"):
    getattr(crt, name).restype = pointer
crt._msize.restype = size_t
good = True
for align in (16, 64, 4096, 1 << 21):
    for size in (align, 3 * align, 1 << 22):
        block = crt._aligned_malloc(size_t(size), size_t(align))
        ctypes.memset(block, 7, size)
        grown = crt._aligned_realloc(pointer(block), size_t(2 * size), size_t(align))
        good &= block % align == grown % align == 0 and ctypes.string_at(grown, size) == b"\7" * size
        crt._aligned_free(pointer(grown))
        ctypes.set_last_error(1234)
        block = crt.malloc(size_t(size))
        good &= crt._msize(pointer(block)) == size
        grown = crt._recalloc(pointer(block), size_t(size), size_t(2))
        good &= ctypes.string_at(grown + size, size) == bytes(size)
        crt.free(pointer(grown))
        good &= ctypes.get_last_error() == 1234
print(good, crt.calloc(size_t(1 << 40), size_t(1 << 40)), ctypes.get_errno())
