/* Which of the process's memory is resident. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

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

struct memory_counts os_memory_counts(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (struct memory_counts){usage.ru_minflt + usage.ru_majflt, (int64_t)usage.ru_maxrss << 10};
}

bool os_resident_pages(struct range pages, unsigned char *is_resident) {
    return mincore((void *)pages.start, pages.end - pages.start, is_resident) == 0;
}

/* gVisor calls every page resident. */
bool os_tells_resident_pages(void) {
    static enum { UNKNOWN, YES, NO } answer;
    if (answer != UNKNOWN) return answer == YES;
    size_t size = os_page_size();
    uintptr_t page = (uintptr_t)pages_new(size);
    unsigned char is_resident = 1;
    if (page) os_resident_pages((struct range){page, page + size}, &is_resident);
    pages_free((void *)page, size);
    answer = is_resident & 1 ? NO : YES;
    return answer == YES;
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
