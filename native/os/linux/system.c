/* The process, time, waiting, memory and paths. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/vfs.h>

#include "heatline.h"
#include "os/linux/linux.h"

bool os_is_sandboxed(void) { return prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0; }

int64_t os_now_ns(void) { return clock_ns(CLOCK_MONOTONIC); }

bool os_wait(int *word, int expected, int64_t timeout_ns) {
    struct timespec timeout = timespec_of(timeout_ns);
    return syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, &timeout, NULL, 0) == 0 || errno != ETIMEDOUT;
}

void os_wake(int *word) { syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0); }

/* The kernel fetches the signal set before it checks `how`, so this changes nothing and fails in one of two ways. */
bool os_is_readable(uintptr_t page) {
    return syscall(SYS_rt_sigprocmask, -1, page, NULL, sizeof(uint64_t)) == -1 && errno == EINVAL;
}

void os_keep_from_forks(void *mapping, size_t size) { madvise(mapping, size, MADV_DONTFORK); }

bool os_working_folder(char *path) { return syscall(SYS_getcwd, path, OS_LONGEST_PATH) > 0 && path[0] == '/'; }

bool os_path_leads_to_file(const char *path) {
    return syscall(SYS_faccessat, AT_FDCWD, path, F_OK) == 0 || errno == ENOTDIR;
}

bool os_copy_memory(os_id own_process, void *out, uintptr_t address, size_t size) {
    struct iovec to = {out, size}, from = {(void *)address, size};
    return syscall(SYS_process_vm_readv, own_process, &to, 1UL, &from, 1UL, 0UL) == (long)size;
}

int heatline_can_copy_memory(void) {
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    /* The other calls that a filter may kill for. */
    os_tells_resident_pages();
    fstatfs(-1, &(struct statfs){0});
    return os_can_copy_memory();
}
