/* Where Windows has CUPTI. */
#include "gpu/search.h"

#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "os/windows/cupti/variables.h"

#define LONGEST_VARIABLE 32768

/* Until CUDA 13.4 the name has CUPTI's own version, a year and a release, as in cupti64_2025.2.1.dll. */
static int cuda_of(const wchar_t *file_name) {
    wchar_t *end;
    long number = wcstol(file_name + strlen(CUPTI_FILE) - 1, &end, 10);
    if (number < 2000) return number < 100 ? number : number / 10;
    long release = 10 * number + (*end == L'.' ? wcstol(end + 1, NULL, 10) : 0);
    return release >= 20253 ? 13 : release >= 20224 ? 12 : 11;
}

static bool find_in_folder(const char *folder, int major, char *path) {
    static wchar_t wide[OS_LONGEST_PATH], whole[OS_LONGEST_PATH];
    if (snprintf(path, OS_LONGEST_PATH, "%s" CUPTI_FILE "*.dll", folder) >= OS_LONGEST_PATH) return false;
    /* The loader wants an absolute path without dots, and the trial starts in another folder. */
    wchar_t *name = NULL;
    DWORD length = wide_path(path, wide) ? GetFullPathNameW(wide, LENGTH(whole) - MAX_PATH, whole, &name) : 0;
    WIN32_FIND_DATAW file;
    HANDLE files = length && name ? FindFirstFileW(whole, &file) : INVALID_HANDLE_VALUE;
    if (files == INVALID_HANDLE_VALUE) return false;
    *name = 0;
    do
        if (cuda_of(file.cFileName) == major && wcscmp(file.cFileName, name) > 0) wcscpy(name, file.cFileName);
    while (FindNextFileW(files, &file));
    FindClose(files);
    return *name && narrow_path(whole, wcslen(whole), path);
}

static bool find_on_path(int major, char *path) {
    static wchar_t list[LONGEST_VARIABLE];
    static char folder[OS_LONGEST_PATH];
    DWORD length = GetEnvironmentVariableW(L"PATH", list, LENGTH(list));
    if (!length || length >= LENGTH(list)) return false;
    wchar_t *rest;
    for (wchar_t *entry = wcstok_s(list, L";\"", &rest); entry; entry = wcstok_s(NULL, L";\"", &rest))
        /* Python itself loads no library from the working folder. */
        if (narrow_path(entry, wcslen(entry), folder) && os_path_normalise(folder) &&
            find_in_folder(folder, major, path))
            return true;
    return false;
}

bool os_cupti_find(const char *description, int driver_major, char *path, int *major) {
    static char toolkit[OS_LONGEST_PATH], home[OS_LONGEST_PATH];
    path_in_variable(L"CUDA_PATH", toolkit);
    path_in_variable(L"CUDA_HOME", home);
    const struct cupti_places places = {
        .cupti = CUPTI_FILE,
        .runtime = "/cudart64_",
        /* PyTorch's own copy, NVIDIA's wheels, and conda's packages. */
        .in_packages = (const char *[]){"torch/lib", "nvidia/cu%d/bin/x86_64", "nvidia/cuda_cupti/bin",
                                        "../../Library/bin/x64", "../../Library/bin", NULL},
        .in_toolkit = (const char *[]){"extras/CUPTI/lib64", "bin/x64", "bin", NULL},
        .toolkits = (const char *[]){home, toolkit, NULL},
        .find_loaded = loaded_path_with,
        .find_in_folder = find_in_folder,
        .find_on_loaders_path = find_on_path,
    };
    return search_for_cupti(&places, description, driver_major, path, major);
}
