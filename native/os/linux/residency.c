/* Which of the process's memory is resident. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "os/linux/linux.h"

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
