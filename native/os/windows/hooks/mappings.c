/* Memory that libraries take straight from the system, and views of files. */
#include "memory/mappings.h"

#include "core/session.h"
#include "os/windows/hooks/hooks.h"

/* An allocator commits what it has reserved in steps too small to follow, so all of it is a pool from the start. A
 * reservation beyond this is a virtual machine's, and would take too long to look through. */
#define LARGEST_POOL (INT64_C(4) << 30)

static struct range pages_of(void *address, size_t size) {
    uintptr_t start = (uintptr_t)address;
    return (struct range){start / PAGE_BYTES * PAGE_BYTES, (start + size + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES};
}

static void *WINAPI hook_VirtualAlloc(void *address, SIZE_T size, DWORD type, DWORD protection) {
    void *pages = VirtualAlloc(address, size, type, protection);
    if (!pages || size < SMALLEST_MAPPING || !(type & (MEM_RESERVE | MEM_COMMIT))) return pages;
    struct range range = pages_of(pages, size);
    if (local.in_allocator)
        mappings_note_arena(range);
    else if (address && !(type & MEM_RESERVE))
        mappings_commit(range, CALLER);
    else
        mappings_add(range, type & MEM_COMMIT || size <= LARGEST_POOL ? REGION_POOL : REGION_RESERVED, CALLER);
    return pages;
}

static BOOL WINAPI hook_VirtualFree(void *address, SIZE_T size, DWORD type) {
    if (local.in_allocator || !LOAD(session.active)) return VirtualFree(address, size, type);
    struct range range = size ? pages_of(address, size) : allocation_at(address);
    if (type & MEM_RELEASE && !size) mappings_remove(range);
    bool is_followed = type & MEM_DECOMMIT && mappings_before_discarding(range);
    BOOL is_freed = VirtualFree(address, size, type);
    if (is_followed) mappings_after_discarding(is_freed ? range : (struct range){0});
    return is_freed;
}

/* A view that no file stands behind is shared memory. */
static void *noted(void *view, DWORD access, uintptr_t caller) {
    if (!view || !LOAD(session.active)) return view;
    int64_t saved_errors = os_save_errors();
    wchar_t path[MAX_PATH];
    bool is_shared = access & FILE_MAP_WRITE && !GetMappedFileNameW(GetCurrentProcess(), view, path, LENGTH(path)) &&
                     GetLastError() == ERROR_FILE_INVALID;
    mappings_add(allocation_at(view), is_shared ? REGION_SHARED : REGION_FILE, caller);
    os_restore_errors(saved_errors);
    return view;
}

static void *WINAPI hook_MapViewOfFile(HANDLE section, DWORD access, DWORD high, DWORD low, SIZE_T size) {
    return noted(MapViewOfFile(section, access, high, low, size), access, CALLER);
}

static void *WINAPI hook_MapViewOfFileEx(HANDLE section, DWORD access, DWORD high, DWORD low, SIZE_T size, void *base) {
    return noted(MapViewOfFileEx(section, access, high, low, size, base), access, CALLER);
}

static BOOL WINAPI hook_UnmapViewOfFile(void *view) {
    if (view && LOAD(session.active)) mappings_remove(allocation_at(view));
    return UnmapViewOfFile(view);
}

const struct hook mapping_hooks[] = {HOOK(VirtualAlloc),    HOOK(VirtualFree),     HOOK(MapViewOfFile),
                                     HOOK(MapViewOfFileEx), HOOK(UnmapViewOfFile), {0}};
