/* What the files of the Linux back end share. */
#pragma once

#include <sys/syscall.h>

#include "os/posix/posix.h"

#ifndef SYS_close_range /* newer than the oldest headers that this builds with */
#define SYS_close_range 436
#endif

/* Parts of the paths of NVIDIA's libraries. */
#define DRIVER_FILE "/libcuda.so"
#define CUPTI_FILE "/libcupti"

enum clock_kind { CLOCK_TICKED_TOTAL, CLOCK_TICKED_USER, CLOCK_EXACT };

/* The kernel's encoding of a thread's clock, which pthread_getcpuclockid also uses. */
static inline clockid_t thread_clock(pid_t tid, enum clock_kind kind) {
    return (clockid_t)(~(unsigned)tid << 3 | 4 | kind);
}

static inline struct cpu_times thread_times(pid_t tid) {
    return (struct cpu_times){clock_ns(thread_clock(tid, CLOCK_EXACT)), clock_ns(thread_clock(tid, CLOCK_TICKED_USER)),
                              clock_ns(thread_clock(tid, CLOCK_TICKED_TOTAL))};
}

/* SAFE. Open a file below /proc/self, such as "statm", for reading; or return -1. On a thread that `os_thread_isolate`
 * has set apart, this still works after a `chroot`, and when the program has used up its descriptors. It can fail if
 * the thread was started after the `chroot`, if fewer than three descriptors are allowed, and for files that only
 * their owner may read once the program has dropped its privileges. A file that is already open survives all of those.
 */
int procfs_open(const char *name);
bool procfs_read(const char *name, char *text, size_t size); /* as much of its start as fits */
bool procfs_read_of_thread(pid_t tid, const char *name, char *text, size_t size);

/* For a thread with a descriptor table of its own: keep /proc/self open there. */
void procfs_hold(void);

/* Those sent to a process that none of its threads has taken yet, with signal 1 in the lowest bit. */
uint64_t procfs_pending_signals(pid_t pid);

/* The machine code of a loaded object, which ends at 0 if there is none; and whether that is libc or of its kin. */
struct dl_phdr_info;
struct range loaded_text(const struct dl_phdr_info *object);
bool loaded_is_runtime(const struct dl_phdr_info *object);

/* BLOCKING. Fill `path` with that of the latest loaded object whose path has `part`, or else with "". */
bool loaded_path_with(const char *part, char *path);

/* The same, but good even if the object was loaded by a relative path and the program has changed its folder since. */
bool loaded_absolute_path(const char *part, char *path);
