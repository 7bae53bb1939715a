/* All that the recorder asks of an operating system. A back end, such as os/linux/, defines these calls and the two
 * in base/base.h, and calls upward when a sample is due, a thread starts or ends, or the program allocates or copies.
 *
 * Errors: a call that fails says so by its result alone, which is then false, NULL or -1. Any call may change errno
 * and its kin.
 *
 * Preconditions: any thread may make a call unless its comment says otherwise. Each group has one of three marks.
 *   SAFE      It is async-signal-safe, never calls malloc and takes no lock. It may be called with or without the
 *             session's lock, and while another thread is suspended.
 *   LOCKED    The same, but the caller must hold the session's lock.
 *   BLOCKING  It may call malloc or take the loader's locks, so it is not for a signal handler, and the caller must
 *             not hold the session's lock or have a thread suspended. */
#pragma once

#include "base/base.h"

#define OS_LONGEST_PATH 4096 /* the size of every `path` that a call fills */

typedef int32_t os_id; /* of a process or a thread; never 0 */

/* The process, time and waiting: SAFE. */
os_id os_process_id(void); /* never cached, so it is right after any kind of fork */
os_id os_parent_process_id(void);
bool os_is_sandboxed(void);
int64_t os_save_errors(void); /* errno, and whatever else the system keeps of a thread's last error */
void os_restore_errors(int64_t saved);
int64_t os_now_ns(void);                                   /* the same clock in all of a machine's processes */
void os_nap(void);                                         /* for a millisecond */
bool os_wait(int *word, int expected, int64_t timeout_ns); /* fails only if the time ran out */
void os_wake(int *word);                                   /* one waiter */

/* Memory: SAFE. No read faults, whatever the address. */
size_t os_page_size(void);
void *os_shared_pages_new(size_t size);      /* zeroed, and shared with the children of later forks */
void *os_uninherited_pages_new(size_t size); /* zeroed, and zeroed again in the child of each fork; or NULL */
bool os_is_readable(uintptr_t page);
bool os_copy_memory(os_id own_process, void *out, uintptr_t address, size_t size);
/* `size` bytes at `offset` from each of at most 256 places. Returns how many places came before an unreadable one. */
size_t os_copy_scattered(os_id own_process, void *out, const uintptr_t *places, size_t offset, size_t size,
                         size_t count);
bool os_can_copy_memory(void); /* a sandbox may kill the process for trying */
int os_memory_file_open(void); /* a slower way to copy, which sandboxes more often allow */
bool os_memory_file_read(int file, void *out, uintptr_t address, size_t size);

struct resident_size {
    int64_t private, files; /* bytes; the files include shared memory */
};

struct memory_counts {
    long page_faults;
    int64_t peak_resident;
};

/* Resident memory: SAFE, but the first and last open a file, so they are not for a signal handler or a hook. A sandbox
 * may kill the process for asking about pages, as for `os_can_copy_memory`. */
bool os_resident_size(struct resident_size *size);
struct memory_counts os_memory_counts(void);
bool os_resident_pages(struct range pages, unsigned char *is_resident); /* the lowest bit of a byte for each */
bool os_tells_resident_pages(void);
void os_each_private_map(size_t least, void (*visit)(struct range map)); /* but for the heaps that malloc extends */

/* Mapped files: SAFE. A mapping outlives its file's handle, and `pages_free` ends it. */
int os_file_create(const char *path, size_t size); /* sparse and private; it must not exist yet */
void os_file_close(int file);
void os_file_remove(const char *path);
void *os_file_map(int file, size_t offset, size_t size); /* writable, and not inherited by a fork */
void *os_file_remap(void *mapping, size_t old_size, size_t size);
bool os_file_reserve(const char *path, void *mapping, size_t offset, size_t size); /* so that no write can fault */
bool os_file_release(void *mapping, size_t size);                                  /* give the disk blocks back */
void *os_file_share(const char *path, size_t size); /* all of it, mapped and reserved; it is made if need be */
const uint8_t *os_file_map_first_byte(const char *path);

/* Paths, in UTF-8: SAFE. The recorder keeps them with forward slashes, as these calls give them. */
bool os_path_normalise(char *path); /* returns whether it is absolute */
bool os_working_folder(char *path);
bool os_path_leads_to_file(const char *path); /* which may be an archive, with more of the path inside it */

/* What the system has counted for this process: SAFE. */
int64_t os_process_cpu_ns(void);
int64_t os_children_cpu_ns(void); /* of those that it has waited for, with theirs */
int64_t os_resident_peak(void);   /* in bytes */
int64_t os_tick_ns(void);         /* timers on CPU time are checked this often; the first call is BLOCKING */

struct cpu_times {
    int64_t exact;
    int64_t ticked_user, ticked_total; /* counted at the kernel's ticks, which tell user from system time */
};

struct thread_activity {
    bool blocked;
    uintptr_t lock;          /* the address that it waits on, or 0 */
    uintptr_t stack_pointer; /* 0 if unknown */
    bool is_held;            /* it is suspended, and stays so until the caller's `os_thread_resume` */
};

/* Looking at any of the process's threads, without disturbing it: SAFE, but the last four are not for a signal
 * handler. They fail for a thread that is gone. */
