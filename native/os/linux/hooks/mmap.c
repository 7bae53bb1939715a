#include <stdarg.h>
#include <sys/mman.h>

#include "memory/mappings.h"
#include "os/linux/hooks/hooks.h"

static void *hook_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
    void *mapped = mmap(address, size, protection, flags, file, offset);
    /* Without any access, a mapping only reserves addresses. */
    bool is_memory = flags & MAP_ANONYMOUS && !(flags & MAP_STACK) && protection != PROT_NONE;
    if (mapped != MAP_FAILED && flags & MAP_FIXED) mappings_remove(mapped, size);
    if (mapped != MAP_FAILED && is_memory) mappings_add(mapped, size);
    return mapped;
}

static int hook_munmap(void *address, size_t size) {
    mappings_remove(address, size);
    return munmap(address, size);
}

static void *hook_mremap(void *address, size_t old_size, size_t new_size, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    void *target = flags & MREMAP_FIXED ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    void *moved = mremap(address, old_size, new_size, flags, target);
    if (moved != MAP_FAILED) mappings_move(address, old_size, moved, new_size);
    return moved;
}

const struct hook mapping_hooks[] = {HOOK(mmap), {"mmap64", hook_mmap, "mmap"}, HOOK(munmap), HOOK(mremap), {0}};
