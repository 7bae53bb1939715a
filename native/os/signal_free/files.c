/* Without `mremap`, a mapping can grow only through a descriptor, which the program may close or expect to get. So the
 * journal is mapped whole, and its tables are parts of that one view, which ends with the last of them. */
#include <sys/mman.h>
#include <sys/statvfs.h>

#include "os/posix/posix.h"

#define SPARE_DISK_BYTES (256 << 10) /* since nothing keeps others from using the room that was found */

/* The session's lock guards changes. A fork inherits this, but not the mapping. */
static struct {
    uintptr_t start, end;
    os_id process;
    size_t parts;
} view;

static bool is_in_view(const void *address) {
    return range_holds((struct range){LOAD(view.start), LOAD(view.end)}, (uintptr_t)address) &&
           LOAD(view.process) == os_process_id();
}

void *os_file_map(int file, size_t offset, size_t size) {
    if (view.process != os_process_id()) {
        off_t length = lseek(file, 0, SEEK_END);
        uintptr_t start = length > 0 ? (uintptr_t)map_file(file, 0, (size_t)length) : 0;
        if (!start) return NULL;
        view.parts = 0;
        STORE(view.start, start);
        STORE(view.end, start + (size_t)length);
        STORE(view.process, os_process_id());
    }
    if (offset + size > view.end - view.start) return NULL;
    view.parts++;
    return (void *)(view.start + offset);
}

void *os_file_remap(void *mapping, size_t old_size, size_t size) {
    (void)old_size;
    return is_in_view((char *)mapping + size - 1) ? mapping : NULL;
}

void pages_free(void *pages, size_t size) {
    if (!is_in_view(pages)) {
        if (pages) munmap(pages, size);
    } else if (--view.parts == 0) {
        STORE(view.process, 0);
        munmap((void *)view.start, view.end - view.start);
    }
}

/* A file that is out of sight, as after a chroot, is taken to have room. */
bool os_file_reserve(const char *path, void *mapping, size_t offset, size_t size) {
    (void)mapping, (void)offset;
    struct statvfs disk;
    return statvfs(path, &disk) != 0 || (uint64_t)disk.f_bavail * disk.f_frsize >= size + SPARE_DISK_BYTES;
}

bool os_file_release(void *mapping, size_t size) {
    (void)mapping, (void)size;
    return false;
}
