/* The process, time and memory. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "os/posix/posix.h"

os_id os_process_id(void) { return getpid(); }

os_id os_parent_process_id(void) { return getppid(); }

void os_nap(void) { nanosleep(&(struct timespec){0, MILLISECONDS}, NULL); }

int64_t os_process_cpu_ns(void) { return clock_ns(CLOCK_PROCESS_CPUTIME_ID); }

int64_t cpu_ns_in(const struct rusage *usage) {
    return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * SECONDS +
           (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * MICROSECONDS;
}

int64_t os_children_cpu_ns(void) {
    struct rusage usage;
    return getrusage(RUSAGE_CHILDREN, &usage) ? -1 : cpu_ns_in(&usage);
}

size_t os_page_size(void) { return (size_t)getpagesize(); }

void *map_anonymous(size_t size, int flags) {
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void *pages_new(size_t size) { return map_anonymous(size, MAP_PRIVATE | MAP_NORESERVE); }

void *os_shared_pages_new(size_t size) { return map_anonymous(size, MAP_SHARED); }

bool os_can_copy_memory(void) {
    int original = 1, copy = 0;
    return os_copy_memory(getpid(), &copy, (uintptr_t)&original, sizeof copy) && copy == original;
}

bool os_resident_pages(struct range pages, unsigned char *is_resident) {
    return mincore((void *)pages.start, pages.end - pages.start, (void *)is_resident) == 0;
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
