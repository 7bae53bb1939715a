#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "os/posix/posix.h"

static bool is_within_limit(size_t size) {
    struct rlimit limit; /* going past it would raise SIGXFSZ */
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= size;
}

int os_file_create(const char *path, size_t size) {
    if (!is_within_limit(size)) return -1;
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0 || ftruncate(file, (off_t)size) == 0) return file;
    close(file);
    unlink(path);
    return -1;
}

void os_file_close(int file) { close(file); }

void *map_file(int file, size_t offset, size_t size) {
    void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)offset);
    if (mapping == MAP_FAILED) return NULL;
    os_keep_from_forks(mapping, size);
    madvise(mapping, size, MADV_RANDOM); /* no read-ahead through the holes */
    return mapping;
}

void *os_file_share(const char *path, size_t size) {
    int file = is_within_limit(size) ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (file < 0) return NULL;
    void *mapping = ftruncate(file, (off_t)size) == 0 ? map_file(file, 0, size) : NULL;
    close(file);
    if (!mapping || os_file_reserve(path, mapping, 0, size)) return mapping;
    munmap(mapping, size);
    return NULL;
}

const uint8_t *os_file_map_first_byte(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    /* Reading past the end of a mapped file raises SIGBUS. */
    bool has_byte = file >= 0 && lseek(file, 0, SEEK_END) > 0;
    const uint8_t *mapped = has_byte ? mmap(NULL, 1, PROT_READ, MAP_SHARED, file, 0) : MAP_FAILED;
    if (file >= 0) close(file);
    return mapped == MAP_FAILED ? NULL : mapped;
}
