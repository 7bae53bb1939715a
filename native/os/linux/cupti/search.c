/* Where Linux has CUPTI. */
#include "gpu/search.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "os/linux/linux.h"

static bool find_in_folder(const char *folder, int major, char *path) {
    glob_t found;
    snprintf(path, OS_LONGEST_PATH, "%s/libcupti.so.%d*", folder, major);
    if (glob(path, 0, NULL, &found) != 0) return false;
    snprintf(path, OS_LONGEST_PATH, "%s", found.gl_pathv[0]);
    globfree(&found);
    return true;
}

static bool find_on_loaders_path(int major, char *path) {
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo sizes, *folders = dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) == 0 ? malloc(sizes.dls_size) : NULL;
    if (!folders) return false;
    *folders = sizes;
    bool is_listed = dlinfo(program, RTLD_DI_SERINFO, folders) == 0, is_found = false;
    const Dl_serpath *folder = folders->dls_serpath;
    for (unsigned left = is_listed ? folders->dls_cnt : 0; left && !is_found; left--, folder++)
        is_found = find_in_folder(folder->dls_name, major, path);
    free(folders);
    return is_found;
}

static const char *variable(const char *name) { return getenv(name) ? getenv(name) : ""; }

bool os_cupti_find(const char *description, int driver_major, char *path, int *major) {
    const struct cupti_places places = {
        .cupti = CUPTI_FILE,
        .runtime = "/libcudart.so.",
        .in_packages = (const char *[]){"nvidia/cu%d/lib", "nvidia/cuda_cupti/lib", NULL},
        .in_toolkit = (const char *[]){"lib64", "extras/CUPTI/lib64", NULL},
        .toolkits = (const char *[]){variable("CUDA_HOME"), variable("CUDA_PATH"), "/usr/local/cuda", NULL},
        .find_loaded = loaded_absolute_path,
        .find_in_folder = find_in_folder,
        .find_on_loaders_path = find_on_loaders_path,
    };
    return search_for_cupti(&places, description, driver_major, path, major);
}
