/* The process, time, waiting and memory. */
#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/vfs.h>

#include "heatline.h"
#include "os/linux/linux.h"

os_id os_process_id(void) { return getpid(); }

os_id os_parent_process_id(void) { return getppid(); }

bool os_is_sandboxed(void) { return prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0; }

int64_t os_now_ns(void) { return clock_ns(CLOCK_MONOTONIC); }

void os_nap(void) { nanosleep(&(struct timespec){0, MILLISECONDS}, NULL); }

bool os_wait(int *word, int expected, int64_t timeout_ns) {
    struct timespec timeout = timespec_of(timeout_ns);
    return syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, &timeout, NULL, 0) == 0 || errno != ETIMEDOUT;
}

void os_wake(int *word) { syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0); }

size_t os_page_size(void) { return (size_t)getpagesize(); }

static void *map_anonymous(size_t size, int flags) {
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void *pages_new(size_t size) { return map_anonymous(size, MAP_PRIVATE | MAP_NORESERVE); }

void *os_shared_pages_new(size_t size) { return map_anonymous(size, MAP_SHARED); }

void *os_uninherited_pages_new(size_t size) {
    void *pages = pages_new(size);
    if (!pages || madvise(pages, size, MADV_WIPEONFORK) == 0) return pages;
    pages_free(pages, size); /* before Linux 4.14 */
    return NULL;
}

void pages_free(void *pages, size_t size) {
    if (pages) munmap(pages, size);
}

/* The kernel fetches the signal set before it checks `how`, so this changes nothing and fails in one of two ways. */
bool os_is_readable(uintptr_t page) {
    return syscall(SYS_rt_sigprocmask, -1, page, NULL, sizeof(uint64_t)) == -1 && errno == EINVAL;
}

bool os_copy_memory(os_id own_process, void *out, uintptr_t address, size_t size) {
    struct iovec to = {out, size}, from = {(void *)address, size};
    return syscall(SYS_process_vm_readv, own_process, &to, 1UL, &from, 1UL, 0UL) == (long)size;
}

size_t os_copy_scattered(os_id own_process, void *out, const uintptr_t *places, size_t offset, size_t size,
                         size_t count) {
    struct iovec to = {out, size * count}, from[256];
    if (!count || count > LENGTH(from)) return 0;
    for (size_t index = 0; index < count; index++) from[index] = (struct iovec){(void *)(places[index] + offset), size};
    long copied = syscall(SYS_process_vm_readv, own_process, &to, 1UL, from, count, 0UL);
    return (size_t)MAX(copied, 0) / size;
}

bool os_can_copy_memory(void) {
    int original = 1, copy = 0;
    return os_copy_memory(getpid(), &copy, (uintptr_t)&original, sizeof copy) && copy == original;
}

int heatline_can_copy_memory(void) {
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    /* The other calls that a filter may kill for. */
    os_tells_resident_pages();
    fstatfs(-1, &(struct statfs){0});
    return os_can_copy_memory();
}
