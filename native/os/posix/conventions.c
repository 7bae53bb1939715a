/* The calls for which a POSIX system has little to do. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

#include "os/os.h"

int64_t os_save_errors(void) { return errno; }

void os_restore_errors(int64_t saved) { errno = (int)saved; }

void os_file_remove(const char *path) { remove(path); }

bool os_path_normalise(char *path) { return path[0] == '/'; }

void os_each_part_of_function(uintptr_t start, os_symbol_visitor *visit) { (void)start, (void)visit; }

bool os_cpu_clocks_are_exact(void) { return true; }

void *os_library_load(const char *path, const char **why_not) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library && why_not) *why_not = dlerror();
    return library;
}

void *os_symbol(void *library, const char *name) { return dlsym(library ? library : RTLD_DEFAULT, name); }
