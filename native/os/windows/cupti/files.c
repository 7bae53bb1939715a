#include "os/windows/cupti/files.h"

#include <psapi.h>
#include <string.h>

#define MOST_MODULES 4096

bool to_wide_path(const char *path, wchar_t *wide) {
    if (!MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, OS_LONGEST_PATH)) *wide = 0;
    for (wchar_t *slash = wide; (slash = wcschr(slash, L'/'));) *slash = L'\\';
    return *wide;
}

bool from_wide_path(const wchar_t *wide, char *path) {
    if (!WideCharToMultiByte(CP_UTF8, 0, wide, -1, path, OS_LONGEST_PATH, NULL, NULL)) *path = 0;
    os_path_normalise(path);
    return *path;
}

bool module_path(HMODULE module, char *path) {
    wchar_t wide[OS_LONGEST_PATH];
    DWORD length = GetModuleFileNameW(module, wide, LENGTH(wide));
    return from_wide_path(length && length < LENGTH(wide) ? wide : L"", path);
}

bool path_in_variable(const wchar_t *name, char *path) {
    wchar_t wide[OS_LONGEST_PATH];
    DWORD length = GetEnvironmentVariableW(name, wide, LENGTH(wide));
    return from_wide_path(length && length < LENGTH(wide) ? wide : L"", path);
}

/* That part is then spelt as it was asked for. */
static bool has_part(char *path, const char *part) {
    for (size_t length = strlen(part); *path; path++)
        if (_strnicmp(path, part, length) == 0) return memcpy(path, part, length);
    return false;
}

bool find_loaded(const char *part, char *path) {
    static HMODULE modules[MOST_MODULES];
    DWORD bytes = 0;
    EnumProcessModules(GetCurrentProcess(), modules, sizeof modules, &bytes);
    for (size_t index = MIN(bytes, sizeof modules) / sizeof *modules; index--;)
        if (module_path(modules[index], path) && has_part(path, part)) return true;
    *path = 0;
    return false;
}
