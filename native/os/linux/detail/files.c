/* Mapped files that grow in place, with their disk blocks reserved. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "os/linux/linux.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

void *os_file_map(int file, size_t offset, size_t size) { return map_file(file, offset, size); }

void *os_file_remap(void *mapping, size_t old_size, size_t size) {
    void *moved = mremap(mapping, old_size, size, MREMAP_MAYMOVE);
    return moved == MAP_FAILED ? NULL : moved;
}

/* Writing to a mapped hole on a full disk would raise SIGBUS. */
bool os_file_reserve(const char *path, void *mapping, size_t offset, size_t size) {
    if (madvise(mapping, size, MADV_POPULATE_WRITE) == 0) return true;
    if (errno != EINVAL) return false;
    /* Before Linux 5.14. No descriptor is kept, because programs close the ones that they do not know. */
    int file = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    if (file < 0) return false;
    bool done = posix_fallocate(file, (off_t)offset, (off_t)size) == 0;
    syscall(SYS_close, file);
    return done;
}

bool os_file_release(void *mapping, size_t size) { return madvise(mapping, size, MADV_REMOVE) == 0; }
