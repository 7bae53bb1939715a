#include <dlfcn.h>

#include "os/linux/linux.h"

void *os_library_if_loaded(enum os_library library) {
    static const char *const parts[] = {
        [OS_CUDA_DRIVER] = DRIVER_FILE, [OS_CUPTI] = CUPTI_FILE, [OS_TORCH] = "/libc10.so"};
    char path[OS_LONGEST_PATH];
    return loaded_path_with(parts[library], path) ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}
