#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "os/linux/linux.h"

struct search {
    const char *part;
    char *path;
};

static int keep_if_matching(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    const struct search *search = data;
    if (strstr(object->dlpi_name, search->part)) snprintf(search->path, OS_LONGEST_PATH, "%s", object->dlpi_name);
    return 0;
}

bool loaded_path_with(const char *part, char *path) {
    *path = 0;
    dl_iterate_phdr(keep_if_matching, &(struct search){part, path});
    return *path;
}

bool loaded_absolute_path(const char *part, char *path) {
    if (!loaded_path_with(part, path) || *path == '/') return *path;
    char whole[2 * OS_LONGEST_PATH];
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library || dlinfo(library, RTLD_DI_ORIGIN, whole) != 0) return true;
    if (strlen(strcat(whole, strrchr(path, '/'))) < OS_LONGEST_PATH) strcpy(path, whole);
    return true;
}

void *os_library_load(const char *path, const char **why_not) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library && why_not) *why_not = dlerror();
    return library;
}

void *os_library_if_loaded(enum os_library library) {
    static const char *const parts[] = {
        [OS_CUDA_DRIVER] = DRIVER_FILE, [OS_CUPTI] = CUPTI_FILE, [OS_TORCH] = "/libc10.so"};
    char path[OS_LONGEST_PATH];
    return loaded_path_with(parts[library], path) ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

void *os_symbol(void *library, const char *name) { return dlsym(library ? library : RTLD_DEFAULT, name); }

struct range os_symbol_range(const char *name) {
    void *address = dlsym(RTLD_DEFAULT, name);
    const ElfW(Sym) *symbol = NULL;
    Dl_info info;
    if (!address || !dladdr1(address, &info, (void **)&symbol, RTLD_DL_SYMENT) || !symbol) return (struct range){0, 0};
    return (struct range){(uintptr_t)address, (uintptr_t)address + symbol->st_size};
}
