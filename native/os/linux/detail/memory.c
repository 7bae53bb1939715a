/* What only Linux can do with memory, or tell of it. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "os/linux/linux.h"

#define THREAD_HEAP_BYTES (64 << 20) /* glibc aligns those that it keeps for threads to their greatest size */

bool os_resident_size(struct resident_size *size) {
    char text[128], *cursor;
    if (!procfs_read("statm", text, sizeof text)) return false;
    strtoll(text, &cursor, 10);
    int64_t page = (int64_t)os_page_size();
    int64_t resident = strtoll(cursor, &cursor, 10) * page, files = strtoll(cursor, &cursor, 10) * page;
    if (resident) *size = (struct resident_size){resident - files, files};
    return resident;
}

void *os_uninherited_pages_new(size_t size) {
    void *pages = pages_new(size);
    if (!pages || madvise(pages, size, MADV_WIPEONFORK) == 0) return pages;
    pages_free(pages, size); /* before Linux 4.14 */
    return NULL;
}

void pages_free(void *pages, size_t size) {
    if (pages) munmap(pages, size);
}

size_t os_copy_scattered(os_id own_process, void *out, const uintptr_t *places, size_t offset, size_t size,
                         size_t count) {
    struct iovec to = {out, size * count}, from[256];
    if (!count || count > LENGTH(from)) return 0;
    for (size_t index = 0; index < count; index++) from[index] = (struct iovec){(void *)(places[index] + offset), size};
    long copied = syscall(SYS_process_vm_readv, own_process, &to, 1UL, from, count, 0UL);
    return (size_t)MAX(copied, 0) / size;
}

int os_memory_file_open(void) { return procfs_open("mem"); }

bool os_memory_file_read(int file, void *out, uintptr_t address, size_t size) {
    return syscall(SYS_pread64, file, out, size, address) == (long)size;
}

static void visit_if_private(char *line, size_t least, void (*visit)(struct range map)) {
    static const char anonymous[] = " rw-p 00000000 00:00 0";
    struct range map = {.start = strtoul(line, &line, 16)};
    map.end = strtoul(line + 1, &line, 16);
    if (strncmp(line, anonymous, strlen(anonymous)) != 0 || strstr(line, "[heap]") || strstr(line, "[stack]")) return;
    bool is_threads_heap = map.start % THREAD_HEAP_BYTES == 0 && map.end - map.start <= THREAD_HEAP_BYTES;
    if (map.end - map.start >= least && !is_threads_heap) visit(map);
}

void os_each_private_map(size_t least, void (*visit)(struct range map)) {
    int file = procfs_open("maps");
    if (file < 0) return;
    char text[2 * OS_LONGEST_PATH];
    size_t kept = 0;
    for (ssize_t length; (length = read(file, text + kept, sizeof text - 1 - kept)) > 0;) {
        text[kept + length] = 0;
        char *line = text;
        for (char *end; (end = strchr(line, '\n')); line = end + 1) {
            *end = 0;
            visit_if_private(line, least, visit);
        }
        memmove(text, line, kept = strlen(line));
    }
    close(file);
}
