/* Two copies of CUPTI in one process fight, so the one to take is the one that the program has, or would load. */
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/abi.h"
#include "os/linux/linux.h"

#define PACKAGES_END "-packages"
#define PACKAGES PACKAGES_END "/"
#define IN_WHEELS "nvidia/*/lib" /* cuda_cupti up to CUDA 12, and then cu13 */
#define RUNTIME "/libcudart.so."
#define FIELD_SEPARATOR '\x1e'

static const char *description;

/* The folder is the first `length` bytes of `start`, and then a pattern. */
static bool find_in(const char *start, size_t length, const char *pattern, int major, char *path) {
    glob_t found;
    snprintf(path, PATH_MAX, "%.*s/%s/libcupti.so.%d*", (int)length, start, pattern, major);
    if (glob(path, 0, NULL, &found) != 0) return false;
    snprintf(path, PATH_MAX, "%s", found.gl_pathv[0]);
    globfree(&found);
    return true;
}

static bool find_in_wheel(const char *file, int major, char *path) {
    const char *packages = strstr(file, PACKAGES);
    return packages && find_in(file, (size_t)(packages - file) + strlen(PACKAGES), IN_WHEELS, major, path);
}

static bool find_in_toolkit(const char *root, int major, char *path) {
    return root && (find_in(root, strlen(root), "lib64", major, path) ||
                    find_in(root, strlen(root), "extras/CUPTI/lib64", major, path));
}

static bool find_in_interpreters_packages(int major, char *path) {
    for (const char *end = description; (end = strstr(end, PACKAGES_END));) {
        const char *start = end;
        while (start > description && start[-1] != FIELD_SEPARATOR) start--;
        end += strlen(PACKAGES_END);
        if (find_in(start, (size_t)(end - start), IN_WHEELS, major, path)) return true;
    }
    return false;
}

/* Not by asking the loader to load it, which only the trial may risk. */
static bool find_on_loaders_path(int major, char *path) {
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo sizes, *folders = dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) == 0 ? malloc(sizes.dls_size) : NULL;
    if (!folders) return false;
    *folders = sizes;
    bool is_listed = dlinfo(program, RTLD_DI_SERINFO, folders) == 0, is_found = false;
    const Dl_serpath *folder = folders->dls_serpath;
    for (unsigned left = is_listed ? folders->dls_cnt : 0; left && !is_found; left--, folder++)
        is_found = find_in(folder->dls_name, strlen(folder->dls_name), ".", major, path);
    free(folders);
    return is_found;
}

static bool find_version(int major, const char *runtime, const char *any_package, char *path) {
    return find_in_wheel(runtime, major, path) ||
           (*runtime && find_in(runtime, (size_t)(strrchr(runtime, '/') - runtime), ".", major, path)) ||
           find_in_interpreters_packages(major, path) || find_in_wheel(any_package, major, path) ||
           find_on_loaders_path(major, path) || find_in_toolkit(getenv("CUDA_HOME"), major, path) ||
           find_in_toolkit(getenv("CUDA_PATH"), major, path) || find_in_toolkit("/usr/local/cuda", major, path);
}

bool os_cupti_find(const char *its_description, int driver_major, char *path, int *major) {
    description = its_description;
    if (loaded_absolute_path(CUPTI_FILE, path)) return true;
    char runtime[PATH_MAX], any_package[PATH_MAX];
    loaded_path_with(PACKAGES, any_package);
    /* CUPTI does not start under a driver that is older than itself. */
    int newest = MIN(driver_major, NEWEST_CUDA);
    *major = loaded_absolute_path(RUNTIME, runtime) ? atoi(strstr(runtime, RUNTIME) + strlen(RUNTIME)) : newest;
    bool is_found = find_version(*major, runtime, any_package, path);
    for (int other = newest; !is_found && other >= OLDEST_CUDA; other--)
        if (other != *major) is_found = find_version(other, runtime, any_package, path);
    return is_found;
}