os_id os_thread_id(void); /* the caller's */
bool os_is_main_thread(os_id thread);
int64_t os_cpu_ns(os_id thread);
bool os_cpu_clocks_are_exact(void); /* else they move only at the kernel's ticks */
bool os_cpu_clocks_lag(void); /* they are exact for a thread without a core, and else may be a time slice behind */
struct cpu_times os_cpu_times(os_id thread);
const os_id *os_thread_id_place(uintptr_t ident); /* from `threading.get_ident()`; it may be unreadable */
void os_each_thread(void (*visit)(os_id thread));
int64_t os_thread_queued_ns(os_id thread); /* in all, ready to run but without a core */
bool os_thread_wait(os_id thread, struct thread_activity *activity);
bool os_thread_state(os_id thread, struct thread_activity *activity); /* only `blocked`, but allowed more often */

/* Profiler threads, which none of the program's signals can reach: BLOCKING. */
bool os_thread_start(void *(*run)(void *), void *argument, size_t stack_bytes_or_0, uintptr_t *handle_to_join_or_null);
void os_thread_join(uintptr_t handle, const os_id *id); /* returns once the system no longer counts the thread */
bool os_thread_isolate(void); /* name the caller, and keep the files that it opens apart from the program's */

/* BLOCKING. Have `watcher_note_thread_exit` called as the caller ends. The hooks see to that for newer threads. */
void os_notice_own_exit(void);

/* A sample of a thread, however it was stopped: by a signal to it, or by another thread that suspended it. */
struct interruption {
    uintptr_t instruction_pointer, stack_pointer;
    uintptr_t link_register; /* 0 on a machine without one */
    uintptr_t python_state;  /* its PyThreadState, or 0 */
    struct cpu_times times;  /* these three count from the thread's start */
    long page_faults, voluntary_switches;
    bool has_faulted; /* the processor says that the instruction made a page fault */
    bool is_queued;   /* it was not stopped, and is known to have no core */
};

#define NOT_COUNTED (-1) /* for `voluntary_switches` */

extern const struct instruction {
    size_t size;
    unsigned char bytes[4];
} os_system_call_instruction;

/* Timers on a thread's CPU time: SAFE. When a thread's timer is due, the back end takes the lock, stops the thread, and
 * calls `cpu_sample` on that thread or on any other. */
bool os_has_timers(void);
int os_timer_new(os_id thread);
bool os_timer_set(int timer, int64_t first_ns, int64_t every_ns); /* 0 for both stops it */
bool os_timer_free(int timer);

enum thread_look { LOOK_FAILED, LOOK_RUNNING, LOOK_IN_CALL /* working or waiting in the kernel */, LOOK_WAITING };

/* Without timers, the watcher takes the samples (cpu/sweep.h): SAFE. The first call fills in the registers and the
 * times, and unless it fails the second must follow. A back end that may not suspend threads leaves the registers 0,
 * and the thread running. */
enum thread_look os_thread_suspend(os_id thread, struct interruption *interruption);
void os_thread_resume(os_id thread);

/* Whatever delivers the samples: LOCKED. */
void os_sampling_start(void);
void os_sampling_stop(void); /* the child of a fork may also call it, without the lock */
bool os_sampling_works(void);
bool os_sampling_was_lost(void); /* true once, if the program has broken it since the start */
bool os_blocks_samples(void);    /* whether the calling thread cannot be interrupted for now */

enum os_library { OS_CUDA_DRIVER, OS_CUPTI, OS_TORCH };

/* Libraries: BLOCKING. */
void *os_library_load(const char *path, const char **why_not);
void *os_library_if_loaded(enum os_library library);
void *os_symbol(void *library, const char *name); /* with NULL, among those that the whole process sees */
struct range os_symbol_range(const char *name);   /* empty if there is none */

/* BLOCKING. Visit the symbols that start with `prefix` in the library or program that holds `address`, even those that
 * it does not export. There are none if its file was stripped. */
typedef void os_symbol_visitor(struct range range);
void os_each_private_symbol(uintptr_t address, const char *prefix, os_symbol_visitor *visit);

/* BLOCKING. Visit the parts of a function that an optimiser has moved out of its `os_symbol_range`. */
void os_each_part_of_function(uintptr_t start, os_symbol_visitor *visit);

/* Hooks in every loaded library, later ones too: BLOCKING. They also keep core/libraries.h's list. */
bool os_has_hooks(void); /* SAFE. Without them, only what passes through Python is seen: see os/signal_free/ */
void os_hooks_install(bool with_memory, bool with_gpu);
void os_hooks_remove(void);
void os_hooks_refresh(void); /* after `os_library_load`, which no hook sees */

/* What goes to and comes from the throwaway process of gpu/trial.h. */
struct trial {
    char driver[OS_LONGEST_PATH], cupti[OS_LONGEST_PATH];
    int device;
    bool has_started;
    uint32_t status, detail; /* of the outcome; GPU_UNUSED until there is one */
    char text[256];
};

/* CUPTI: BLOCKING, and for one thread at a time. The process's description names its folders of packages. If no CUPTI
 * is found, `major` is the version of CUDA that suits the program best. */
bool os_cupti_find(const char *description, int driver_major, char *path, int *major);
bool os_trial_has_passed(struct trial *trial);                  /* in any earlier run; it fills in `driver` */
void os_trial_run(struct trial *trial, const char *run_folder); /* then this, which has `trial_perform` called */
