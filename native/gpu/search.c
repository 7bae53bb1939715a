#include "gpu/search.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/abi.h"

#define PACKAGES_END "-packages"
#define PACKAGES PACKAGES_END "/"
#define FIELD_SEPARATOR '\x1e'

static const struct cupti_places *places;
static const char *description;

/* The root is the first `length` bytes of `start`. */
static bool find_below(const char *start, size_t length, const char *const *folders, int major, char *path) {
    static char folder[OS_LONGEST_PATH];
    for (; *folders && length < sizeof folder - 1; folders++) {
        int used = snprintf(folder, sizeof folder, "%.*s/", (int)length, start);
        snprintf(folder + used, sizeof folder - (size_t)used, *folders, major);
        if (places->find_in_folder(folder, major, path)) return true;
    }
    return false;
}

static bool find_beside(const char *file, int major, char *path) {
    static const char *const same[] = {".", NULL};
    return *file && find_below(file, (size_t)(strrchr(file, '/') - file), same, major, path);
}

static bool find_in_packages_of(const char *file, int major, char *path) {
    const char *end = strstr(file, PACKAGES);
    return end && find_below(file, (size_t)(end - file) + strlen(PACKAGES_END), places->in_packages, major, path);
}

static bool find_in_interpreters_packages(int major, char *path) {
    for (const char *end = description; (end = strstr(end, PACKAGES_END));) {
        const char *start = end;
        while (start > description && start[-1] != FIELD_SEPARATOR) start--;
        end += strlen(PACKAGES_END);
        if (find_below(start, (size_t)(end - start), places->in_packages, major, path)) return true;
    }
    return false;
}

static bool find_in_toolkits(int major, char *path) {
    for (const char *const *root = places->toolkits; *root; root++)
        if (**root && find_below(*root, strlen(*root), places->in_toolkit, major, path)) return true;
    return false;
}

static bool find_version(int major, const char *runtime, const char *any_package, char *path) {
    return find_in_packages_of(runtime, major, path) || find_beside(runtime, major, path) ||
           find_in_interpreters_packages(major, path) || find_in_packages_of(any_package, major, path) ||
           places->find_on_loaders_path(major, path) || find_in_toolkits(major, path);
}

/* On Windows, CUDA 11's name has a minor version too, as in cudart64_110.dll. */
static int major_of(const char *runtime) {
    const char *name = strrchr(runtime, '/');
    int number = atoi(name + MIN(strlen(places->runtime), strlen(name)));
    return number < 100 ? number : number / 10;
}

bool search_for_cupti(const struct cupti_places *its_places, const char *its_description, int driver_major, char *path,
                      int *major) {
    places = its_places;
    description = its_description;
    if (places->find_loaded(places->cupti, path)) return true;
    static char runtime[OS_LONGEST_PATH], any_package[OS_LONGEST_PATH];
    places->find_loaded(PACKAGES, any_package);
    /* CUPTI does not start under a driver that is older than itself. */
    int newest = MIN(driver_major, NEWEST_CUDA);
    *major = places->find_loaded(places->runtime, runtime) ? major_of(runtime) : newest;
    bool is_found = find_version(*major, runtime, any_package, path);
    for (int other = newest; !is_found && other >= OLDEST_CUDA; other--)
        if (other != *major) is_found = find_version(other, runtime, any_package, path);
    return is_found;
}
