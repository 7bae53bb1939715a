/* How much of the process's memory is resident. */
#include <stdlib.h>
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
