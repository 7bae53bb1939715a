/* The kernel's own counts for this process. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "os/linux/linux.h"

struct memory_counts os_memory_counts(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (struct memory_counts){usage.ru_minflt + usage.ru_majflt, (int64_t)usage.ru_maxrss << 10};
}

/* Not from getrusage, whose figure survives an exec and so may be that of the program that started this one. */
int64_t os_resident_peak(void) {
    static const char field[] = "\nVmHWM:";
    char text[2048];
    int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (file < 0) return -1;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[MAX(length, 0)] = 0;
    const char *line = strstr(text, field);
    return line ? strtoll(line + strlen(field), NULL, 10) << 10 : -1;
}
