#include "gpu/search.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/abi.h"
#include "gpu/driver.h"
#include "hooks/libraries.h"

#define PACKAGES "-packages/"
#define RUNTIME "/libcudart.so."

/* The folder is the first `length` bytes of `start`, and then a pattern. */
static bool find_in(const char *start, size_t length, const char *pattern, int major, char *path) {
    glob_t found;
    snprintf(path, PATH_MAX, "%.*s/%s/libcupti.so.%d*", (int)length, start, pattern, major);
    if (glob(path, 0, NULL, &found) != 0) return false;
    snprintf(path, PATH_MAX, "%s", found.gl_pathv[0]);
    globfree(&found);
    return true;
}

/* NVIDIA's wheels have it in nvidia/cuda_cupti up to CUDA 12, and then in nvidia/cu13. */
static bool find_in_wheel(const char *file, int major, char *path) {
    const char *packages = strstr(file, PACKAGES);
    return packages && find_in(file, (size_t)(packages - file) + strlen(PACKAGES), "nvidia/*/lib", major, path);
}

static bool find_in_toolkit(const char *root, int major, char *path) {
    return root && (find_in(root, strlen(root), "lib64", major, path) ||
                    find_in(root, strlen(root), "extras/CUPTI/lib64", major, path));
}

/* Only the loader knows its path, and it tells by loading. */
static bool find_by_loader(int major, char *path) {
    snprintf(path, PATH_MAX, "libcupti.so.%d", major);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL) && libraries_path_with(CUPTI_FILE, path);
}

static bool find_version(int major, const char *runtime, const char *any_package, char *path) {
    return find_in_wheel(runtime, major, path) ||
           (*runtime && find_in(runtime, (size_t)(strrchr(runtime, '/') - runtime), ".", major, path)) ||
           find_in_wheel(any_package, major, path) || find_by_loader(major, path) ||
           find_in_toolkit(getenv("CUDA_HOME"), major, path) || find_in_toolkit(getenv("CUDA_PATH"), major, path) ||
           find_in_toolkit("/usr/local/cuda", major, path);
}

bool search_for_cupti(char *path, int *major) {
    if (libraries_path_with(CUPTI_FILE, path)) return true;
    char runtime[PATH_MAX], any_package[PATH_MAX];
    libraries_path_with(PACKAGES, any_package);
    /* CUPTI does not start under a driver that is older than itself. */
    int newest = MIN(driver_major_version(), NEWEST_CUDA);
    *major = libraries_path_with(RUNTIME, runtime) ? atoi(strstr(runtime, RUNTIME) + strlen(RUNTIME)) : newest;
    bool is_found = find_version(*major, runtime, any_package, path);
    for (int other = newest; !is_found && other >= OLDEST_CUDA; other--)
        if (other != *major) is_found = find_version(other, runtime, any_package, path);
    return is_found;
}
