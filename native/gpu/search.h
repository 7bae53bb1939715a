/* The order in which CUPTI is looked for, on any system. Two copies of it in one process fight, so the one to take is
 * the one that the program has, or would load. */
#pragma once

#include "os/os.h"

/* What a back end knows. Each `path` has OS_LONGEST_PATH bytes, and forward slashes. */
struct cupti_places {
    const char *cupti, *runtime; /* how the names of these libraries start, from the slash to the version */

    /* Folders below site-packages and below a toolkit's root, and the roots to try. Each list ends with NULL, and `%d`
     * stands for CUDA's major version. */
    const char *const *in_packages, *const *in_toolkit, *const *toolkits;

    bool (*find_loaded)(const char *part, char *path); /* its absolute path, or else "" */
    bool (*find_in_folder)(const char *folder, int major, char *path);
    bool (*find_on_loaders_path)(int major, char *path); /* without loading it, which only the trial may risk */
};

/* As `os_cupti_find`. */
bool search_for_cupti(const struct cupti_places *places, const char *description, int driver_major, char *path,
                      int *major);
