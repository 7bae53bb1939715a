/* Mapped files. Opening one uses the heap, which the recorder never asks for while a thread is suspended. */
#include "os/windows/win32.h"

#include <winioctl.h>

#define SHARED_WITH_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

/* A view cannot grow in place, so each reaches to the end of its file from the start. That takes only addresses, on
 * which Windows sets no limit. Its file stays open, for reserving. The session's lock guards this. */
static struct view {
    char *start;
    HANDLE file;
} views[32];

static HANDLE open_file(const char *path, DWORD access, DWORD disposition) {
    wchar_t wide[OS_LONGEST_PATH];
    if (!wide_path(path, wide)) return INVALID_HANDLE_VALUE;
    return CreateFileW(wide, access, SHARED_WITH_ALL, NULL, disposition, FILE_ATTRIBUTE_TEMPORARY, NULL);
}

/* A writable file grows to `file_size`, unless that is 0. */
static void *map_view(HANDLE file, bool is_writable, size_t file_size, size_t offset) {
    DWORD protection = is_writable ? PAGE_READWRITE : PAGE_READONLY;
    HANDLE section = CreateFileMappingW(file, NULL, protection, (DWORD)(file_size >> 32), (DWORD)file_size, NULL);
    if (!section) return NULL;
    void *view =
        MapViewOfFile(section, is_writable ? FILE_MAP_WRITE : FILE_MAP_READ, (DWORD)(offset >> 32), (DWORD)offset, 0);
    CloseHandle(section);
    return view;
}

int os_file_create(const char *path, size_t size) {
    HANDLE file = open_file(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW);
    if (file == INVALID_HANDLE_VALUE) return -1;
    DWORD unused;
    DeviceIoControl(file, FSCTL_SET_SPARSE, NULL, 0, NULL, 0, &unused,
                    NULL); /* without that, it takes its whole size */
    if (SetFilePointerEx(file, (LARGE_INTEGER){.QuadPart = (LONGLONG)size}, NULL, FILE_BEGIN) && SetEndOfFile(file))
        return HandleToLong(file);
    CloseHandle(file);
    os_file_remove(path);
    return -1;
}

void os_file_close(int file) { CloseHandle(LongToHandle(file)); }

void os_file_remove(const char *path) {
    wchar_t wide[OS_LONGEST_PATH];
    if (wide_path(path, wide)) DeleteFileW(wide);
}

static struct view *view_at(const void *start) {
    for (struct view *view = views; view < views + LENGTH(views); view++)
        if (view->start == start) return view;
    return NULL;
}

void *os_file_map(int file, size_t offset, size_t size) {
    (void)size;
    struct view *view = view_at(NULL);
    HANDLE process = GetCurrentProcess();
    if (!view || !DuplicateHandle(process, LongToHandle(file), process, &view->file, 0, FALSE, DUPLICATE_SAME_ACCESS))
        return NULL;
    if (!(view->start = map_view(view->file, true, 0, offset))) CloseHandle(view->file);
    return view->start;
}

void *os_file_remap(void *mapping, size_t old_size, size_t size) {
    (void)old_size, (void)size;
    return mapping;
}

void file_unmap(void *mapping) {
    UnmapViewOfFile(mapping);
    struct view *view = view_at(mapping);
    if (!view) return;
    CloseHandle(view->file);
    view->start = NULL;
}

/* Writing to a mapped hole on a full disk would raise EXCEPTION_IN_PAGE_ERROR. What is reserved has not been used yet,
 * since nothing is ever released, so zeros can be written there. */
bool os_file_reserve(const char *path, void *mapping, size_t offset, size_t size) {
    (void)path;
    static char zeros[16 * PAGE_BYTES];
    MEMORY_BASIC_INFORMATION region;
    const struct view *view = VirtualQuery(mapping, &region, sizeof region) ? view_at(region.AllocationBase) : NULL;
    for (DWORD written; view && size; offset += written, size -= written) {
        OVERLAPPED place = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
        if (!WriteFile(view->file, zeros, (DWORD)MIN(size, sizeof zeros), &written, &place) || !written) return false;
    }
    return view;
}

/* Blocks of a file cannot be given back while it is mapped. */
bool os_file_release(void *mapping, size_t size) {
    (void)mapping, (void)size;
    return false;
}

static void *map_and_close(HANDLE file, bool is_writable, size_t file_size) {
    if (file == INVALID_HANDLE_VALUE) return NULL;
    void *view = map_view(file, is_writable, file_size, 0);
    CloseHandle(file);
    return view;
}

/* It is not sparse, so all of it is reserved. */
void *os_file_share(const char *path, size_t size) {
    return map_and_close(open_file(path, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS), true, size);
}

/* An empty file cannot be mapped. */
const uint8_t *os_file_map_first_byte(const char *path) {
    return map_and_close(open_file(path, GENERIC_READ, OPEN_EXISTING), false, 0);
}
