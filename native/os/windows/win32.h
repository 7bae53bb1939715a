/* What the files of the Windows back end share. It needs Windows 10 on x64.
 *
 * A suspended thread may hold the lock of the process's heap or of the loader. So whatever a sample needs goes straight
 * to the kernel here; opening a file by its ordinary path, for one, would use the heap. */
#pragma once

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <psapi.h>
#include <winternl.h>

#include "os/os.h"

#define PAGE_BYTES 4096
#define NS_PER_FILETIME 100

/* Parts of the paths of NVIDIA's libraries. */
#define DRIVER_FILE "/nvcuda.dll"
#define CUPTI_FILE "/cupti64_"

static inline int64_t ns_of(FILETIME time) {
    return (int64_t)((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) * NS_PER_FILETIME;
}

/* SAFE. Between the recorder's paths and the system's; each buffer has room for OS_LONGEST_PATH units. */
bool wide_path(const char *path, wchar_t *wide);
bool narrow_path(const wchar_t *wide, size_t length, char *path);

/* SAFE. 0 if it is not known. */
os_id parent_of(HANDLE process);

/* SAFE. For `pages_free`. */
void file_unmap(void *mapping);

/* SAFE. All that one call has reserved or mapped at an address. */
struct range allocation_at(const void *address);

/* BLOCKING. A function that not every version of Windows has, or NULL. */
void *system_function(const wchar_t *library, const char *name);

/* BLOCKING. Each loaded module, the earliest first, until `visit` returns false. It stays loaded meanwhile. */
void each_module(bool (*visit)(HMODULE module, const char *path, void *data), void *data);

/* BLOCKING. Fill `path` with that of the first loaded module whose path has `part`, in any letter case, or with "". */
bool loaded_path_with(const char *part, char *path);
bool path_has(const char *path, const char *part);

static inline const IMAGE_NT_HEADERS *headers_of(const void *module) {
    return (const void *)((const char *)module + ((const IMAGE_DOS_HEADER *)module)->e_lfanew);
}

/* The table of one IMAGE_DIRECTORY_ENTRY kind, which may be empty. */
static inline struct range directory_of(const void *module, int kind) {
    IMAGE_DATA_DIRECTORY entry = headers_of(module)->OptionalHeader.DataDirectory[kind];
    uintptr_t start = (uintptr_t)module + entry.VirtualAddress;
    return entry.VirtualAddress ? (struct range){start, start + entry.Size} : (struct range){0, 0};
}

/* From the first to the last section with code. */
struct range code_of(const void *module);

/* BLOCKING, and once each, as the library loads. */
void clocks_prepare(void);
void threads_prepare(void);
void suspension_prepare(void);

/* For the watcher, as it starts and ends: a timer that is finer than the kernel's tick. */
void sleeps_refine(void);
void sleeps_forget(void);

/* SAFE. */
int64_t cpu_ns_of(HANDLE thread);
struct cpu_times cpu_times_of(HANDLE thread);

enum system_call { MAY_WAIT, NEVER_WAITS, ONLY_WAITS, WAITS_ON_LOCK };

/* A thread of this process, and what was last learnt of it. */
struct opened_thread {
    os_id id;
    HANDLE handle;
    int64_t cpu_ns, polled_cpu_ns, in_call_since_ns;
    struct last_look {
        int64_t most_cpu_ns;   /* beyond which it has surely woken */
        uint64_t stack_digest; /* 0 unless it was in a system call that can wait */
        uintptr_t stack_pointer;
        enum system_call call;
    } look;
};

/* SAFE. Returns NULL if the thread is gone. The watcher gets an entry that it keeps, and anyone else gets `spare`. */
struct opened_thread *thread_open(os_id id, struct opened_thread *spare);
void thread_close(struct opened_thread *thread, const struct opened_thread *spare);

/* SAFE. Windows does not tell what a thread waits on, so hooks say it: the address before the wait, and 0 after. */
void note_waiting_on(uintptr_t lock);
#define RECORDERS_LOCK 2 /* a wait that is not the program's */
