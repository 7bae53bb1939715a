/* The process, time, waiting, memory and paths. */
#include "os/signal_free/system.h"

#include <errno.h>
#include <malloc/malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "heatline.h"
#include "os/darwin/darwin.h"

/* The kernel's futex since 10.12, on which libc++ rests too. The public calls around it came only with 14.4. */
int __ulock_wait(uint32_t operation, void *word, uint64_t expected, uint32_t timeout_us_or_0);
int __ulock_wake(uint32_t operation, void *word, uint64_t unused);
#define UL_COMPARE_AND_WAIT 1

/* A sandbox here makes calls fail, and kills for none. */
bool os_is_sandboxed(void) { return false; }

/* The clock of Python's `time.perf_counter`. */
int64_t os_now_ns(void) { return (int64_t)clock_gettime_nsec_np(CLOCK_UPTIME_RAW); }

bool os_wait(int *word, int expected, int64_t timeout_ns) {
    uint32_t timeout_us = (uint32_t)MIN(timeout_ns / MICROSECONDS + 1, INT32_MAX);
    return __ulock_wait(UL_COMPARE_AND_WAIT, word, (uint32_t)expected, timeout_us) >= 0 || errno != ETIMEDOUT;
}

void os_wake(int *word) { __ulock_wake(UL_COMPARE_AND_WAIT, word, 0); }

bool os_copy_memory(os_id own_process, void *out, uintptr_t address, size_t size) {
    (void)own_process;
    vm_size_t copied = 0;
    return vm_read_overwrite(mach_task_self(), address, size, (vm_address_t)out, &copied) == KERN_SUCCESS &&
           copied == size;
}

bool os_is_readable(uintptr_t page) {
    char byte;
    return os_copy_memory(0, &byte, page, sizeof byte);
}

int heatline_can_copy_memory(void) { return os_can_copy_memory(); }

void os_keep_from_forks(void *mapping, size_t size) { minherit(mapping, size, VM_INHERIT_NONE); }

size_t os_block_size(void *block) { return malloc_size(block); }

/* The resident size itself also has the pages that malloc has freed and the system has yet to take. */
bool os_resident_size(struct resident_size *size) {
    task_vm_info_data_t memory;
    mach_msg_type_number_t count = TASK_VM_INFO_REV0_COUNT;
    if (task_info(mach_task_self(), TASK_VM_INFO, (task_info_t)&memory, &count) != KERN_SUCCESS) return false;
    *size = (struct resident_size){(int64_t)memory.internal, (int64_t)memory.external};
    return true;
}

struct memory_counts os_memory_counts(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (struct memory_counts){usage.ru_minflt + usage.ru_majflt, usage.ru_maxrss}; /* in bytes, on this system */
}

int64_t os_resident_peak(void) { return os_memory_counts().peak_resident; }

bool os_working_folder(char *path) { return getcwd(path, OS_LONGEST_PATH); }

bool os_path_leads_to_file(const char *path) { return access(path, F_OK) == 0 || errno == ENOTDIR; }
