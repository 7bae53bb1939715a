/* The calls of os/os.h that such a system has no way to answer. */
#include "os/os.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

bool os_has_hooks(void) { return false; }

bool os_cpu_clocks_lag(void) { return true; }

/* The watcher's sweeps take the samples, and nothing that the program does can stop those. */
bool os_has_timers(void) { return false; }
int os_timer_new(os_id thread) { return -1; }
bool os_timer_set(int timer, int64_t first_ns, int64_t every_ns) { return false; }
bool os_timer_free(int timer) { return false; }
int64_t os_tick_ns(void) { return -1; }
void os_sampling_start(void) {}
void os_sampling_stop(void) {}
bool os_sampling_works(void) { return true; }
bool os_sampling_was_lost(void) { return false; }
bool os_blocks_samples(void) { return false; }

bool os_thread_wait(os_id thread, struct thread_activity *activity) { return false; }
int64_t os_thread_queued_ns(os_id thread) { return -1; }

void *os_uninherited_pages_new(size_t size) { return NULL; }
int os_memory_file_open(void) { return -1; }
bool os_memory_file_read(int file, void *out, uintptr_t address, size_t size) { return false; }

/* Without hooks for maps, no library's pool is followed page by page. */
void os_each_private_map(size_t least, void (*visit)(struct range map)) {}
size_t os_copy_scattered(os_id own_process, void *out, const uintptr_t *places, size_t offset, size_t size,
                         size_t count) {
    return 0;
}

/* CUDA does not run on macOS. */
void *os_library_if_loaded(enum os_library library) { return NULL; }
bool os_cupti_find(const char *description, int driver_major, char *path, int *major) { return false; }
bool os_trial_has_passed(struct trial *trial) { return false; }
void os_trial_run(struct trial *trial, const char *run_folder) {}
