/* The process, and its memory. */
#include <errno.h>

#include "heatline.h"
#include "os/windows/win32.h"

BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void *unused) {
    (void)unused;
    if (reason != DLL_PROCESS_ATTACH) return TRUE;
    /* Pointers to hooks may outlast a recording, so the library is never unloaded. */
    HMODULE pinned;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN, (void *)self, &pinned);
    clocks_prepare();
    threads_prepare();
    suspension_prepare();
    return TRUE;
}

os_id os_process_id(void) { return (os_id)GetCurrentProcessId(); }

os_id parent_of(HANDLE process) {
    PROCESS_BASIC_INFORMATION basics;
    if (NtQueryInformationProcess(process, ProcessBasicInformation, &basics, sizeof basics, NULL) < 0) return 0;
    return (os_id)basics.InheritedFromUniqueProcessId;
}

os_id os_parent_process_id(void) { return parent_of(GetCurrentProcess()); }

bool os_is_sandboxed(void) { return false; }

int64_t os_save_errors(void) {
    uint64_t last_error = GetLastError();
    return (int64_t)(last_error << 32 | (uint32_t)errno);
}

void os_restore_errors(int64_t saved) {
    errno = (int)(uint32_t)saved;
    SetLastError((DWORD)((uint64_t)saved >> 32));
}

size_t os_page_size(void) { return PAGE_BYTES; }

void *pages_new(size_t size) { return VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE); }

/* There are no forks. */
void *os_shared_pages_new(size_t size) { return pages_new(size); }
void *os_uninherited_pages_new(size_t size) { return pages_new(size); }

void pages_free(void *pages, size_t size) {
    (void)size;
    MEMORY_BASIC_INFORMATION region;
    if (!pages || !VirtualQuery(pages, &region, sizeof region)) return;
    if (region.Type == MEM_MAPPED)
        file_unmap(pages);
    else
        VirtualFree(pages, 0, MEM_RELEASE);
}

struct range allocation_at(const void *address) {
    struct range whole = {(uintptr_t)address, (uintptr_t)address};
    MEMORY_BASIC_INFORMATION region;
    while (VirtualQuery((void *)whole.end, &region, sizeof region) && region.State != MEM_FREE &&
           region.AllocationBase == address)
        whole.end += region.RegionSize;
    return whole;
}

/* Catching a fault is no way to find out: faulthandler would report it first. */
bool os_is_readable(uintptr_t page) {
    MEMORY_BASIC_INFORMATION region;
    return VirtualQuery((void *)page, &region, sizeof region) && region.State == MEM_COMMIT && region.Protect &&
           !(region.Protect & (PAGE_NOACCESS | PAGE_EXECUTE | PAGE_GUARD));
}

/* Even the kernel's read would use up a guard page, and the stack that it guards could then no longer grow. */
bool os_copy_memory(os_id own_process, void *out, uintptr_t address, size_t size) {
    (void)own_process;
    for (uintptr_t page = address - address % PAGE_BYTES; page < address + size; page += PAGE_BYTES)
        if (!os_is_readable(page)) return false;
    return ReadProcessMemory(GetCurrentProcess(), (void *)address, out, size, NULL);
}

bool os_can_copy_memory(void) {
    int original = 1, copy = 0;
    return os_copy_memory(0, &copy, (uintptr_t)&original, sizeof copy) && copy == original;
}

int heatline_can_copy_memory(void) { return os_can_copy_memory(); }

int os_memory_file_open(void) { return -1; }

bool os_memory_file_read(int file, void *out, uintptr_t address, size_t size) {
    (void)file, (void)out, (void)address, (void)size;
    return false;
}
