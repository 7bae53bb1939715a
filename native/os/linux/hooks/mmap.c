#include <linux/magic.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include "core/session.h"
#include "memory/ledger.h"
#include "memory/mappings.h"
#include "os/linux/hooks/hooks.h"

static struct range pages_of(void *address, size_t size) {
    size_t page = os_page_size();
    return (struct range){(uintptr_t)address, (uintptr_t)address + (size + page - 1) / page * page};
}

static bool is_in_memory(int file) {
    struct statfs system;
    return PEEK(session.can_ask_residency) && fstatfs(file, &system) == 0 && system.f_type == TMPFS_MAGIC;
}

static enum region_kind kind_of(int protection, int flags, int file) {
    bool is_shared = flags & MAP_SHARED;
    if (!(flags & MAP_ANONYMOUS))
        return is_shared && protection & PROT_WRITE && is_in_memory(file) ? REGION_SHARED : REGION_FILE;
    return is_shared ? REGION_SHARED : protection & PROT_WRITE ? REGION_POOL : REGION_RESERVED;
}

static void *map(void *address, size_t size, int protection, int flags, int file, off_t offset, uintptr_t caller) {
    if (flags & MAP_FIXED) mappings_remove(pages_of(address, size));
    void *mapped = mmap(address, size, protection, flags, file, offset);
    if (mapped == MAP_FAILED || size < SMALLEST_MAPPING) return mapped;
    if (local.in_allocator)
        mappings_note_arena(pages_of(mapped, size));
    else
        mappings_add(pages_of(mapped, size), kind_of(protection, flags, file), caller);
    return mapped;
}

static void *hook_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
    return WHILE_FILLING(size, map(address, size, protection, flags, file, offset, CALLER)); /* as MAP_POPULATE does */
}

static int hook_munmap(void *address, size_t size) {
    mappings_remove(pages_of(address, size));
    return munmap(address, size);
}

/* The pages that move along are found again, as growth of the new range. */
static void *hook_mremap(void *address, size_t old_size, size_t new_size, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    void *target = flags & MREMAP_FIXED ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    enum region_kind kind = mappings_remove(pages_of(address, old_size));
    void *moved = mremap(address, old_size, new_size, flags, target);
    if (kind != REGION_KINDS && kind != REGION_BLOCK)
        mappings_add(moved == MAP_FAILED ? pages_of(address, old_size) : pages_of(moved, new_size), kind, CALLER);
    return moved;
}

static int hook_mprotect(void *address, size_t size, int protection) {
    int result = mprotect(address, size, protection);
    if (result == 0 && protection & PROT_WRITE) mappings_commit(pages_of(address, size), CALLER);
    return result;
}

/* After MADV_FREE the pages stay resident, and can be used again unseen, until the system needs them. */
static int hook_madvise(void *address, size_t size, int advice) {
    struct range range = pages_of(address, size);
    bool is_followed = (advice == MADV_DONTNEED || advice == MADV_REMOVE) && mappings_before_discarding(range);
    int result = madvise(address, size, advice);
    if (is_followed) mappings_after_discarding(result == 0 ? range : (struct range){0});
    return result;
}

const struct hook mapping_hooks[] = {
    HOOK(mmap), {"mmap64", hook_mmap, "mmap"}, HOOK(munmap), HOOK(mremap), HOOK(mprotect), HOOK(madvise), {0}};
