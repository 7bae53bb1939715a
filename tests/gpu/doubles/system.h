/* What the doubles need of Linux or of Windows, where MinGW has the threads and clocks of POSIX. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

static inline void *open_driver(void) { return LoadLibraryA("nvcuda.dll"); }

static inline void *find_symbol(void *library, const char *name) { return GetProcAddress(library, name); }

static inline const char *library_of(void *address) {
    static char path[MAX_PATH];
    HMODULE module = NULL;
    GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, address, &module);
    GetModuleFileNameA(module, path, sizeof path);
    return strrchr(path, '\\') + 1;
}

static inline void *untouched_pages(size_t size) { return VirtualAlloc(NULL, size, MEM_COMMIT, PAGE_READONLY); }

static inline void nap(uint64_t most_ns) { Sleep(most_ns / 1000000); }

static inline void die_of(int signal_number) {
    if (signal_number == SIGSEGV) *(volatile int *)8 = 0;
    raise(signal_number);
}
#else
#include <dlfcn.h>
#include <sys/mman.h>

static inline void *open_driver(void) { return dlopen("libcuda.so.1", RTLD_NOW); }

static inline void *find_symbol(void *library, const char *name) { return dlsym(library, name); }

static inline const char *library_of(void *address) {
    Dl_info info;
    return dladdr(address, &info) ? basename(info.dli_fname) : "";
}

static inline void *untouched_pages(size_t size) {
    return mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static inline void nap(uint64_t most_ns) {
    nanosleep(&(struct timespec){most_ns / 1000000000, most_ns % 1000000000}, NULL);
}

static inline void die_of(int signal_number) {
    sigset_t none = {0};
    sigprocmask(SIG_SETMASK, &none, NULL);
    raise(signal_number);
}
#endif

#define LATER(a, b) ((a) > (b) ? (a) : (b))
#define PITCH(width) (((width) + 511) / 512 * 512)
